#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "verbena/firmware/wire/units.hpp"

class VerilatedFstC;

namespace verbena::rtl {

// An FST file of all signals in some cores. It opens when the first of them is evaluated.
class Wave {
 public:
  Wave(std::filesystem::path path, std::function<Picoseconds()> now);
  ~Wave();

  VerilatedFstC& file() { return *file_; }
  // Several cycles may fall in one nanosecond. They follow each other by picoseconds.
  void sample();
  // Later samples are dropped. Returns the errno of the first write that failed, or 0.
  int close();

 private:
  std::filesystem::path path_;
  std::function<Picoseconds()> now_;
  std::unique_ptr<VerilatedFstC> file_;
  Picoseconds last_{-1};
  bool closed_ = false;
  int error_ = 0;
};

}  // namespace verbena::rtl
