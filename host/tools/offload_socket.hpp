#pragma once

#include <span>
#include <string>

#include "verbena/host/driver/offload/abi.hpp"

namespace verbena::cat {

namespace abi = driver::toe::abi;

// An open /dev/infiniband/offload0. Several threads may use it. Failures are system_errors.
class OffloadSocket {
 public:
  OffloadSocket();
  ~OffloadSocket();
  OffloadSocket(const OffloadSocket&) = delete;
  OffloadSocket& operator=(const OffloadSocket&) = delete;

  int descriptor() const { return descriptor_; }

  // `what` begins the error's message.
  void run(const abi::Command& command, const std::string& what) const;
  // `message` is a Command and what follows it.
  void run(std::span<const char> message, const std::string& what) const;

  template <class Response>
  void ask(abi::Command command, Response& response, const std::string& what) const {
    command.response = reinterpret_cast<std::uint64_t>(&response);
    run(command, what);
  }

 private:
  int descriptor_;
};

}  // namespace verbena::cat
