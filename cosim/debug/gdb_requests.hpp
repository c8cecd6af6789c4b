#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

// `verbena ctl gdb` has a socket of its own in the fabric's folder. The bridge is not served while
// a core is halted, and that is just when users open a second one.
namespace verbena::debug {

struct GdbInvitation {
  std::string address;
  std::string command;  // that connects GDB
};

class GdbRequests {
 public:
  // Throws std::system_error.
  explicit GdbRequests(const std::filesystem::path& fabric_folder);
  ~GdbRequests();
  GdbRequests(const GdbRequests&) = delete;
  GdbRequests& operator=(const GdbRequests&) = delete;

  int listener() const { return listener_; }
  // If one waits. `open` gets a node's name, and may throw InputError.
  void answer_one(const std::function<GdbInvitation(const std::string&)>& open) const;

 private:
  int listener_;
};

// The other end. Nothing if the fabric takes no such requests. Throws InputError.
std::optional<GdbInvitation> request_gdb_server(const std::filesystem::path& fabric_folder,
                                                const std::string& node);

}  // namespace verbena::debug
