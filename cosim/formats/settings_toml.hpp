#pragma once

#include <string>

#include "verbena/cosim/formats/settings.hpp"
#include "verbena/host/text/text_file.hpp"

// Both throw InputError.
namespace verbena::formats {

Setting parse_settings(const TextFile& file);

// Applies the argument of one --set, KEY=VALUE.
void override_setting(Setting& root, const std::string& assignment);

}  // namespace verbena::formats
