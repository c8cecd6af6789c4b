#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace verbena::process {

// Variables to set, on top of this process's own.
using Environment = std::map<std::string, std::string>;

// Replaces this process. If it cannot, it says why and exits with a shell's status for that.
[[noreturn]] void become(const std::vector<std::string>& command, const Environment& environment);

class ChildProcess {
 public:
  // A service prints nothing, ignores the terminal's Ctrl-C, and dies with this process.
  enum class Role : std::uint8_t { kCommand, kService };

  ChildProcess(const std::vector<std::string>& command, const Environment& environment, Role role);
  // Kills it, if it still runs.
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  // As a shell gives it, once it has ended.
  std::optional<int> exit_status();
  void signal(int number);

 private:
  pid_t id_;
  std::optional<int> status_;
};

}  // namespace verbena::process
