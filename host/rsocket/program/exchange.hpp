#pragma once

#include <chrono>

#include "verbena/host/rsocket/program/connection.hpp"

// The test sequences of rdma-core's rstream and riostream, so that either can be the peer.
namespace verbena::rstream {

struct Exchange {
  std::size_t size = 1000;
  unsigned count = 1000;  // transfers each way in an iteration
  unsigned iterations = 1;
  bool verify = false;
};

// Each returns the time that the transfers took.
std::chrono::duration<double> stream(const RsocketConnection& connection, const Exchange& exchange,
                                     bool is_client);
std::chrono::duration<double> place(const RsocketConnection& connection, const Exchange& exchange,
                                    bool is_client);

}  // namespace verbena::rstream
