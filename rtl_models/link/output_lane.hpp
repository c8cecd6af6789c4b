#pragma once

#include <cstdint>
#include <vector>

#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::link {

// What waits for one VL of one output: a queue for each input, served round robin.
class OutputLane {
 public:
  bool empty() const { return first_ == nullptr; }
  sim::Packet& front() const { return *first_; }
  Blocks blocks() const { return Blocks{blocks_}; }

  void push(sim::Packet& packet) {
    if (packet.input >= tails_.size()) {
      tails_.resize(packet.input + 1U);
    }
    sim::Packet*& tail = tails_[packet.input];
    packet.next = nullptr;
    if (tail == nullptr) {
      join_round(packet);
    } else {
      tail->next = &packet;
    }
    tail = &packet;
    blocks_ += raw(blocks_for(packet.bytes));
  }

  sim::Packet& pop() {
    sim::Packet& packet = *first_;
    first_ = packet.next_input;
    blocks_ -= raw(blocks_for(packet.bytes));
    if (packet.next == nullptr) {
      tails_[packet.input] = nullptr;
    } else {
      join_round(*packet.next);
    }
    return packet;
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const sim::Packet* head = first_; head != nullptr; head = head->next_input) {
      for (const sim::Packet* packet = head; packet != nullptr; packet = packet->next) {
        visit(*packet);
      }
    }
  }

  std::uint64_t bytes_sent = 0;

 private:
  void join_round(sim::Packet& head) {
    head.next_input = nullptr;
    (first_ == nullptr ? first_ : last_->next_input) = &head;
    last_ = &head;
  }

  // The heads of the inputs' queues, in the order of their turns.
  sim::Packet* first_ = nullptr;
  sim::Packet* last_ = nullptr;
  std::vector<sim::Packet*> tails_;  // by input
  std::uint32_t blocks_ = 0;
};

}  // namespace verbena::link
