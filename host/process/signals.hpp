#pragma once

#include <csignal>
#include <optional>

namespace verbena::process {

// While it lives, the signals that end a program, and SIGCHLD, wait at a descriptor.
class Signals {
 public:
  Signals();
  ~Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;

  int descriptor() const { return descriptor_; }
  // Empties the descriptor. Returns the last signal that asks for an end.
  std::optional<int> take() const;

 private:
  sigset_t before_{};
  int descriptor_;
};

// While it lives, a signal that ends a program only makes a descriptor readable. It stays pending,
// and has its usual effect afterwards.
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
