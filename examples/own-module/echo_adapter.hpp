#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <systemc>
#include <vector>

#include "pingpong_listener.hpp"
#include "verbena/rtl_models/chip/link_layer.hpp"

// An adapter with one RC queue pair, which sends each message that it receives back to its sender.
// That makes it a server for ibv_rc_pingpong.
class EchoAdapter : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(EchoAdapter);

  EchoAdapter(const sc_core::sc_module_name& name, verbena::chip::LinkLayer& links);

 private:
  // A request packet of ours, kept until it is acknowledged.
  struct Request {
    verbena::wire::Opcode opcode;
    std::uint32_t psn;
    std::shared_ptr<std::uint8_t[]> payload;
    std::uint32_t payload_bytes;
  };

  struct QueuePair {
    QpAddress peer;

    // The responder.
    std::uint32_t expected_psn = 0;
    std::uint32_t msn = 0;
    bool nak_sent = false;  // for the current gap
    std::vector<std::uint8_t> message;
    std::size_t mtu = 0;  // the size of that message's first packet

    // The requester.
    std::uint32_t next_psn = 0;
    unsigned retries = 0;
    std::deque<Request> unacknowledged;
  };

  void accept_client();
  void receive();
  bool is_for_queue_pair(const verbena::sim::Packet& packet) const;

  void request_arrived(const verbena::sim::Packet& packet);
  void acknowledge(verbena::wire::Syndrome syndrome, std::uint32_t psn);

  void echo_message();
  void acknowledgement_arrived(const verbena::sim::Packet& packet);
  void retry();
  void send_request(const Request& request);
  void restart_timer();

  verbena::sim::Packet& packet_for_peer(verbena::wire::Opcode opcode, std::uint32_t psn);

  verbena::chip::LinkLayer& links_;
  PingpongListener listener_;
  std::optional<QueuePair> qp_;
  sc_core::sc_event ack_timeout_;
};
