#pragma once

#include <cstring>
#include <random>

#include "fabric.hpp"

namespace verbena::platform {

// A queue pair, and a host that has one region of memory, full of noise.
struct MockQueuePair final : chip::QueuePairHost {
  static constexpr MemoryKey kKey{7};
  static constexpr std::uint32_t kBytes = 1 << 20;
  static constexpr std::uint32_t kQKey = 0x1234;

  struct Completion {
    std::uint64_t id;
    WorkStatus status;
    Picoseconds at;
  };

  MockQueuePair(Platform& owner, PortRef at, Qpn qp, QpType type)
      : platform(owner), nic(owner.nic(at.node).queue_pairs()), port(at), number(qp) {
    std::ranges::generate(memory, [random = std::minstd_rand(raw(qp))]() mutable {
      return static_cast<std::uint8_t>(random());
    });
    nic.create(number, type, *this);
  }

  Lid lid() const { return platform.port(port).lid_with(0); }
  QpState state() const { return nic.context(number).state; }
  void move_to(QpState next) {
    QpContext context = nic.context(number);
    context.state = next;
    nic.modify(number, context);
  }
  // Its ids count from 0.
  void post(chip::SendWork work) {
    work.id = posted++;
    send_queue.push_back(std::move(work));
    nic.ring_doorbell(number);
  }
  void post_receive(std::uint64_t address, std::uint32_t length, MemoryKey key = kKey) {
    receive_queue.push_back({address, length, {{address, length, key}}});
  }
  std::vector<WorkStatus> statuses() const {
    std::vector<WorkStatus> all;
    std::ranges::transform(sent, std::back_inserter(all), &Completion::status);
    return all;
  }
  std::uint64_t word(std::uint64_t address) const {
    std::uint64_t value = 0;
    std::memcpy(&value, &memory[address], sizeof(value));
    return value;
  }

  std::optional<chip::SendWork> next_send() override { return pop(send_queue); }
  std::optional<chip::ReceiveWork> next_receive() override { return pop(receive_queue); }
  void send_done(const chip::SendWork& work, WorkStatus status) override {
    sent.push_back({work.id, status, platform.calendar().now()});
  }
  void receive_done(const chip::ReceiveWork& /*work*/, const chip::Reception& reception) override {
    received.push_back(reception);
    received_at = platform.calendar().now();
  }
  bool shares_receive_queue() const override { return shared; }
  bool gather(const chip::SendWork& work, std::uint32_t offset, wire::Bytes data) override {
    return read(work.segments[0].key, work.segments[0].address + offset, data, {});
  }
  bool scatter(std::span<const chip::Segment> to, std::uint32_t offset,
               wire::ConstBytes data) override {
    return write(to[0].key, to[0].address + offset, data, {}, false);
  }
  bool permits(const chip::Segment& range, Access /*access*/) override {
    return range.key == kKey && range.address + range.length <= kBytes;
  }
  bool read(MemoryKey key, std::uint64_t address, wire::Bytes data, Access access) override {
    if (!permits({address, static_cast<std::uint32_t>(data.size()), key}, access)) {
      return false;
    }
    std::copy_n(&memory[address], data.size(), data.begin());
    return true;
  }
  bool write(MemoryKey key, std::uint64_t address, wire::ConstBytes data, Access access,
             bool /*ends_request*/) override {
    if (!permits({address, static_cast<std::uint32_t>(data.size()), key}, access)) {
      return false;
    }
    std::ranges::copy(data, &memory[address]);
    bytes_written += data.size();
    return true;
  }
  void raise(AsyncEvent event) override { events.push_back(event); }

  template <class Work>
  static std::optional<Work> pop(std::deque<Work>& queue) {
    if (queue.empty()) {
      return std::nullopt;
    }
    Work work = std::move(queue.front());
    queue.pop_front();
    return work;
  }

  Platform& platform;
  chip::QueuePairs& nic;
  PortRef port;
  Qpn number;
  bool shared = false;
  std::vector<std::uint8_t> memory = std::vector<std::uint8_t>(kBytes);
  std::uint64_t bytes_written = 0;
  std::uint64_t posted = 0;
  std::deque<chip::SendWork> send_queue;
  std::deque<chip::ReceiveWork> receive_queue;
  std::vector<Completion> sent;
  std::vector<chip::Reception> received;
  Picoseconds received_at;
  std::vector<AsyncEvent> events;
};

}  // namespace verbena::platform
