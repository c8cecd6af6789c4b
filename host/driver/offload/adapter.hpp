#pragma once

#include <deque>
#include <set>

#include "verbena/host/driver/offload/connection.hpp"
#include "verbena/host/driver/offload/neighbours.hpp"
#include "verbena/host/driver/offload/next_hops.hpp"

namespace verbena::driver::toe {

// The OffloadDriver. It has the tables of the card's ids, and gives each message to its owner.
class Adapter final : public OffloadDriver {
 public:
  Adapter(Driver& driver, OffloadDevice& card);

  void bring_up(Done done) override;
  bool is_up() const override { return interface_.is_up(); }
  Ipv4Address address() const override { return interface_.address(); }
  SocketPtr connect(Ipv4Address peer, TcpPort port, Socket::Handler& handler,
                    const SocketOptions& options, TcpPort local_port) override;
  std::unique_ptr<Listener> listen(TcpPort port, Listener::Callbacks callbacks,
                                   const SocketOptions& options) override;
  void get_tcb(Tid tid, TcbAnswer answer) override;
  void set_tcb(Tid tid, const regs::tcb::Update& update, Done done) override;
  void chip_was_reset() override;

  // The connections' side.
  OffloadDevice& card() { return card_; }
  bool is_ethernet() const { return interface_.is_ethernet(); }
  unsigned mtu() const { return interface_.mtu(); }
  Neighbours& neighbours() { return neighbours_; }
  NextHops& next_hops() { return next_hops_; }
  PagePods& page_pods() { return page_pods_; }
  std::vector<std::uint8_t>& scratch() { return scratch_; }
  void later(std::function<void()> action) { device_.call_at(device_.now(), std::move(action)); }
  // Ports go round, past those of listeners. The card knows whether a tuple is taken.
  TcpPort take_port();
  // For when it was, as its neighbours probably are too.
  TcpPort take_distant_port();
  std::optional<std::uint32_t> take_atid(std::shared_ptr<OffloadedConnection> connection);
  void bind(Tid tid, std::shared_ptr<OffloadedConnection> connection);
  void release(Tid tid);

 private:
  class Server;
  struct Listening {
    TcpPort port{};
    SocketOptions options;
    Listener::Callbacks callbacks;
    bool on_card = false;
  };

  void response_arrived(wire::ConstBytes message);
  void open_answered(std::uint32_t atid, wire::ConstBytes message);
  void start_listening(std::uint32_t stid, OffloadStatus interface_status);
  void listening_changed(std::uint32_t stid, OffloadStatus status);
  void stop_listening(std::uint32_t stid, const Listening* listening);
  void syn_arrived(Tid tid, wire::ConstBytes message);
  void tcb_answered(Tid tid, wire::ConstBytes message);

  Device& device_;
  OffloadDevice& card_;
  Interface interface_;
  Neighbours neighbours_;
  NextHops next_hops_;
  PagePods page_pods_;

  std::deque<std::shared_ptr<OffloadedConnection>> by_tid_;
  std::deque<std::shared_ptr<OffloadedConnection>> by_atid_;
  std::vector<std::uint32_t> free_atids_;
  std::map<std::uint32_t, std::shared_ptr<Listening>> by_stid_;
  std::set<TcpPort> listened_to_;
  std::uint32_t last_stid_ = 0;
  std::uint32_t ports_taken_ = 0;
  // Each TID's, oldest first.
  std::multimap<Tid, TcbAnswer> tcb_readers_;
  std::multimap<Tid, Done> tcb_writers_;
  std::vector<std::uint8_t> scratch_;
};

}  // namespace verbena::driver::toe
