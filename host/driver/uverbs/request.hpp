#pragma once

#include <rdma/ib_user_verbs.h>

#include <cerrno>
#include <cstring>

#include "verbena/host/driver/file.hpp"

namespace verbena::driver {

inline void require(bool condition, int error = EINVAL) {
  if (!condition) {
    throw FileError(error);
  }
}

// One after another, as a response and the provider's part of it are.
template <class... Structures>
std::string bytes_of(const Structures&... structures) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&structures), sizeof structures), ...);
  return bytes;
}

// The way to end one command, now or later.
struct Answer {
  void operator()(int error, std::string response = {}) const {
    done({error, address, error == 0 ? std::move(response) : std::string()});
  }

  File::Done done;
  std::uint64_t address = 0;
};

// One write() to a uverbs file.
class Request {
 public:
  Request(wire::ConstBytes data, Descriptor channel, File::Done done)
      : channel_(channel), done_(std::move(done)), body_(data) {
    header_ = body<ib_uverbs_cmd_hdr>();
    body_ = data.subspan(sizeof header_);
    // libibverbs then falls back on the plain commands, where there are any.
    require((header_.command & IB_USER_VERBS_CMD_FLAG_EXTENDED) == 0, EOPNOTSUPP);
    require(std::size_t{header_.in_words} * 4 == data.size());
  }

  std::uint32_t command() const { return header_.command; }
  Descriptor channel() const { return channel_; }

  template <class Structure>
  Structure body() const {
    Structure structure;
    require(body_.size() >= sizeof structure, ENOSPC);
    std::memcpy(&structure, body_.data(), sizeof structure);
    return structure;
  }

  // Checks that the program has room for a response of these parts. Its address leads the body.
  template <class... Parts>
  Answer answer() const {
    require(std::size_t{header_.out_words} * 4 >= (sizeof(Parts) + ... + 0), ENOSPC);
    return {done_, sizeof...(Parts) == 0 ? 0 : body<std::uint64_t>()};
  }

 private:
  Descriptor channel_;
  File::Done done_;
  wire::ConstBytes body_;
  ib_uverbs_cmd_hdr header_{};
};

}  // namespace verbena::driver
