#pragma once

#include "verbena/host/bridge/channel.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::cli {

// A fabric that is not there is bad input.
inline bridge::FabricAddress find_fabric(const std::string& name) {
  try {
    return bridge::find_fabric(name);
  } catch (const bridge::BridgeError& error) {
    throw InputError({"verbena"}, error.what());
  }
}

}  // namespace verbena::cli
