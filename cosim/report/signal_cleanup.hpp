#pragma once

#include <filesystem>
#include <list>
#include <string>

namespace verbena::report {

// While it lives, a signal that ends the program first removes this file, socket or folder. Such a
// signal runs no destructors.
class SignalCleanup {
 public:
  explicit SignalCleanup(const std::filesystem::path& path);
  ~SignalCleanup();
  SignalCleanup(const SignalCleanup&) = delete;
  SignalCleanup& operator=(const SignalCleanup&) = delete;

 private:
  std::list<std::string>::iterator entry_;
};

}  // namespace verbena::report
