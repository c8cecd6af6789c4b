#include "verbena/rtl_models/blocks/credit_control/credit_control_rtl.hpp"

#include <fmt/format.h>

#include "verbena/rtl_models/blocks/block_clock.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_model.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_pins.hpp"

namespace verbena::blocks {
namespace {

constexpr rtl::PinId kPerVl = kCreditControlContract["per_vl_i"];
constexpr rtl::PinId kShared = kCreditControlContract["shared_i"];
constexpr rtl::PinId kOp = kCreditControlContract["op_i"];
constexpr rtl::PinId kVl = kCreditControlContract["vl_i"];
constexpr rtl::PinId kBlocks = kCreditControlContract["blocks_i"];
constexpr rtl::PinId kAccepted = kCreditControlContract["accepted_o"];
constexpr rtl::PinId kUpdateDue = kCreditControlContract["update_due_o"];
constexpr rtl::PinId kCredits = kCreditControlContract["credits_o"];
constexpr rtl::PinId kFctbs = kCreditControlContract["fctbs_o"];
constexpr rtl::PinId kFccl = kCreditControlContract["fccl_o"];
constexpr rtl::PinId kCapacity = kCreditControlContract["capacity_o"];

// All that one VL shows.
struct LaneState {
  Blocks credits;
  Blocks capacity;
  wire::FlowControl update;

  bool operator==(const LaneState&) const = default;
};

class Adapter final : public CreditControl {
 public:
  Adapter(rtl::Core& core, BufferSizes sizes) : core_(core), clock_(core) {
    core.power_on([&core, sizes] {
      core.set(kPerVl, raw(sizes.per_vl));
      core.set(kShared, raw(sizes.shared));
    });
  }

  void restart() override { operate(CreditOp::kRestart, Vl{0}, 0); }

  Blocks credits(Vl vl) override {
    const std::uint64_t credits = raw(state(vl).credits);
    if (credits > wire::flow_control::kMaxCredits) [[unlikely]] {
      core_.breach(
          fmt::format("credits_o is {}, above {}", credits, wire::flow_control::kMaxCredits));
      return Blocks{0};
    }
    return static_cast<Blocks>(credits);
  }

  void sent(Vl vl, Blocks size) override {
    if (!operate(CreditOp::kSend, vl, raw(size)).accepted) [[unlikely]] {
      core_.breach(fmt::format("a send of {} blocks on VL {} was refused", raw(size), raw(vl)));
    }
  }

  void limit_heard(Vl vl, std::uint16_t fccl) override { operate(CreditOp::kLimit, vl, fccl); }

  Reception received(Vl vl, Blocks size) override {
    return operate(CreditOp::kReceive, vl, raw(size));
  }

  bool released(Vl vl, Blocks size) override {
    return operate(CreditOp::kRelease, vl, raw(size)).update_due;
  }

  bool total_heard(Vl vl, std::uint16_t fctbs) override {
    return operate(CreditOp::kTotal, vl, fctbs).update_due;
  }

  Blocks capacity(Vl vl) override { return state(vl).capacity; }
  wire::FlowControl update(Vl vl) override { return state(vl).update; }

  LaneState state(Vl vl) {
    present(CreditOp::kIdle, vl, 0);
    const LaneState state{static_cast<Blocks>(core_.get(kCredits)),
                          static_cast<Blocks>(core_.get(kCapacity)),
                          {vl, static_cast<std::uint16_t>(core_.get(kFctbs)),
                           static_cast<std::uint16_t>(core_.get(kFccl))}};
    clock_.finish_lookup();
    return state;
  }

  Picoseconds busy_until() const override { return clock_.busy_until(); }

 private:
  void present(CreditOp op, Vl vl, std::uint32_t blocks) {
    clock_.begin();
    core_.set(kOp, raw(op));
    core_.set(kVl, raw(vl));
    core_.set(kBlocks, blocks);
    clock_.wait_until_taken();
  }

  Reception operate(CreditOp op, Vl vl, std::uint32_t blocks) {
    present(op, vl, blocks);
    const Reception outcome{core_.get(kAccepted) != 0, core_.get(kUpdateDue) != 0};
    clock_.finish();
    core_.set(kOp, raw(CreditOp::kIdle));
    return outcome;
  }

  rtl::Core& core_;
  BlockClock clock_;
};

std::string show(Blocks blocks) {
  return fmt::format("{} blocks", raw(blocks));
}
std::string show(bool update_due) {
  return fmt::format("update_due={}", update_due);
}
std::string show(CreditControl::Reception reception) {
  return fmt::format("accepted={} {}", reception.accepted, show(reception.update_due));
}
std::string show(wire::FlowControl update) {
  return fmt::format("fctbs={} fccl={}", update.fctbs, update.fccl);
}
std::string show(const LaneState& state) {
  return fmt::format("credits={} capacity={} {}", raw(state.credits), raw(state.capacity),
                     show(state.update));
}

auto call(const char* name, Vl vl) {
  return [=] { return fmt::format("{}(vl={})", name, raw(vl)); };
}
auto call(const char* name, Vl vl, const char* argument, std::uint32_t value) {
  return [=] { return fmt::format("{}(vl={}, {}={})", name, raw(vl), argument, value); };
}

class Lockstep final : public CreditControl {
 public:
  Lockstep(rtl::Core& core, BufferSizes sizes) : core_(core), model_(sizes), rtl_(core, sizes) {}

  void restart() override {
    model_.restart();
    rtl_.restart();
    for (std::uint8_t vl = 0; vl < kMaxDataVls; ++vl) {
      compare_state(Vl{vl}, call("restart", Vl{vl}));
    }
  }

  Blocks credits(Vl vl) override {
    return compare(model_.credits(vl), rtl_.credits(vl), call("credits", vl));
  }

  void sent(Vl vl, Blocks size) override {
    model_.sent(vl, size);
    rtl_.sent(vl, size);
    compare_state(vl, call("sent", vl, "blocks", raw(size)));
  }

  void limit_heard(Vl vl, std::uint16_t fccl) override {
    model_.limit_heard(vl, fccl);
    rtl_.limit_heard(vl, fccl);
    compare_state(vl, call("limit_heard", vl, "fccl", fccl));
  }

  Reception received(Vl vl, Blocks size) override {
    return compare_change(model_.received(vl, size), rtl_.received(vl, size), vl,
                          call("received", vl, "blocks", raw(size)));
  }

  bool released(Vl vl, Blocks size) override {
    return compare_change(model_.released(vl, size), rtl_.released(vl, size), vl,
                          call("released", vl, "blocks", raw(size)));
  }

  bool total_heard(Vl vl, std::uint16_t fctbs) override {
    return compare_change(model_.total_heard(vl, fctbs), rtl_.total_heard(vl, fctbs), vl,
                          call("total_heard", vl, "fctbs", fctbs));
  }

  Blocks capacity(Vl vl) override {
    return compare(model_.capacity(vl), rtl_.capacity(vl), call("capacity", vl));
  }

  wire::FlowControl update(Vl vl) override {
    return compare(model_.update(vl), rtl_.update(vl), call("update", vl));
  }

  Picoseconds busy_until() const override { return rtl_.busy_until(); }

 private:
  template <class Answer, class Describe>
  Answer compare(const Answer& model, const Answer& rtl, Describe describe) {
    return core_.compare(model, rtl, describe, [](const Answer& answer) { return show(answer); });
  }

  template <class Describe>
  void compare_state(Vl vl, Describe describe) {
    compare(LaneState{model_.credits(vl), model_.capacity(vl), model_.update(vl)}, rtl_.state(vl),
            [&] { return "the state after " + describe(); });
  }

  template <class Answer, class Describe>
  Answer compare_change(const Answer& model, const Answer& rtl, Vl vl, Describe describe) {
    compare(model, rtl, describe);
    compare_state(vl, describe);
    return model;
  }

  rtl::Core& core_;
  CreditControlModel model_;
  Adapter rtl_;
};

}  // namespace

std::unique_ptr<CreditControl> make_credit_control_rtl(rtl::Core& core, BufferSizes sizes) {
  if (core.in_lockstep()) {
    return std::make_unique<Lockstep>(core, sizes);
  }
  return std::make_unique<Adapter>(core, sizes);
}

}  // namespace verbena::blocks
