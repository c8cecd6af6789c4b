#include "verbena/host/preload/dma_helper.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <vector>

#include "verbena/host/preload/device_file.hpp"
#include "verbena/host/preload/signals_blocked.hpp"

namespace verbena::preload {
namespace {

// How to start the helper: in a session of its own so that the terminal's
// Ctrl-Z misses it, and with none of the program's descriptors or preloaded libraries.
class HelperLaunch {
 public:
  HelperLaunch(const char* program, int socket) {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&start_dma_helper), &library);
    path_ = std::filesystem::canonical(library.dli_fname).replace_filename(program);
    for (char** variable = environ; *variable != nullptr; ++variable) {
      if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) {
        environment_.push_back(*variable);
      }
    }
    environment_.push_back(nullptr);
    posix_spawn_file_actions_init(&files_);
    posix_spawn_file_actions_adddup2(&files_, socket, STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files_, STDOUT_FILENO);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes_);
    posix_spawnattr_setsigmask(&attributes_, &none);
    posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  }
  ~HelperLaunch() {
    posix_spawn_file_actions_destroy(&files_);
    posix_spawnattr_destroy(&attributes_);
  }
  HelperLaunch(const HelperLaunch&) = delete;
  HelperLaunch& operator=(const HelperLaunch&) = delete;

  // Through an intermediate process that sends no SIGCHLD and that no debugger follows, so the
  // program never has a child that it does not know of. Returns an errno.
  int run() {
    constexpr std::size_t kStackBytes = 1 << 17;
    std::vector<char> stack(kStackBytes);
    const SignalsBlocked blocked;
    const pid_t intermediate =
        clone(spawn, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_UNTRACED, this);
    int status = 0;
    return intermediate < 0 || waitpid(intermediate, &status, __WALL) < 0 ? errno
                                                                          : WEXITSTATUS(status);
  }

 private:
  static int spawn(void* launch) {
    auto& self = *static_cast<HelperLaunch*>(launch);
    const std::array<char*, 2> arguments{self.path_.data(), nullptr};
    return posix_spawn(nullptr, arguments[0], &self.files_, &self.attributes_, arguments.data(),
                       self.environment_.data());
  }

  std::string path_;
  std::vector<char*> environment_;
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
};

}  // namespace

void start_dma_helper(const char* program, const bridge::MemoryOffer& offer,
                      std::string_view client_name) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_with(errno);
  }
  const auto [ours, helpers] = ends;
  const int error = HelperLaunch(program, helpers).run();
  close(helpers);
  if (error != 0) {
    close(ours);
    dprintf(STDERR_FILENO, "verbena: cannot start verbena-dma: %s\n", std::strerror(error));
    fail_with(error);
  }
  DmaAssignment assignment{getpid(), offer};
  assignment.name_bytes =
      client_name.copy(assignment.client_name.data(), assignment.client_name.size());
  pid_t helper = 0;
  TEMP_FAILURE_RETRY(recv(ours, &helper, sizeof helper, 0));
  prctl(PR_SET_PTRACER, helper);  // for kernels under Yama
  send(ours, &assignment, sizeof assignment, MSG_NOSIGNAL);
  if (char serves = 0; TEMP_FAILURE_RETRY(recv(ours, &serves, 1, 0)) != 1) {
    close(ours);
  }
}

}  // namespace verbena::preload
