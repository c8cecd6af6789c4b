#include "verbena/cosim/bridge/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace verbena::live {

Signals::Signals() {
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int number : {SIGINT, SIGTERM, SIGCHLD}) {
    sigaddset(&wanted, number);
  }
  // Under nohup it stays ignored.
  if (struct sigaction now{}; sigaction(SIGHUP, nullptr, &now) == 0 && now.sa_handler != SIG_IGN) {
    sigaddset(&wanted, SIGHUP);
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &wanted, &before_);
  descriptor_ = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
}

Signals::~Signals() {
  close(descriptor_);
  sigprocmask(SIG_SETMASK, &before_, nullptr);
}

std::optional<int> Signals::take() const {
  std::optional<int> ending;
  for (signalfd_siginfo info{}; read(descriptor_, &info, sizeof info) > 0;) {
    if (info.ssi_signo != SIGCHLD) {
      ending = info.ssi_signo;
    }
  }
  return ending;
}

}  // namespace verbena::live
