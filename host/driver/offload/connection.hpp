#pragma once

#include <array>

#include "verbena/host/driver/offload/page_pods.hpp"

namespace verbena::driver::toe {

class Adapter;

// The host's side of one connection's CPL conversations. Its user holds it until drop(), and the
// adapter for as long as the card knows of it.
class OffloadedConnection final : public Socket {
 public:
  static SocketPtr open(Adapter& adapter, const FourTuple& tuple, const SocketOptions& options,
                        Handler& handler);
  // For a SYN that has this TID and next hop.
  static SocketPtr offer(Adapter& adapter, const FourTuple& tuple, const SocketOptions& options,
                         Tid tid, std::optional<L2tIndex> next_hop);
  OffloadedConnection(Adapter& adapter, const FourTuple& tuple, const SocketOptions& options);

  void accept(Handler& handler) override;
  void set_handler(Handler& handler) override { handler_ = &handler; }
  const FourTuple& tuple() const override { return tuple_; }
  std::optional<Tid> tid() const override;
  std::uint32_t unacknowledged() const override { return unacknowledged_; }
  bool send(wire::ConstBytes data, bool more) override;
  void return_credits(std::uint32_t bytes) override;
  void close() override;
  void abort() override;
  bool post_buffer(const PlacementBuffer& buffer) override;
  void cancel_buffers() override;
  void set_placement(bool on) override;
  void enter_rdma_mode(const RdmaBinding& binding) override;

  // The adapter's side. It keeps the connection alive during each.
  void open_failed(const std::shared_ptr<OffloadedConnection>& self, OffloadStatus status);
  void opened(const std::shared_ptr<OffloadedConnection>& self, Tid tid,
              wire::ConstBytes establish);
  void message_arrived(wire::ConstBytes message);
  // Gives back all that it holds, and tells the handler.
  void finish(OffloadStatus status);

 private:
  enum class Stage : std::uint8_t {
    kResolving,
    kOpening,
    kOffered,  // it has a TID from here
    kAccepting,
    kOpen,
    kAborting,
    kOver
  };

  struct Buffers {
    struct Posted {
      PagePods::Mapping mapping;
      std::uint32_t filled = 0;
    };

    std::array<Posted, 2> slots;
    unsigned oldest = 0;
    unsigned count = 0;
    bool cancelling = false;
  };

  void drop() override;
  void resolve(const std::shared_ptr<OffloadedConnection>& self);
  void request_open(const std::shared_ptr<OffloadedConnection>& self);
  void describe(wire::Bytes request, wire::cpl::Opt2 opt2) const;
  void answer_syn(bool accepted);
  void established(wire::ConstBytes establish);
  void data_arrived(wire::ConstBytes data);
  void peer_closed();
  void finish_if_closed();
  void post_credits();
  void set(regs::tcb::Field field, std::uint32_t value);

  // In connection_placement.cpp.
  void placed(wire::ConstBytes message);
  void fill_oldest(std::uint32_t offset);
  void return_oldest();
  void return_buffers();
  void cancelled(const regs::tcb::Words& words);
  void abandon_buffers();

  Adapter& adapter_;
  std::shared_ptr<OffloadedConnection> self_;  // the user's hold
  Handler* handler_ = nullptr;
  std::unique_ptr<Buffers> buffers_;
  FourTuple tuple_;
  SocketOptions options_;
  std::uint32_t unacknowledged_ = 0;
  std::uint32_t receive_next_ = 0;
  std::uint32_t held_ = 0;     // bytes received, whose credits the user has
  std::uint32_t credits_ = 0;  // those returned, but not yet to the card
  Tid tid_{};
  std::optional<L2tIndex> next_hop_;
  Stage stage_ = Stage::kResolving;
  std::uint8_t other_ports_ = 0;  // to try if the tuple is taken
  bool abort_wanted_ : 1 = false;
  bool closing_ : 1 = false;
  bool close_acknowledged_ : 1 = false;
  bool peer_closed_ : 1 = false;
  bool rdma_ : 1 = false;
};

}  // namespace verbena::driver::toe
