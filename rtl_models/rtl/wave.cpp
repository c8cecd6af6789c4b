#include "verbena/rtl_models/rtl/wave.hpp"

#include <verilated_fst_c.h>

#include <fstream>

#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::rtl {

Wave::Wave(std::filesystem::path path, std::function<Picoseconds()> now)
    : path_(std::move(path)), now_(std::move(now)) {
  if (!std::ofstream(path_)) {
    throw std::runtime_error("cannot write " + path_.string());
  }
  shared_context();  // which the file takes its unit of time from
  file_ = std::make_unique<VerilatedFstC>();
}

Wave::~Wave() = default;

void Wave::sample() {
  if (!file_->isOpen()) {
    file_->open(path_.c_str());
  }
  last_ = std::max(now_(), last_ + Picoseconds{1});
  file_->dump(static_cast<std::uint64_t>(last_.count));
}

}  // namespace verbena::rtl
