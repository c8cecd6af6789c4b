#include "verbena/host/tools/offload_socket.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace verbena::cat {

OffloadSocket::OffloadSocket() : descriptor_(open(abi::kPath, O_RDWR | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    throw std::system_error(
        errno, std::generic_category(),
        std::string("it must run on a host, under `verbena exec`: ") + abi::kPath);
  }
}

OffloadSocket::~OffloadSocket() {
  close(descriptor_);
}

void OffloadSocket::run(const abi::Command& command, const std::string& what) const {
  run({reinterpret_cast<const char*>(&command), sizeof command}, what);
}

void OffloadSocket::run(std::span<const char> message, const std::string& what) const {
  if (write(descriptor_, message.data(), message.size()) < 0) {
    throw std::system_error(errno, std::generic_category(), what);
  }
}

}  // namespace verbena::cat
