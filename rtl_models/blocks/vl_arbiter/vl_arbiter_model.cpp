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
  const unsigned place = index % kTableEntries;
  const auto* entries = &memory_->entries[index - place];
  memory_->entries[index] = entry;

  Table& table = tables_[index / kTableEntries];
  const unsigned scan = std::max<unsigned>(table.length, entry.weight > 0 ? place + 1 : 0);
  table = {.words_left = words_of(entries[0]), .entry = entries[0]};
  VlMask repeated = 0;
  for (unsigned i = 0; i < scan; ++i) {
    if (entries[i].weight > 0) {
      table.length = static_cast<std::uint8_t>(i + 1);
      repeated |= static_cast<VlMask>(table.served & mask_of(entries[i].vl));
      table.served |= mask_of(entries[i].vl);
    }
  }
  table.served_once = static_cast<VlMask>(table.served & ~repeated);
}

// An entry sends while it has weight left, even a packet larger than that.
void VlArbiterModel::take_turn(Priority priority, VlMask ready) {
  Table& table = tables_[priority];
  const auto* entries = &memory_->entries[std::size_t{priority} * kTableEntries];
  unsigned current = table.current;
  std::int16_t words_left = table.words_left;
  while (words_left <= 0 || (ready & mask_of(entries[current].vl)) == 0) {
    current = current + 1 < table.length ? current + 1 : 0;
    words_left = words_of(entries[current]);
  }
  table.current = static_cast<std::uint8_t>(current);
  table.words_left = words_left;
  table.entry = entries[current];
}

}  // namespace verbena::blocks
