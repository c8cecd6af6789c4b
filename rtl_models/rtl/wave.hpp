#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "verbena/firmware/wire/units.hpp"

class VerilatedContext;
class VerilatedFstC;

namespace verbena::rtl {

class Library;

// An FST file of all signals in some cores. It opens when the first of them is evaluated.
class Wave {
 public:
  Wave(std::filesystem::path path, std::function<Picoseconds()> now);
  ~Wave();

  // Library::create() of an instance that this file shows. Only before the file opens.
  void* create(const Library& library, const char* name, void** pins);
  // Several cycles may fall in one nanosecond. They follow each other by picoseconds.
  void sample();
  // Later samples are dropped. Returns the errno of the first write that failed, or 0.
  int close();

 private:
  std::filesystem::path path_;
  std::function<Picoseconds()> now_;
  // Later releases of Verilator trace every model that a context has at the first call of trace().
  // So a file has a context of its own, and that call waits until all its instances exist.
  VerilatedContext& context_;
  std::vector<std::pair<const Library*, void*>> instances_;
  std::unique_ptr<VerilatedFstC> file_;
  Picoseconds last_{-1};
  bool closed_ = false;
  int error_ = 0;
};

}  // namespace verbena::rtl
