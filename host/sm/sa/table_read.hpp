#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/sa/query.hpp"
#include "verbena/host/sm/smp_queue.hpp"

namespace verbena::sm {

// Answers one query for GUID, P_Key, SL-to-VL or VL arbitration records by reading those tables
// from the ports. A sweep therefore neither reads nor keeps them.
class TableRead {
 public:
  using Done = std::function<void(const std::vector<std::uint8_t>& response)>;

  // Whether it is a well-formed query of that kind, and its sender may make it.
  static bool answers(const Query& query);

  TableRead(SmpQueue& queue, const Configuration& configuration, const Query& query)
      : queue_(queue), configuration_(configuration), query_(query) {}

  void start(Done done);

 private:
  struct Block {
    PortRef agent;
    std::uint32_t modifier = 0;
    std::array<std::uint8_t, 72> record{};
    bool was_read = false;
  };

  void list_blocks(PortRef end_port);
  void read(Block& block);
  std::vector<std::uint8_t> response();

  SmpQueue& queue_;
  const Configuration& configuration_;
  Query query_;
  Answer answer_{query_};
  std::vector<Block> blocks_;
};

}  // namespace verbena::sm
