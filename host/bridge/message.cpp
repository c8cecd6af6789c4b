#include "verbena/host/bridge/message.hpp"

#include <cstring>

namespace verbena::bridge {

std::string encode(const Message& message) {
  const Header& header = message;
  std::string frame;
  frame.reserve(sizeof header + message.body.size());
  return frame.append(reinterpret_cast<const char*>(&header), sizeof header).append(message.body);
}

Message decode(std::string_view frame) {
  Header header;
  if (frame.size() < sizeof header) {
    throw BridgeError("a message is shorter than its header");
  }
  std::memcpy(&header, frame.data(), sizeof header);
  if (header.kind < Kind::kHello || header.kind > Kind::kQpFailed) {
    throw BridgeError("a message is of an unknown kind");
  }
  return {header, std::string(frame.substr(sizeof header))};
}

std::string join_words(const Words& words) {
  std::string body;
  for (const std::string& word : words) {
    body.append(word.c_str()).push_back('\0');
  }
  return body;
}

Words split_words(std::string_view body) {
  constexpr std::size_t kMaxWords = 65536;
  Words words;
  while (!body.empty()) {
    const std::size_t end = body.find('\0');
    if (end == std::string_view::npos || words.size() == kMaxWords) {
      throw BridgeError("a list of words does not end");
    }
    words.emplace_back(body.substr(0, end));
    body.remove_prefix(end + 1);
  }
  return words;
}

}  // namespace verbena::bridge
