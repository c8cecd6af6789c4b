#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/regs/plic.hpp"

namespace verbena::riscv {

// The platform-level interrupt controller, with one context and level-sensitive sources.
class Plic {
 public:
  enum class Source : std::uint8_t { kNone = 0, kChip = 1, kAlarm = 2, kUart = 10 };

  // The lines keep their levels.
  void reset();
  void set_line(Source source, bool high);
  // What a claim would return.
  Source most_urgent() const { return most_urgent_; }
  bool is_interrupting() const { return most_urgent_ != Source::kNone; }
  // Whether the source would interrupt if its line rose.
  bool listens_to(Source source) const;

  // These take whole words. Those of absent sources and contexts read as 0 and ignore writes.
  std::uint32_t peek(std::uint32_t offset) const;
  std::uint32_t load(std::uint32_t offset);
  void store(std::uint32_t offset, std::uint32_t word);

  // For the generated decoder.
  regs::plic::Priority read(regs::plic::Priority /*tag*/, unsigned source) const {
    return {priorities_[source]};
  }
  void write(regs::plic::Priority priority, unsigned source);
  regs::plic::Claim read(regs::plic::Claim /*tag*/) const { return {raw(most_urgent_)}; }
  void write(regs::plic::Claim served);

 private:
  void update();

  regs::plic::Storage registers_;
  std::array<std::uint8_t, regs::plic::Priority::kCount> priorities_{};
  std::uint32_t lines_ = 0;
  std::uint32_t claimed_ = 0;
  Source most_urgent_ = Source::kNone;
};

}  // namespace verbena::riscv
