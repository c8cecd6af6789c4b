#pragma once

#include <array>
#include <vector>

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"

namespace verbena::blocks {

class VlArbiterModel final : public VlArbiter {
 public:
  void write_sl2vl(unsigned index, std::uint32_t vls) override;
  void write_sl2vl_for_all_inputs(unsigned half, std::uint32_t vls) override;
  std::uint32_t read_sl2vl(unsigned index) override;
  void write_entry(unsigned index, regs::port::Arbitration entry) override;
  regs::port::Arbitration read_entry(unsigned index) override { return entries_[index]; }
  void write_high_limit(std::uint8_t limit) override { high_limit_ = limit; }
  std::uint8_t read_high_limit() override { return high_limit_; }

  Vl map(PortNumber input, Sl sl) override;
  std::optional<Vl> grant(VlMask ready) override;
  void charge(std::uint32_t words) override;

 private:
  enum Priority : std::uint8_t { kLow, kHigh };

  struct Table {
    std::int16_t words_left = 0;  // of the current entry's weight
    std::uint8_t current = 0;
    std::uint8_t length = 0;  // up to the last entry with weight
    VlMask served = 0;        // the VLs that have weight
  };

  Vl take_turn(Priority priority, VlMask ready);

  std::array<std::uint32_t, 2> common_sl2vl_{};
  std::vector<std::uint32_t> sl2vl_;  // stays empty while all inputs are alike
  std::array<Table, 2> tables_;
  std::uint32_t high_words_ = 0;  // sent since the low table last sent
  std::uint8_t high_limit_ = 0;
  Priority granted_ = kLow;
  std::array<regs::port::Arbitration, 2 * std::size_t{kTableEntries}> entries_;
};

}  // namespace verbena::blocks
