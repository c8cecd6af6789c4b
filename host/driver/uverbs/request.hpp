#pragma once

#include <rdma/ib_user_verbs.h>

#include <algorithm>
#include <array>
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
    if (is_extended()) {
      extended_ = body<ib_uverbs_ex_cmd_hdr>();
      body_ = body_.subspan(sizeof extended_);
      require((std::size_t{header_.in_words} + extended_.provider_in_words) * 8 == body_.size());
    } else {
      require(std::size_t{header_.in_words} * 4 == data.size());
    }
  }

  // With IB_USER_VERBS_CMD_FLAG_EXTENDED, if it has that.
  std::uint32_t command() const { return header_.command; }
  bool is_extended() const { return (header_.command & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0; }
  Descriptor channel() const { return channel_; }

  template <class Structure>
  Structure body() const {
    Structure structure;
    require(body_.size() >= sizeof structure, ENOSPC);
    std::memcpy(&structure, body_.data(), sizeof structure);
    return structure;
  }

  // For a command that has a plain and an extended form. The plain body is the address of the
  // response, and then the start of the extended one. Fields that are missing are 0.
  template <class Extended, class Plain>
  Extended extended_body() const {
    constexpr std::size_t kAddressBytes = sizeof(std::uint64_t);
    const wire::ConstBytes given =
        body_.subspan(std::min(is_extended() ? 0 : kAddressBytes, body_.size()));
    require(given.size() >= sizeof(Plain) - kAddressBytes, ENOSPC);
    Extended structure{};
    std::memcpy(
        &structure, given.data(),
        is_extended() ? std::min(given.size(), sizeof structure) : sizeof(Plain) - kAddressBytes);
    return structure;
  }

  // For a command without a response.
  Answer acknowledgement() const { return {done_}; }
  // Checks that the program has room for a response of these parts: Linux's, and the provider's.
  template <class Core, class... Provider>
  Answer answer() const {
    constexpr std::size_t kProviderBytes = (sizeof(Provider) + ... + 0);
    if (is_extended()) {
      require(core_room() >= sizeof(Core) &&
                  std::size_t{extended_.provider_out_words} * 8 >= kProviderBytes,
              ENOSPC);
      return {done_, extended_.response};
    }
    require(std::size_t{header_.out_words} * 4 >= sizeof(Core) + kProviderBytes, ENOSPC);
    return {done_, body<std::uint64_t>()};
  }

  // Linux's part of a response. In an extended one, a mask, the length and `more` follow `plain`,
  // and the whole is cut or padded to the size that the program's library knows.
  std::string core_response(std::string plain, const std::string& more = {}) const {
    if (is_extended()) {
      std::array<std::uint32_t, 2> mask_and_length{};
      mask_and_length[1] = static_cast<std::uint32_t>(
          std::min(plain.size() + sizeof mask_and_length + more.size(), core_room()));
      (plain += bytes_of(mask_and_length) + more).resize(core_room());
    }
    return plain;
  }

 private:
  std::size_t core_room() const { return std::size_t{header_.out_words} * 8; }

  Descriptor channel_;
  File::Done done_;
  wire::ConstBytes body_;
  ib_uverbs_cmd_hdr header_{};
  ib_uverbs_ex_cmd_hdr extended_{};
};

}  // namespace verbena::driver
