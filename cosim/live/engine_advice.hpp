#pragma once

#include <string_view>

#include "verbena/cosim/formats/scenario.hpp"

namespace verbena::live {

// An engine of OpenSM that routes the manager's subnet without credit loops and needs no further
// files or VLs: updn for a tree whose roots it can find, and nue for any other fabric.
std::string_view engine_that_routes(const formats::Scenario& scenario);

}  // namespace verbena::live
