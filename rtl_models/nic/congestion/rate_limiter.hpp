#pragma once

#include <vector>

#include "verbena/rtl_models/nic/congestion/limiters.hpp"
#include "verbena/rtl_models/nic/congestion/source_meters.hpp"
#include "verbena/rtl_models/nic/nic_resources.hpp"

namespace verbena::chip {

// The pacing block: it answers marked packets, takes in the answers of others, and tells the NIC's
// engines when a packet may go.
class RateLimiter final : private PortClient {
 public:
  RateLimiter(NicResources& nic, std::function<void()> work_changed);

  void reset();
  bool has_work() const { return limiters_.has_work(); }
  const Limiters& limiters() const { return limiters_; }

  // False if this data packet may go to its port now. Otherwise it goes to `release` in its turn.
  bool hold(const link::Port& port, sim::Packet& packet, const Limiters::Release& release);
  // It leaves FECN on the packet only if the packet's own ACK is to carry the answer.
  void packet_arrived(sim::Packet& packet, const link::Port& port);

  bool read_registers(std::uint32_t offset, wire::Bytes data) const;
  bool write_registers(std::uint32_t offset, wire::ConstBytes data);

  void write(regs::pacing::Take);
  void write(regs::pacing::Commit command);
  regs::pacing::Limiters read(regs::pacing::Limiters) const;
  regs::pacing::NoticesSent read(regs::pacing::NoticesSent, unsigned verdict) const;
  regs::pacing::NoticesReceived read(regs::pacing::NoticesReceived, unsigned verdict) const;
  regs::pacing::Control read(regs::pacing::Control, unsigned port) const;
  void write(regs::pacing::Control control, unsigned port);
  void read(regs::pacing::State, std::uint32_t offset, wire::Bytes data) const;
  void write(regs::pacing::State, std::uint32_t offset, wire::ConstBytes data);
  void read(regs::pacing::Settings, std::uint32_t offset, wire::Bytes data) const;
  void write(regs::pacing::Settings, std::uint32_t offset, wire::ConstBytes data);

 private:
  // As for ACKs: several inputs, so that a burst of CNPs leaves together.
  static constexpr unsigned kNoticeInputs = 16;
  // Past this they are lost, or a port without credits would gather them for ever.
  static constexpr unsigned kMostNoticesWaiting = 1024;

  // One of its CNPs.
  void packet_left(link::Port& /*port*/, const sim::Packet& /*packet*/, Picoseconds /*start*/,
                   Picoseconds /*end*/, bool /*refused*/) override {
    --notices_waiting_;
  }
  Limiters::Path path_to(PortNumber port, Lid dlid, Sl sl) const;
  void take_notice(const sim::Packet& packet, PortNumber port);
  void notify(const ReturnPath& path, wire::congestion::Verdict verdict,
              std::uint32_t receive_mbps);

  sim::Context& context_;
  Chip& chip_;
  PortInputs& inputs_;
  std::vector<regs::pacing::Control> controls_;  // by port
  Limiters limiters_;
  SourceMeters meters_;
  regs::pacing::Storage registers_;
  Limiters::Context taken_;
  std::vector<std::uint8_t> settings_;  // it grows on use
  std::array<std::uint32_t, regs::pacing::NoticesSent::kCount> sent_{};
  std::array<std::uint32_t, regs::pacing::NoticesReceived::kCount> received_{};
  std::uint16_t first_input_ = 0;  // until the first CNP
  unsigned notices_ = 0;
  unsigned notices_waiting_ = 0;
};

}  // namespace verbena::chip
