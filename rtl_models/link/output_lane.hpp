#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::link {

// What waits for one VL of one output: a queue for each input, served round robin.
class OutputLane {
 public:
  bool empty() const { return first_ == nullptr; }
  sim::Packet& front() const { return *first_; }
  Blocks blocks() const { return Blocks{blocks_}; }

  void push(sim::Packet& packet) {
    packet.next = nullptr;
    blocks_ += raw(blocks_for(packet.bytes));
    if (empty()) {
      lone_ = true;
      return join_round(packet);
    }
    if (lone_) {
      lone_ = false;
      tail_of(first_->input) = first_;
    }
    sim::Packet*& tail = tail_of(packet.input);
    if (tail == nullptr) {
      join_round(packet);
    } else {
      tail->next = &packet;
    }
    tail = &packet;
  }

  sim::Packet& pop() {
    sim::Packet& packet = *first_;
    first_ = packet.next_input;
    blocks_ -= raw(blocks_for(packet.bytes));
    if (packet.next != nullptr) {
      join_round(*packet.next);
    } else if (!lone_) {
      tails_[packet.input] = nullptr;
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
  friend struct Prefetcher;

  sim::Packet*& tail_of(unsigned input) {
    if (input >= inputs_) [[unlikely]] {
      grow(input + 1);
    }
    return tails_[input];
  }

  [[gnu::noinline]] void grow(std::uint32_t inputs) {
    auto longer = std::make_unique<sim::Packet*[]>(inputs);
    std::copy_n(tails_.get(), std::size_t{inputs_}, longer.get());
    tails_ = std::move(longer);
    inputs_ = inputs & INT32_MAX;
  }

  void join_round(sim::Packet& head) {
    head.next_input = nullptr;
    (first_ == nullptr ? first_ : last_->next_input) = &head;
    last_ = &head;
  }

  // The heads of the inputs' queues, in the order of their turns.
  sim::Packet* first_ = nullptr;
  sim::Packet* last_ = nullptr;
  std::unique_ptr<sim::Packet*[]> tails_;  // by input
  std::uint32_t inputs_ : 31 = 0;
  bool lone_ : 1 = false;  // it has had one packet since it was empty, which tails_ does not know
  std::uint32_t blocks_ = 0;
};

}  // namespace verbena::link
