#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/rtl_models/switch/switch_chip.hpp"

namespace verbena::platform {

// A packet's way through one chip. At the packet's source, the input is 0.
struct Crossing {
  PortNumber input{};
  PortRef output;
};

// Where the linear forwarding tables (LFTs) take a packet.
struct Route {
  enum class Outcome : std::uint8_t { kArrives, kDeadEnd, kLoop };

  Outcome outcome = Outcome::kArrives;
  // The switches that passed it on over an active link, in order.
  std::vector<Crossing> crossings;
  // The port by which it entered the last node. In a loop, that node is also in `crossings`.
  PortRef end;
};

// A switch's LFT, up to LinearFDBTop: the output port for each LID.
std::vector<std::uint8_t> read_linear_table(const Platform& platform, NodeIndex node);

// Follows unicast routes through the switches' LFTs, ignoring adaptive routing. It reads each
// switch's link states once and remembers outcomes, so make a new walker after the fabric has
// changed.
class RouteWalker {
 public:
  explicit RouteWalker(const Platform& platform);

  // The route of a packet that enters a node at `entry`. It is valid until the next walk.
  const Route& follow(PortRef entry, Lid destination);
  // Only that route's outcome. Consecutive calls for one destination stop where their routes merge,
  // which makes it affordable to check every pair of hosts.
  Route::Outcome outcome(PortRef entry, Lid destination);
  // A switch's LFT entry; kNoPort above LinearFDBTop.
  PortNumber output(NodeIndex node, Lid destination);

 private:
  struct Node {
    bool is_switch = false;
    // The last walk that crossed this switch: its number, its destination and how it ended.
    std::uint64_t walk = 0;
    Lid destination = kNoLid;
    Route::Outcome outcome = Route::Outcome::kArrives;
    const chip::SwitchChip* chip = nullptr;     // null until first needed
    std::vector<std::optional<PortRef>> peers;  // by port; set if the port is active
  };

  enum class Extent : bool { kWholeRoute, kUntilKnown };

  void walk(PortRef entry, Lid destination, Extent extent);
  std::optional<Route::Outcome> advance(Lid destination, Extent extent);
  void read_switch(NodeIndex index);

  const Platform& platform_;
  std::vector<Node> nodes_;
  std::uint64_t walks_ = 0;
  Route route_;
};

}  // namespace verbena::platform
