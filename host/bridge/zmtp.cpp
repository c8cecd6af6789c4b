#include "verbena/host/bridge/zmtp.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "verbena/host/bridge/message.hpp"

namespace verbena::bridge::zmtp {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kGreetingBytes = 64;
constexpr std::string_view kGreetingStart = "\xFF\0\0\0\0\0\0\0\0\x7F\x03\x00NULL"sv;
constexpr std::size_t kMechanismOffset = 12;

constexpr char kMore = 1;
constexpr char kLong = 2;
constexpr char kCommand = 4;
constexpr wire::Field<std::uint64_t> kLongSize{8, 64};
constexpr std::size_t kShortHeaderBytes = 2;
constexpr std::size_t kLongHeaderBytes = 9;

}  // namespace

std::string handshake(std::string_view socket_type) {
  std::string ready("\x05READY\x0BSocket-Type\0\0\0"sv);
  ready.append(1, static_cast<char>(socket_type.size())).append(socket_type);
  std::string stream(kGreetingStart);
  stream.resize(kGreetingBytes);
  return stream + kCommand + static_cast<char>(ready.size()) + ready;
}

void append_frame(std::string& stream, std::string_view frame) {
  std::array<std::uint8_t, kLongHeaderBytes> header{kLong};
  kLongSize.set(header, frame.size());
  stream.append(header.begin(), header.end()).append(frame);
}

bool Reader::read_from(int socket) {
  std::array<char, 16384> chunk;
  const ssize_t count = recv(socket, chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count <= 0) {
    return count < 0 && (errno == EAGAIN || errno == EINTR);
  }
  input_.erase(0, parsed_).append(chunk.data(), count);
  parsed_ = 0;
  return true;
}

std::optional<Reader::Frame> Reader::next() {
  if (!greeted_) {
    if (input_.size() < kGreetingBytes) {
      return std::nullopt;
    }
    if (input_[0] != kGreetingStart[0] || input_.compare(kMechanismOffset, 4, "NULL") != 0) {
      throw BridgeError("the other end does not speak ZeroMQ's protocol");
    }
    parsed_ = kGreetingBytes;
    greeted_ = true;
  }
  while (input_.size() >= parsed_ + kShortHeaderBytes) {
    const wire::ConstBytes rest(reinterpret_cast<const std::uint8_t*>(&input_[parsed_]),
                                input_.size() - parsed_);
    const std::size_t header = (rest[0] & kLong) != 0 ? kLongHeaderBytes : kShortHeaderBytes;
    if (rest.size() < header) {
      break;
    }
    const std::size_t size = header == kShortHeaderBytes ? rest[1] : kLongSize.get(rest);
    if (size > kMaxMessageBytes) {
      throw BridgeError("a message is too large");
    }
    if (rest.size() - header < size) {
      break;
    }
    parsed_ += header + size;
    if ((rest[0] & kCommand) == 0) {
      return Frame{std::string_view(input_).substr(parsed_ - size, size), (rest[0] & kMore) != 0};
    }
    ready_ = true;
  }
  return std::nullopt;
}

}  // namespace verbena::bridge::zmtp
