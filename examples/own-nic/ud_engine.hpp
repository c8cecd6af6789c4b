#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "my_function.hpp"
#include "verbena/rtl_models/chip/link_layer.hpp"

// Unreliable datagram queue pairs, with their completion queues, regions and address handles.
// There are no shared receive queues, global routes or multicast groups.
class UdEngine {
 public:
  using Number = verbena::ContextNumber;

  UdEngine(MyFunction& function, verbena::chip::LinkLayer& links)
      : function_(function), links_(links) {}

  // False if it refuses the command. A query's answer replaces the request.
  bool obey(verbena::wire::Mad& mad);
  bool ring_doorbell(Number qp);
  bool arm(Number cq, bool solicited_only);
  void reset() { contexts_ = {}; }
  // Receives one packet, sends one, or looks into a newly armed CQ. False if there is no such work.
  bool step();

 private:
  // The NIC's end of a ring in a program's memory.
  struct Ring {
    std::uint64_t slot_address() const;
    std::uint32_t next() const { return (index + 1) & place.capacity(); }

    verbena::AddressSpace space{};
    verbena::RingPlace place;
    std::uint32_t index = 0;
  };

  struct QueuePair {
    verbena::command::CreateQp setup;
    verbena::QpContext context;
    Ring sends;
    Ring receives;
  };

  struct CompletionQueue {
    Ring ring;
    std::optional<bool> armed_for_solicited;  // none unless it is armed
  };

  struct Contexts {
    std::map<Number, QueuePair> qps;
    std::map<Number, CompletionQueue> cqs;
    std::map<Number, verbena::command::CreateRegion> regions;
    std::map<Number, verbena::command::CreateAddress> addresses;
    std::set<Number> rung_qps;
    std::set<Number> newly_armed_cqs;
  };

  bool create(const verbena::command::CreateQp& request);
  bool modify(const verbena::command::ModifyQp& request);
  bool destroy(const verbena::command::Destroy& request);

  void send_next(Number number);
  verbena::WorkStatus gather(const QueuePair& qp, const verbena::entries::SendRequest& request,
                             verbena::wire::ConstBytes rest, std::vector<std::uint8_t>& data);
  void transmit(QueuePair& qp, const verbena::entries::SendRequest& request,
                const verbena::AddressVector& path, verbena::wire::ConstBytes data);
  bool receive(const verbena::sim::Packet& packet);
  verbena::WorkStatus scatter(const QueuePair& qp, verbena::wire::ConstBytes slot,
                              verbena::wire::ConstBytes data);
  // Null unless the segment lies in a region of the QP's domain.
  const verbena::command::CreateRegion* region_of(const QueuePair& qp,
                                                  const verbena::entries::Segment& segment) const;

  std::uint32_t read_index(const Ring& ring, std::uint32_t offset);
  // Empty if the program has posted nothing.
  std::vector<std::uint8_t> take_slot(Ring& ring);
  void complete(Number number, const verbena::entries::Completion& completion, bool solicited);
  void notify(Number number, CompletionQueue& cq);

  MyFunction& function_;
  verbena::chip::LinkLayer& links_;
  Contexts contexts_;
};
