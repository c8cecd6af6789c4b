#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "verbena/host/driver/driver.hpp"
#include "verbena/host/driver/offload/socket.hpp"
#include "verbena/rtl_models/nic/nic_chip.hpp"

// The two ends of a flow's connections, over TCP and over iWARP. Their payload is zeros.
namespace verbena::platform {

// After a failure, at either end.
inline constexpr Picoseconds kFlowRetryTime = milliseconds(1);

struct FlowHost {
  driver::Driver& driver;
  chip::NicChip& nic;
  sim::Calendar& calendar;
};

// The sending end.
class FlowChannel {
 public:
  static constexpr std::uint32_t kLargestWrite = 64 * 1024;

  // No call on the channel calls it, and it must not destroy the channel.
  class Writer {
   public:
    virtual void opened() = 0;
    virtual void acknowledged(std::uint32_t bytes) = 0;
    virtual void failed() = 0;

   protected:
    ~Writer() = default;
  };

  struct Target {
    Ipv4Address address{};
    TcpPort port{};
    Sl sl{};
    std::optional<Lid> lid;  // without it, ARP finds the address
  };

  virtual ~FlowChannel() = default;
  // With `more`, the message goes on. What is sent before the channel opens waits in it.
  virtual void send(std::uint32_t bytes, bool more) = 0;
  // If so, the writer waits for its next call.
  virtual bool is_full() const { return false; }
  // Once it has opened.
  virtual TcpPort local_port() const = 0;
};

// Accepts a flow's connections at one host.
class FlowListener {
 public:
  // Returns when the host has taken the bytes.
  using Reader = std::function<Picoseconds(const FourTuple& connection, std::uint32_t bytes)>;

  virtual ~FlowListener() = default;
  TcpPort port() const { return listener_->port(); }
  // `started` is called once, when the card listens or has failed to.
  void when_started(std::function<void()> started) { started_ = std::move(started); }

 protected:
  FlowListener(FlowHost host, Reader reader, const driver::SocketOptions& options)
      : host_(host), reader_(std::move(reader)), options_(options) {
    listen({});
  }

  virtual void accept(driver::SocketPtr socket) = 0;

  FlowHost host_;
  Reader reader_;

 private:
  // A reset of the chip ends a listener.
  void listen(TcpPort at) {
    listener_.reset();
    listener_ = driver::OffloadDriver::of(host_.driver)
                    ->listen(at,
                             {[this](driver::SocketPtr socket) { accept(std::move(socket)); },
                              [this](OffloadStatus status) {
                                if (started_) {
                                  std::exchange(started_, {})();
                                }
                                if (status != OffloadStatus::kNone) {
                                  host_.calendar.at<&FlowListener::listen>(
                                      host_.calendar.now() + kFlowRetryTime, this, port());
                                }
                              }},
                             options_);
  }

  driver::SocketOptions options_;
  std::unique_ptr<driver::Listener> listener_;
  std::function<void()> started_;
};

std::unique_ptr<FlowChannel> open_tcp_channel(FlowHost host, const FlowChannel::Target& target,
                                              FlowChannel::Writer& writer);
std::unique_ptr<FlowListener> listen_for_tcp(FlowHost host, FlowListener::Reader reader);

std::unique_ptr<FlowChannel> open_iwarp_channel(FlowHost host, const FlowChannel::Target& target,
                                                FlowChannel::Writer& writer);
std::unique_ptr<FlowListener> listen_for_iwarp(FlowHost host, FlowListener::Reader reader);

}  // namespace verbena::platform
