#pragma once

#include <string>

#include "verbena/cosim/platform/platform.hpp"

// What ibsim's Dump and Route print, from the chips' registers.
namespace verbena::live {

std::string dump_node(const platform::Platform& platform, formats::NodeIndex node);
// Throws InputError if there is no such route.
std::string trace_route(const platform::Platform& platform, Lid from, Lid to, const Origin& origin);

}  // namespace verbena::live
