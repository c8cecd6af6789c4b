#pragma once

#include "verbena/host/sm/options.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos {

// Sets `options.qos`, `options.max_operational_vls` and `options.congestion` as OpenSM would from
// this opensm.conf, and passes over its other options. Throws InputError.
void read_opensm_conf(const TextFile& file, sm::Options& options, Warnings& warnings);

}  // namespace verbena::qos
