#include "verbena/host/process/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace verbena::process {
namespace {

sigset_t ending_signals() {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGINT);
  sigaddset(&wanted, SIGTERM);
  // Under nohup it stays ignored.
  if (struct sigaction now{}; sigaction(SIGHUP, nullptr, &now) == 0 && now.sa_handler != SIG_IGN) {
    sigaddset(&wanted, SIGHUP);
  }
  return wanted;
}

int divert(const sigset_t& wanted, sigset_t& before) {
  sigprocmask(SIG_BLOCK, &wanted, &before);
  return signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
}

}  // namespace

Signals::Signals() {
  sigset_t wanted = ending_signals();
  sigaddset(&wanted, SIGCHLD);
  std::signal(SIGCHLD, SIG_DFL);
  descriptor_ = divert(wanted, before_);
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

EndingSignals::EndingSignals() : descriptor_(divert(ending_signals(), before_)) {}

EndingSignals::~EndingSignals() {
  close(descriptor_);
  sigprocmask(SIG_SETMASK, &before_, nullptr);
}

}  // namespace verbena::process
