#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"

#include <algorithm>

namespace verbena::blocks {
namespace {

constexpr std::uint32_t kWordsPerHighLimit = 4096 / 4;
constexpr std::uint32_t kMostHighWords = VlArbiter::kNoHighLimit * kWordsPerHighLimit;

std::int16_t words_of(regs::port::Arbitration entry) {
  return static_cast<std::int16_t>(entry.weight * (kBlockBytes / 4));
}

}  // namespace

void VlArbiterModel::write_sl2vl(unsigned index, std::uint32_t vls) {
  if (vls == read_sl2vl(index)) {
    return;
  }
  while (sl2vl_.size() <= index) {
    sl2vl_.push_back(common_sl2vl_[sl2vl_.size() % 2]);
  }
  sl2vl_[index] = vls;
}

void VlArbiterModel::write_sl2vl_for_all_inputs(unsigned half, std::uint32_t vls) {
  common_sl2vl_[half] = vls;
  for (std::size_t index = half; index < sl2vl_.size(); index += 2) {
    sl2vl_[index] = vls;
  }
}

std::uint32_t VlArbiterModel::read_sl2vl(unsigned index) {
  return index < sl2vl_.size() ? sl2vl_[index] : common_sl2vl_[index % 2];
}

void VlArbiterModel::write_entry(unsigned index, regs::port::Arbitration entry) {
  const unsigned place = index % kTableEntries;
  const auto* entries = &entries_[index - place];
  entries_[index] = entry;

  Table& table = tables_[index / kTableEntries];
  const unsigned scan = std::max<unsigned>(table.length, entry.weight > 0 ? place + 1 : 0);
  table = {.words_left = words_of(entries[0])};
  for (unsigned i = 0; i < scan; ++i) {
    if (entries[i].weight > 0) {
      table.length = static_cast<std::uint8_t>(i + 1);
      table.served |= mask_of(entries[i].vl);
    }
  }
}

Vl VlArbiterModel::map(PortNumber input, Sl sl) {
  const std::uint32_t vls = read_sl2vl(raw(input) * 2U + raw(sl) / 8U);
  return static_cast<Vl>(vls >> raw(sl) % 8 * 4 & 0xF);
}

std::optional<Vl> VlArbiterModel::grant(VlMask ready) {
  const bool high_ready = (ready & tables_[kHigh].served) != 0;
  const bool low_ready = (ready & tables_[kLow].served) != 0;
  if (!high_ready && !low_ready) {
    return std::nullopt;
  }
  const bool high_spent = high_limit_ != kNoHighLimit && high_words_ > 0 &&
                          high_words_ >= high_limit_ * kWordsPerHighLimit;
  granted_ = high_ready && !(high_spent && low_ready) ? kHigh : kLow;
  return take_turn(granted_, ready);
}

// An entry sends while it has weight left, even a packet larger than that.
Vl VlArbiterModel::take_turn(Priority priority, VlMask ready) {
  Table& table = tables_[priority];
  const auto* entries = &entries_[std::size_t{priority} * kTableEntries];
  unsigned current = table.current;
  std::int16_t words_left = table.words_left;
  while (words_left <= 0 || (ready & mask_of(entries[current].vl)) == 0) {
    current = current + 1 < table.length ? current + 1 : 0;
    words_left = words_of(entries[current]);
  }
  table.current = static_cast<std::uint8_t>(current);
  table.words_left = words_left;
  return entries[current].vl;
}

void VlArbiterModel::charge(std::uint32_t words) {
  Table& table = tables_[granted_];
  table.words_left = static_cast<std::int16_t>(table.words_left - static_cast<int>(words));
  high_words_ = granted_ == kHigh ? std::min(high_words_ + words, kMostHighWords) : 0;
}

}  // namespace verbena::blocks
