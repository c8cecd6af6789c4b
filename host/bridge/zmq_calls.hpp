#pragma once

#include <cerrno>
#include <zmq.hpp>

#include "verbena/host/bridge/message.hpp"

namespace verbena::bridge {

// A signal may interrupt even a call of libzmq that does not wait.
template <class Action>
auto despite_signals(Action action) {
  for (;;) {
    try {
      return action();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) {
        throw BridgeError(error.what());
      }
    }
  }
}

// A socket's descriptor signals changes only, and any call on the socket may swallow one.
inline bool has_input(const zmq::socket_t& socket) {
  return (despite_signals([&] { return socket.get(zmq::sockopt::events); }) & ZMQ_POLLIN) != 0;
}

inline bool receive_now(zmq::socket_t& socket, zmq::message_t& frame) {
  return despite_signals([&] { return socket.recv(frame, zmq::recv_flags::dontwait); }).has_value();
}

}  // namespace verbena::bridge
