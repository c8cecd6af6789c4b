#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"

namespace verbena::blocks {

void VlArbiterModel::write_sl2vl(unsigned index, std::uint32_t vls) {
  if (vls == read_sl2vl(index)) {
    return;
  }
  std::vector<std::uint32_t>& sl2vl = memory_->sl2vl;
  while (sl2vl.size() <= index) {
    sl2vl.push_back(common_sl2vl_[sl2vl.size() % 2]);
  }
  sl2vl[index] = vls;
  inputs_differ_ = true;
}

void VlArbiterModel::write_sl2vl_for_all_inputs(unsigned half, std::uint32_t vls) {
  common_sl2vl_[half] = vls;
  for (std::size_t index = half; index < memory_->sl2vl.size(); index += 2) {
    memory_->sl2vl[index] = vls;
  }
}

void VlArbiterModel::write_entry(unsigned index, regs::port::Arbitration entry) {
  constexpr std::size_t kSlotsInStep = 16;  // an entry of each table for each of eight VLs
  const unsigned priority = index / kTableEntries;
  const unsigned place = index % kTableEntries;
  if (const std::size_t slot = Memory::slot(priority, place); slot < memory_->entries.size()) {
    memory_->entries[slot] = entry;
  } else if (entry.encode() != 0) {
    memory_->entries.resize((slot / kSlotsInStep + 1) * kSlotsInStep);
    memory_->entries[slot] = entry;
  }

  Table& table = tables_[priority];
  const unsigned scan = std::max<unsigned>(table.length, entry.weight > 0 ? place + 1 : 0);
  const regs::port::Arbitration first = memory_->entry(priority, 0);
  table = {.words_left = words_of(first), .entry = first};
  VlMask repeated = 0;
  for (unsigned i = 0; i < scan; ++i) {
    if (const regs::port::Arbitration each = memory_->entry(priority, i); each.weight > 0) {
      table.length = static_cast<std::uint8_t>(i + 1);
      repeated |= static_cast<VlMask>(table.served & mask_of(each.vl));
      table.served |= mask_of(each.vl);
    }
  }
  table.served_once = static_cast<VlMask>(table.served & ~repeated);
}

// An entry sends while it has weight left, even a packet larger than that.
void VlArbiterModel::take_turn(Priority priority, VlMask ready) {
  Table& table = tables_[priority];
  const auto entry = [&](unsigned place) { return memory_->entry(priority, place); };
  unsigned current = table.current;
  std::int16_t words_left = table.words_left;
  while (words_left <= 0 || (ready & mask_of(entry(current).vl)) == 0) {
    current = current + 1 < table.length ? current + 1 : 0;
    words_left = words_of(entry(current));
  }
  table.current = static_cast<std::uint8_t>(current);
  table.words_left = words_left;
  table.entry = entry(current);
}

}  // namespace verbena::blocks
