#include "verbena/host/process/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace verbena::process {

void become(const std::vector<std::string>& command, const Environment& environment) {
  for (const auto& [name, value] : environment) {
    setenv(name.c_str(), value.c_str(), 1);
  }
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) {
    arguments[i] = const_cast<char*>(command[i].c_str());
  }
  execvp(arguments[0], arguments.data());
  const int error = errno;
  dprintf(STDERR_FILENO, "verbena: cannot run %s: %s\n", arguments[0], std::strerror(error));
  _exit(error == ENOENT ? kNotFound : kNotExecutable);
}

ChildProcess::ChildProcess(const std::vector<std::string>& command, const Environment& environment,
                           Role role, const std::filesystem::path& log)
    : id_(fork()), role_(role) {
  if (id_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot run " + command.front());
  }
  // Parent and child both do this, so the group exists before either goes on.
  if (role == Role::kBuildTool) {
    setpgid(id_, id_);
  }
  if (id_ > 0) {
    return;
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (role == Role::kService) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
  }
  if (!log.empty()) {
    const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
  }
  become(command, environment);
}

ChildProcess::~ChildProcess() {
  signal(SIGKILL);
  wait();
}

std::optional<int> ChildProcess::exit_status() {
  if (!status_) {
    reap(WNOHANG);
  }
  return status_;
}

void ChildProcess::wait() {
  while (!status_) {
    reap(0);
  }
}

void ChildProcess::signal(int number) {
  if (!exit_status()) {
    kill(role_ == Role::kBuildTool ? -id_ : id_, number);
  }
}

// If SIGCHLD is ignored, the kernel discards the status and waitpid() fails. That counts as 0.
void ChildProcess::reap(int options) {
  int status = 0;
  if (const pid_t ended = waitpid(id_, &status, options);
      ended == id_ || (ended < 0 && errno != EINTR)) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

}  // namespace verbena::process
