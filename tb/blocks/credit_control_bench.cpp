#include <algorithm>
#include <array>
#include <deque>

#include "bench.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_pins.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_rtl.hpp"

namespace verbena::tb {
namespace {

using blocks::kCreditControlContract;
using wire::flow_control::kCounterMask;
using wire::flow_control::kMaxCredits;

constexpr std::uint32_t kLargestPool = (64 << 20) / kBlockBytes;

// The block's sending end is cabled to its own receiving end, over a link that loses packets. The
// scoreboard's totals never wrap.
class Loopback {
 public:
  Loopback(Run& run, std::uint32_t per_vl, std::uint32_t shared)
      : run_(run),
        per_vl_(per_vl),
        shared_(shared),
        device_(blocks::make_credit_control_rtl(run.core, {Blocks{per_vl}, Blocks{shared}})) {}

  void send(Vl vl, std::uint32_t size) {
    Lane& lane = lanes_[raw(vl)];
    if (lane.sent + size > lane.limit) {
      return expect_refusal(vl, size);
    }
    device_->sent(vl, Blocks{size});
    lane.sent += size;
    if (!run_.chance(0.05)) {
      Run::expect(receive(vl, size), "a packet sent with credit finds room");
    }
  }

  void drain(Vl vl) {
    Lane& lane = lanes_[raw(vl)];
    if (lane.packets.empty()) {
      return;
    }
    const std::uint64_t before = limit(vl);
    const std::uint32_t size = lane.packets.front();
    const std::uint32_t loan = borrowed(vl);
    const bool update_due = device_->released(vl, Blocks{size});
    lane.packets.pop_front();
    lane.held -= size;
    Run::expect(borrowed(vl) == loan - std::min(loan, size), "loans are repaid first");
    Run::expect(update_due == (limit(vl) != before), "an update is due when the limit moves");
  }

  void exchange_updates(Vl vl) {
    Lane& lane = lanes_[raw(vl)];
    const bool update_due = device_->total_heard(vl, device_->update(vl).fctbs);
    Run::expect(update_due == (((lane.sent - lane.received) & kCounterMask) != 0),
                "an update is due when a loss is found");
    lane.received = lane.sent;
    device_->limit_heard(vl, device_->update(vl).fccl);
    lane.limit = limit(vl);
  }

  // Either side of the edges of the window. The true limit follows before anything is sent.
  void hear_stray_limit(Vl vl) {
    const std::uint64_t ahead =
        (run_.draw(0, 1) * kMaxCredits + run_.draw(0, 4) - 2) & kCounterMask;
    device_->limit_heard(vl,
                         static_cast<std::uint16_t>((lanes_[raw(vl)].sent + ahead) & kCounterMask));
    Run::expect(raw(device_->credits(vl)) == (ahead <= kMaxCredits ? ahead : 0),
                "a limit that lies behind gives no credit");
    exchange_updates(vl);
  }

  // A sender that ignores credit, at the edge of the room left if one packet can reach it.
  void overrun(Vl vl) {
    const std::uint32_t space = room(vl);
    const std::uint32_t size = std::min(space + (run_.chance(0.5) ? 1 : 0), kCounterMask);
    Run::expect(receive(vl, size) == (size <= space), "just what fits is accepted");
    exchange_updates(vl);
  }

  void restart() {
    device_->restart();
    for (Lane& lane : lanes_) {
      lane.sent = lane.limit = lane.received = 0;
    }
  }

  void check(Vl vl) {
    const Lane& lane = lanes_[raw(vl)];
    const wire::FlowControl update = device_->update(vl);
    Run::expect(raw(device_->credits(vl)) == lane.limit - lane.sent, "credit is the limit unspent");
    Run::expect(update.fctbs == (lane.sent & kCounterMask), "FCTBS counts what was sent");
    Run::expect(update.fccl == (limit(vl) & kCounterMask), "FCCL offers the room, up to 2,048");
    Run::expect(lane.held <= raw(device_->capacity(vl)), "a VL holds no more than its capacity");
  }

 private:
  struct Lane {
    std::uint64_t sent = 0;
    std::uint64_t limit = 0;  // as the sender last heard it
    std::uint64_t received = 0;
    std::uint32_t held = 0;
    std::deque<std::uint32_t> packets;
  };

  std::uint32_t borrowed(Vl vl) { return raw(device_->capacity(vl)) - per_vl_; }
  std::uint32_t room(Vl vl) { return raw(device_->capacity(vl)) - lanes_[raw(vl)].held; }
  std::uint64_t limit(Vl vl) { return lanes_[raw(vl)].received + std::min(room(vl), kMaxCredits); }

  std::uint32_t lent() {
    std::uint32_t total = 0;
    for (std::uint8_t vl = 0; vl < kMaxDataVls; ++vl) {
      total += borrowed(Vl{vl});
    }
    return total;
  }

  bool receive(Vl vl, std::uint32_t size) {
    Lane& lane = lanes_[raw(vl)];
    const std::uint64_t before = limit(vl);
    const std::uint32_t lent_before = lent();
    const auto reception = device_->received(vl, Blocks{size});
    if (reception.accepted) {
      lane.received += size;
      lane.held += size;
      lane.packets.push_back(size);
      Run::expect(lent() == std::min(lent_before + size, shared_), "the shared pool fills first");
    }
    Run::expect(reception.update_due == (limit(vl) != before),
                "an update is due when the limit moves");
    return reception.accepted;
  }

  // The interface has no send without credit, so this goes to the pins.
  void expect_refusal(Vl vl, std::uint32_t size) {
    rtl::Core& core = run_.core;
    core.set(kCreditControlContract["op_i"], raw(blocks::CreditOp::kSend));
    core.set(kCreditControlContract["vl_i"], raw(vl));
    core.set(kCreditControlContract["blocks_i"], size);
    run_.wait_until_taken();
    Run::expect(core.get(kCreditControlContract["accepted_o"]) == 0,
                "a send without credit is refused");
    core.tick();
    core.set(kCreditControlContract["op_i"], raw(blocks::CreditOp::kIdle));
  }

  Run& run_;
  std::uint32_t per_vl_;
  std::uint32_t shared_;
  std::unique_ptr<blocks::CreditControl> device_;
  std::array<Lane, kMaxDataVls> lanes_;
};

std::uint32_t draw(Run& run, std::uint32_t least, std::uint32_t most) {
  return static_cast<std::uint32_t>(run.draw(least, most));
}

void run_traffic(Run& run, std::uint32_t per_vl, std::uint32_t shared) {
  Loopback link(run, per_vl, shared);
  // One VL gets most of the traffic, so that its counters wrap.
  const std::uint32_t busy = draw(run, 0, kMaxDataVls - 1);
  for (int step = 0; step < 1000; ++step) {
    const auto vl = static_cast<Vl>(run.chance(0.7) ? busy : draw(run, 0, kMaxDataVls - 1));
    const bool filling = step / 125 % 2 == 0;
    if (const std::uint32_t action = draw(run, 0, 299); action < (filling ? 180 : 60)) {
      link.send(vl, draw(run, 1, run.chance(0.1) ? kMaxCredits : 66));
    } else if (action < 230) {
      link.drain(vl);
    } else if (action < 283) {
      link.exchange_updates(vl);
    } else if (action < 291) {
      link.hear_stray_limit(vl);
    } else if (action < 299) {
      link.overrun(vl);
    } else {
      link.restart();
    }
    link.check(vl);
  }
}

}  // namespace

void bench_credit_control(Run& run) {
  run_traffic(run, draw(run, 66, 300), 0);
  run_traffic(run, draw(run, 66, 300), draw(run, 1, 1000));
  run_traffic(run, draw(run, 2000, 5000), draw(run, 0, 5000));
  run_traffic(run, kLargestPool, run.chance(0.5) ? kLargestPool : draw(run, 0, kLargestPool));
}

}  // namespace verbena::tb
