#pragma once

#include <string>

#include "verbena/cosim/platform/platform.hpp"

// What ibsim's Dump and Route print, from the chips' registers.
namespace verbena::live {

std::string dump_node(const platform::Platform& platform, formats::NodeIndex node);
// Lists each hop from one LID to another. Throws InputError if the route does not arrive.
std::string trace_route(const platform::Platform& platform, Lid from, Lid to, const Origin& origin);

}  // namespace verbena::live
