#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "verbena/firmware/wire/performance.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::link {

class Port;

// A port's counters for each SL and VL. SL 0 and VL 0 have what the port's totals leave over, so a
// port that carries only those, and SMPs, counts nothing here and allocates nothing.
class LaneCounters {
 public:
  using Kind = wire::performance::LaneCounter;

  std::uint64_t get(const Port& port, Kind kind, unsigned lane) const;
  void clear(const Port& port, Kind kind, unsigned lane);
  void clear_all(const Port& port);

  // These two are needed only if the packet's SL or VL is not 0.
  void count_sent(const sim::Packet& packet);
  void count_received(const sim::Packet& packet);
  void count_marks(const sim::Packet& packet);
  void count_congestion_discard(Vl vl) { add(Kind::kVlCongestion, raw(vl), 1); }
  // From `time` on, the VLs of this mask have data while the wire is idle. Needed only once a VL
  // other than 0 has been used.
  void set_stalled(unsigned vls, Picoseconds time);

 private:
  using Row = std::array<std::uint64_t, wire::performance::kLaneCounters>;

  struct Table {
    std::vector<Row> rows;  // by SL or VL, up to the highest that has counted; modulo 2^64
    unsigned stalled_vls = 0;
    Picoseconds stalled_since;
  };

  Table& table();
  void add(Kind kind, unsigned lane, std::uint64_t amount);
  // Gives `lane` an amount that the totals have given to lane 0.
  void move(Kind kind, unsigned lane, std::uint64_t amount);
  std::uint64_t count(const Port& port, Kind kind, unsigned lane) const;
  std::uint64_t from_totals(const Port& port, Kind kind, unsigned lane) const;

  std::unique_ptr<Table> table_;  // made on first use
  std::uint64_t smps_received_ = 0;
};

}  // namespace verbena::link
