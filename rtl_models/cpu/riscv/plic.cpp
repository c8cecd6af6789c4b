#include "verbena/rtl_models/cpu/riscv/plic.hpp"

#include <bit>

namespace verbena::riscv {

void Plic::reset() {
  registers_ = {};
  priorities_ = {};
  claimed_ = 0;
  update();
}

void Plic::set_line(Source source, bool high) {
  const std::uint32_t bit = 1U << raw(source);
  if (high != ((lines_ & bit) != 0)) {
    lines_ ^= bit;
    update();
  }
}

bool Plic::listens_to(Source source) const {
  return ((registers_.enable.value & ~claimed_) >> raw(source) & 1) != 0 &&
         priorities_[raw(source)] > registers_.threshold.level;
}

// A source stays pending until it is claimed, even if its line falls before that.
void Plic::update() {
  registers_.pending.value |= lines_ & ~claimed_;
  most_urgent_ = Source::kNone;
  std::uint8_t highest = registers_.threshold.level;
  for (std::uint32_t rest = registers_.pending.value & registers_.enable.value; rest != 0;
       rest &= rest - 1) {
    if (const int source = std::countr_zero(rest); priorities_[source] > highest) {
      highest = priorities_[source];
      most_urgent_ = static_cast<Source>(source);
    }
  }
}

std::uint32_t Plic::peek(std::uint32_t offset) const {
  regs::WordBytes bytes{};
  decode_read(registers_, *this, offset, bytes);
  return regs::get_word(bytes);
}

std::uint32_t Plic::load(std::uint32_t offset) {
  if (offset != regs::plic::Claim::kPlace.offset) {
    return peek(offset);
  }
  const std::uint32_t source = raw(most_urgent_);
  if (is_interrupting()) {
    registers_.pending.value &= ~(1U << source);
    claimed_ |= 1U << source;
    update();
  }
  return source;
}

void Plic::store(std::uint32_t offset, std::uint32_t word) {
  decode_write(registers_, *this, offset, std::bit_cast<regs::WordBytes>(word));
  registers_.enable.value &= ~1U;  // there is no source 0
  update();
}

void Plic::write(regs::plic::Priority priority, unsigned source) {
  priorities_[source] = source != 0 ? priority.level : 0;
}

void Plic::write(regs::plic::Claim served) {
  if (served.source < priorities_.size()) {
    claimed_ &= ~(1U << served.source);
  }
}

}  // namespace verbena::riscv
