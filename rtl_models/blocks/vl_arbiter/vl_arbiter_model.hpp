#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"

namespace verbena::blocks {

// A port holds it in place, so what a packet on a lone VL needs is small and inline.
class VlArbiterModel final : public VlArbiter {
 public:
  void write_sl2vl(unsigned index, std::uint32_t vls) override;
  void write_sl2vl_for_all_inputs(unsigned half, std::uint32_t vls) override;
  std::uint32_t read_sl2vl(unsigned index) override {
    return inputs_differ_ && index < memory_->sl2vl.size() ? memory_->sl2vl[index]
                                                           : common_sl2vl_[index % 2];
  }
  void write_entry(unsigned index, regs::port::Arbitration entry) override;
  regs::port::Arbitration read_entry(unsigned index) override {
    return memory_->entry(index / kTableEntries, index % kTableEntries);
  }
  void write_high_limit(std::uint8_t limit) override { high_limit_ = limit; }
  std::uint8_t read_high_limit() override { return high_limit_; }

  Vl map(PortNumber input, Sl sl) override {
    const std::uint32_t vls = read_sl2vl(raw(input) * 2U + raw(sl) / 8U);
    return static_cast<Vl>(vls >> raw(sl) % 8 * 4 & 0xF);
  }

  std::optional<Vl> grant(VlMask ready) override {
    const bool high_ready = (ready & tables_[kHigh].served) != 0;
    const bool low_ready = (ready & tables_[kLow].served) != 0;
    if (!high_ready && !low_ready) {
      return std::nullopt;
    }
    const bool high_spent = high_limit_ != kNoHighLimit && high_words_ > 0 &&
                            high_words_ >= high_limit_ * kWordsPerHighLimit;
    granted_ = high_ready && !(high_spent && low_ready) ? kHigh : kLow;
    Table& table = tables_[granted_];
    // If no other entry wants a turn, the pointer would go all the way round.
    if ((ready & table.served) != (mask_of(table.entry.vl) & table.served_once) ||
        table.entry.weight == 0) {
      take_turn(granted_, ready);
    } else if (table.words_left <= 0) {
      table.words_left = words_of(table.entry);
    }
    return table.entry.vl;
  }

  void charge(std::uint32_t words) override {
    Table& table = tables_[granted_];
    table.words_left = static_cast<std::int16_t>(table.words_left - static_cast<int>(words));
    high_words_ = granted_ == kHigh ? std::min(high_words_ + words, kMostHighWords) : 0;
  }

 private:
  enum Priority : std::uint8_t { kLow, kHigh };

  static constexpr std::uint32_t kWordsPerHighLimit = 4096 / 4;
  static constexpr std::uint32_t kMostHighWords = kNoHighLimit * kWordsPerHighLimit;

  struct Table {
    std::int16_t words_left = 0;    // of the current entry's weight
    regs::port::Arbitration entry;  // a copy of the current one
    std::uint8_t current = 0;
    std::uint8_t length = 0;  // up to the last entry with weight
    VlMask served = 0;        // the VLs that have weight
    VlMask served_once = 0;   // and those that have it in only one entry
  };

  struct Memory {
    static std::size_t slot(std::size_t priority, std::size_t place) {
      return 2 * place + priority;
    }
    regs::port::Arbitration entry(unsigned priority, unsigned place) const {
      return slot(priority, place) < entries.size() ? entries[slot(priority, place)]
                                                    : regs::port::Arbitration{};
    }

    // The high and the low table's entries alternate, so neither table's unused end is stored.
    std::vector<regs::port::Arbitration> entries;
    std::vector<std::uint32_t> sl2vl;  // stays empty while all inputs are alike
  };

  static std::int16_t words_of(regs::port::Arbitration entry) {
    return static_cast<std::int16_t>(entry.weight * (kBlockBytes / 4));
  }
  void take_turn(Priority priority, VlMask ready);

  std::unique_ptr<Memory> memory_ = std::make_unique<Memory>();
  std::array<std::uint32_t, 2> common_sl2vl_{};
  std::array<Table, 2> tables_;
  std::uint32_t high_words_ = 0;  // sent since the low table last sent
  std::uint8_t high_limit_ = 0;
  Priority granted_ = kLow;
  bool inputs_differ_ = false;
};

}  // namespace verbena::blocks
