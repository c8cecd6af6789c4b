#include "verbena/host/process/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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
  _exit(error == ENOENT ? 127 : 126);
}

ChildProcess::ChildProcess(const std::vector<std::string>& command, const Environment& environment,
                           Role role)
    : id_(fork()) {
  if (id_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot run " + command.front());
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
  become(command, environment);
}

ChildProcess::~ChildProcess() {
  signal(SIGKILL);
  if (!status_) {
    waitpid(id_, nullptr, 0);
  }
}

std::optional<int> ChildProcess::exit_status() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

void ChildProcess::signal(int number) {
  if (!exit_status()) {
    kill(id_, number);
  }
}

}  // namespace verbena::process
