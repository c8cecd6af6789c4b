#pragma once

#include "verbena/host/bridge/message.hpp"

namespace verbena::preload {

// Reads and writes this process's memory for a simulator that cannot reach it itself.
class DmaServer {
 public:
  bridge::Message serve(const bridge::Message& request);

 private:
  // Bytes pass through this file, so that a bad address is an error and not a crash.
  int bounce_ = -1;
};

}  // namespace verbena::preload
