#pragma once

#include "verbena/firmware/regs/offload.hpp"
#include "verbena/firmware/regs/offload_codes.hpp"
#include "verbena/rtl_models/nic/tcp/card/host_link.hpp"
#include "verbena/rtl_models/nic/tcp/card/upper_layer.hpp"
#include "verbena/rtl_models/nic/tcp/tcp_engine.hpp"

namespace verbena::offload {

// The `offload` register block: firmware's inbox, and its hold on the TCP engine.
class FirmwareWindow {
 public:
  using Kind = regs::offload::Kind;

  struct Event {
    Kind kind = Kind::kNothing;
    Tid tid{};
    OffloadStatus status = OffloadStatus::kNone;
    bool was_established = false;
    Sequence send_start;
    Sequence receive_start;
    regs::offload::SynOptions syn;
    LinkAddress from{};
    HostLink::Place place{};
  };

  // What reaches past the engine.
  class Hardware {
   public:
    virtual void update(Tid tid, const tcb::Update& update) = 0;
    virtual bool bind(Tid tid, const UpperLayer::Binding& binding) = 0;
    virtual void unbind(Tid tid) = 0;

   protected:
    ~Hardware() = default;
  };

  FirmwareWindow(TcpEngine& tcp, HostLink& host, Uplink& uplink, Hardware& hardware,
                 std::function<void()> changed)
      : tcp_(tcp),
        host_(host),
        uplink_(uplink),
        hardware_(hardware),
        changed_(std::move(changed)) {}

  // It takes its place among the host's responses now.
  void raise(Event event);
  // Fills the inbox, if it is empty and something waits.
  void advance();
  bool has_work() const { return current_.kind != Kind::kNothing; }
  void reset();

  bool read_registers(std::uint32_t offset, wire::Bytes data) const;
  bool write_registers(std::uint32_t offset, wire::ConstBytes data);

  // The block's handlers.
  regs::offload::Inbox read(regs::offload::Inbox) const;
  regs::offload::SendStart read(regs::offload::SendStart) const;
  regs::offload::ReceiveStart read(regs::offload::ReceiveStart) const;
  regs::offload::SynOptions read(regs::offload::SynOptions /*tag*/) const { return current_.syn; }
  regs::offload::SynSource read(regs::offload::SynSource) const;
  regs::offload::UplinkMtu read(regs::offload::UplinkMtu /*tag*/) const { return {uplink_.mtu()}; }
  void read(regs::offload::Request, std::uint32_t offset, wire::Bytes data) const;
  void read(regs::offload::Tcb, std::uint32_t offset, wire::Bytes data) const;
  void read(regs::offload::Reply, std::uint32_t offset, wire::Bytes data) const;
  void write(regs::offload::Reply, std::uint32_t offset, wire::ConstBytes data);
  void write(regs::offload::UplinkGid, std::uint32_t offset, wire::ConstBytes data);
  void write(regs::offload::Finish finish);
  void write(regs::offload::Command command);
  void write(regs::offload::Update update);

 private:
  Tid tid() const { return static_cast<Tid>(registers_.tid.number); }
  OffloadStatus obey(regs::offload::Operation operation);
  OffloadStatus obey_on_connection(regs::offload::Operation operation);
  OffloadStatus find_listener();
  void release();

  TcpEngine& tcp_;
  HostLink& host_;
  Uplink& uplink_;
  Hardware& hardware_;
  std::function<void()> changed_;
  std::deque<Event> events_;
  Event current_;
  regs::offload::Storage registers_;
  std::array<std::uint8_t, regs::offload::UplinkGid::kPlace.size> group_{};
  std::array<std::uint8_t, regs::offload::Reply::kPlace.size> reply_{};
};

}  // namespace verbena::offload
