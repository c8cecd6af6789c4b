#pragma once

#include "verbena/rtl_models/nic/iwarp/mpa.hpp"
#include "verbena/rtl_models/nic/tcp/tcp_engine.hpp"
#include "verbena/rtl_models/pcie/host_bus.hpp"

namespace verbena::chip {

// What all of a card's iWARP connections share.
struct IwarpResources {
  offload::TcpEngine& tcp;
  blocks::Crc32c& crc;
  pcie::HostBus& bus;
  const sim::Calendar& calendar;
  // Room to work in.
  std::vector<std::uint8_t> payload;
  std::vector<std::uint8_t> fpdu;
};

// The DDP and RDMAP header of a message's first segment.
struct MessageHeader {
  wire::rdmap::Operation operation{};
  // If tagged.
  MemoryKey stag{};
  std::uint64_t tagged_offset = 0;
  // If not.
  std::uint32_t msn = 0;
};

constexpr bool is_tagged(wire::rdmap::Operation operation) {
  using enum wire::rdmap::Operation;
  return operation == kWrite || operation == kReadResponse;
}

// Of an operation that is not tagged.
constexpr wire::ddp::Queue queue_of(wire::rdmap::Operation operation) {
  using enum wire::ddp::Queue;
  if (operation == wire::rdmap::Operation::kReadRequest) {
    return kReadRequest;
  }
  return operation == wire::rdmap::Operation::kTerminate ? kTerminate : kSend;
}

// Cuts messages into DDP segments and gives TCP their FPDUs, as the TCB asks. It lasts one step.
class FpduWriter {
 public:
  FpduWriter(IwarpResources& resources, Tid tid, const offload::Tcb& block);

  // Whether TCP would soon run short of bytes to send.
  bool wants_more() const;
  // How much of a message to fetch at a time: a whole number of segments.
  std::uint32_t burst_bytes(wire::rdmap::Operation operation) const;
  // `data` lies at `offset` in its message.
  void write(const MessageHeader& message, std::uint32_t offset, wire::ConstBytes data, bool ends);
  offload::Sequence end() const { return end_; }

 private:
  std::uint32_t payload_bytes(wire::rdmap::Operation operation) const;

  IwarpResources& resources_;
  Tid tid_;
  MpaFramer framer_;
  std::uint32_t version_;
  std::uint32_t largest_ulpdu_;
  offload::Sequence sent_;
  offload::Sequence end_;
  bool is_open_ = true;
};

}  // namespace verbena::chip
