#pragma once

#include <string>

#include "verbena/host/sm/congestion_options.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

// The congestion options of opensm.conf.
namespace verbena::qos {

// With "congestion_control TRUE", the file's cc_* options replace those in `options`. Throws
// InputError.
void read_cc_options(const TextFile& file, sm::CongestionOptions& options, Warnings& warnings);

// Writes `options`, which must be fitted to the fabric, as opensm.conf lines that override any
// earlier ones in the file.
std::string cc_options_text(const sm::CongestionOptions& options);

}  // namespace verbena::qos
