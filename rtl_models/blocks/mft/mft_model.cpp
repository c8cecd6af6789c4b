#include "verbena/rtl_models/blocks/mft/mft_model.hpp"

namespace verbena::blocks {

using wire::multicast_table::kPortsPerPosition;

void MftModel::write(unsigned index, std::uint16_t ports) {
  const unsigned position = index % kPositions;
  if (position >= positions_) {
    return;
  }
  if (position == positions_ - 1) {
    ports &= static_cast<std::uint16_t>((2U << port_count_ % kPortsPerPosition) - 1);
  }
  const std::size_t place = std::size_t{index / kPositions} * positions_ + position;
  if (place >= masks_.size()) {
    if (ports == 0) {
      return;
    }
    masks_.resize(place + 1);
  }
  masks_[place] = ports;
}

std::uint16_t MftModel::read(unsigned index) {
  const unsigned position = index % kPositions;
  const std::size_t place = std::size_t{index / kPositions} * positions_ + position;
  return position < positions_ && place < masks_.size() ? masks_[place] : 0;
}

Mft::PortMask MftModel::lookup(Lid mlid, PortNumber input) {
  PortMask mask{};
  const unsigned entry = raw(mlid) - raw(kFirstMulticastLid);
  for (unsigned position = 0; entry < kEntries && position < positions_; ++position) {
    mask[position] = read(entry * kPositions + position);
  }
  mask[raw(input) / kPortsPerPosition] &=
      static_cast<std::uint16_t>(~(1U << raw(input) % kPortsPerPosition));
  return mask;
}

}  // namespace verbena::blocks
