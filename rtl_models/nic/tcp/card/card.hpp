#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "verbena/rtl_models/nic/tcp/card/data_placement.hpp"
#include "verbena/rtl_models/nic/tcp/card/firmware_window.hpp"
#include "verbena/rtl_models/nic/tcp/card/host_link.hpp"
#include "verbena/rtl_models/nic/tcp/card/upper_layer.hpp"

namespace verbena::offload {

struct CardSetup {
  TcpTiming timing = kFabricTiming;
  std::uint64_t seed = 0;
};

// The NIC's TCP side. It moves data between the host and the engine itself, and leaves the rest of
// each conversation to firmware.
class Card final : TcpEngine::Owner, Uplink::Client, HostLink::Server, FirmwareWindow::Hardware {
 public:
  // Sees each IP packet that reaches TCP, with the time since its first byte left the sender.
  using Observer = std::function<void(wire::ConstBytes ip_packet, Picoseconds latency)>;

  // `inbox_changed` is called when firmware may have more or less to do.
  Card(sim::Calendar& calendar, std::unique_ptr<blocks::TcbMemory> tcbs, Uplink& uplink,
       pcie::Function& function, const CardSetup& setup, std::function<void()> inbox_changed);

  void reset();
  void set_observer(Observer observer) { observer_ = std::move(observer); }
  HostLink& host() { return host_; }
  FirmwareWindow& window() { return window_; }
  const FirmwareWindow& window() const { return window_; }
  TcpEngine& tcp() { return tcp_; }
  const TcpEngine& tcp() const { return tcp_; }

  // The upper layer's side.
  void set_upper_layer(UpperLayer& layer) { upper_ = &layer; }
  // Tells the host of a Terminate, by the first word of its header.
  void terminated(Tid tid, std::uint32_t control, bool sent);
  // Resets the connection, unbinds it and tells the host.
  void fail(Tid tid, OffloadStatus status);

 private:
  void syn_arrived(Tid tid, LinkAddress from, const TcpSegment& syn) override;
  void established(Tid tid, Sequence send_start, Sequence receive_start) override;
  void data_arrived(Tid tid) override;
  void data_acknowledged(Tid tid, std::uint32_t bytes) override;
  void peer_closed(Tid tid) override;
  void close_acknowledged(Tid tid) override;
  void failed(Tid tid, OffloadStatus status, bool was_established) override;

  void packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                      Picoseconds latency) override;
  void room_returned(Uplink::Lane lane) override { tcp_.room_returned(lane); }

  bool serve(wire::ConstBytes request) override;
  void stalled() override { window_.advance(); }
  // Each is false if the request is malformed, and so is firmware's.
  bool send_data(wire::ConstBytes request);
  bool return_credits(wire::ConstBytes request);
  bool send_packet(wire::ConstBytes request);

  void update(Tid tid, const tcb::Update& update) override;
  bool bind(Tid tid, const UpperLayer::Binding& binding) override;
  void unbind(Tid tid) override;

  bool is_claimed(std::uint32_t id) const;
  void hand_over(Tid tid, const Tcb& block);

  std::unique_ptr<blocks::TcbMemory> tcbs_;
  Uplink& uplink_;
  TcpEngine tcp_;
  HostLink host_;
  DataPlacement placement_;
  FirmwareWindow window_;
  UpperLayer* upper_ = nullptr;
  Observer observer_;
};

}  // namespace verbena::offload
