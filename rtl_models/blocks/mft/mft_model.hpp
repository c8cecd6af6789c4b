#pragma once

#include <vector>

#include "verbena/rtl_models/blocks/mft/mft.hpp"

namespace verbena::blocks {

class MftModel final : public Mft {
 public:
  explicit MftModel(unsigned port_count)
      : port_count_(port_count), positions_(wire::multicast_table::positions_for(port_count)) {}

  void write(unsigned index, std::uint16_t ports) override;
  std::uint16_t read(unsigned index) override;
  PortMask lookup(Lid mlid, PortNumber input) override;

 private:
  unsigned port_count_;
  unsigned positions_;
  std::vector<std::uint16_t> masks_;  // `positions_` an entry; it grows on use
};

}  // namespace verbena::blocks
