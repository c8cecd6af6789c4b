#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace verbena::process {

// Variables to set, on top of this process's own.
using Environment = std::map<std::string, std::string>;

// A shell's exit statuses for a command that could not be started.
inline constexpr int kNotExecutable = 126;
inline constexpr int kNotFound = 127;

// Replaces this process with `command`, which is looked up in PATH. If that fails, it prints the
// reason and exits with kNotFound or kNotExecutable.
[[noreturn]] void become(const std::vector<std::string>& command, const Environment& environment);

// A program that the simulator has started. It begins with no signal blocked.
class ChildProcess {
 public:
  enum class Role : std::uint8_t {
    // Shares our terminal and process group, as a user's command should.
    kCommand,
    // A daemon such as OpenSM. It has its own session, so the terminal's Ctrl-C does not reach it,
    // its standard output is discarded, and it is killed when this process dies.
    kService,
    // A tool such as a compiler, which starts others. It leads a process group, and signal()
    // reaches all of that group.
    kBuildTool,
  };

  // If `log` is given, standard output and standard error both go to that file.
  ChildProcess(const std::vector<std::string>& command, const Environment& environment, Role role,
               const std::filesystem::path& log = {});
  // Kills the child if it still runs.
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  // Does not block. Once the child has ended: its exit code, or 128 plus the signal that killed it.
  std::optional<int> exit_status();
  // Blocks until the child has ended.
  void wait();
  // Does nothing if the child has ended.
  void signal(int number);

 private:
  void reap(int options);

  pid_t id_;
  Role role_;
  std::optional<int> status_;
};

}  // namespace verbena::process
