#pragma once

#include <csignal>
#include <optional>

namespace verbena::process {

// While it exists, SIGINT, SIGTERM, SIGHUP and SIGCHLD are blocked and can be read from a signalfd,
// so that a poll loop can handle them.
class Signals {
 public:
  Signals();
  ~Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;

  int descriptor() const { return descriptor_; }
  // Consumes the pending signals. Returns the last one that was not SIGCHLD.
  std::optional<int> take() const;

 private:
  sigset_t before_{};
  int descriptor_;
};

// While it exists, SIGINT, SIGTERM and SIGHUP are blocked and only make a descriptor readable,
// which ends a wait. The signal stays pending, and takes effect when this object is destroyed.
class EndingSignals {
 public:
  EndingSignals();
  ~EndingSignals();
  EndingSignals(const EndingSignals&) = delete;
  EndingSignals& operator=(const EndingSignals&) = delete;

  int descriptor() const { return descriptor_; }

 private:
  sigset_t before_{};
  int descriptor_;
};

}  // namespace verbena::process
