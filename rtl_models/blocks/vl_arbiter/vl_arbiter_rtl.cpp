#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_rtl.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "verbena/rtl_models/blocks/block_clock.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_pins.hpp"

namespace verbena::blocks {
namespace {

using regs::port::Arbitration;
using regs::port::HighLimit;
using regs::port::Sl2Vl;
using regs::port::Sl2VlAll;

constexpr rtl::PinId kRead = kVlArbiterContract["read_i"];
constexpr rtl::PinId kWrite = kVlArbiterContract["write_i"];
constexpr rtl::PinId kAddress = kVlArbiterContract["addr_i"];
constexpr rtl::PinId kWriteData = kVlArbiterContract["wdata_i"];
constexpr rtl::PinId kReadData = kVlArbiterContract["rdata_o"];
constexpr rtl::PinId kMap = kVlArbiterContract["map_i"];
constexpr rtl::PinId kInput = kVlArbiterContract["input_i"];
constexpr rtl::PinId kSl = kVlArbiterContract["sl_i"];
constexpr rtl::PinId kVl = kVlArbiterContract["vl_o"];
constexpr rtl::PinId kReady = kVlArbiterContract["ready_i"];
constexpr rtl::PinId kGrant = kVlArbiterContract["grant_o"];
constexpr rtl::PinId kCharge = kVlArbiterContract["charge_i"];
constexpr rtl::PinId kWords = kVlArbiterContract["words_i"];
constexpr rtl::PinId kRamRead = kVlArbiterContract["ram_read_o"];
constexpr rtl::PinId kRamWrite = kVlArbiterContract["ram_write_o"];
constexpr rtl::PinId kRamAddress = kVlArbiterContract["ram_addr_o"];
constexpr rtl::PinId kRamWriteData = kVlArbiterContract["ram_wdata_o"];
constexpr rtl::PinId kRamReadData = kVlArbiterContract["ram_rdata_i"];

template <class Register>
constexpr std::uint32_t offset_of(unsigned index = 0) {
  return Register::kPlace.offset + index * unsigned{sizeof(typename Register::Word)};
}

class VlArbiterRtl final : public VlArbiter {
 public:
  explicit VlArbiterRtl(rtl::Core& core)
      : core_(core), clock_(core, [this] { clock_block_and_ram(); }) {}

  void write_sl2vl(unsigned index, std::uint32_t vls) override {
    write(offset_of<Sl2Vl>(index), vls);
  }
  void write_sl2vl_for_all_inputs(unsigned half, std::uint32_t vls) override {
    write(offset_of<Sl2VlAll>(half), vls);
  }
  std::uint32_t read_sl2vl(unsigned index) override { return read(offset_of<Sl2Vl>(index)); }
  void write_entry(unsigned index, Arbitration entry) override {
    write(offset_of<Arbitration>(index), entry.encode());
    entries_.at(index) = entry;
    served_ = 0;
    for (const Arbitration each : entries_) {
      served_ |= each.weight > 0 ? mask_of(each.vl) : VlMask{};
    }
  }
  Arbitration read_entry(unsigned index) override {
    return Arbitration::decode(read(offset_of<Arbitration>(index)));
  }
  void write_high_limit(std::uint8_t limit) override {
    write(offset_of<HighLimit>(), HighLimit{limit}.encode());
  }
  std::uint8_t read_high_limit() override {
    return HighLimit::decode(read(offset_of<HighLimit>())).limit;
  }

  Vl map(PortNumber input, Sl sl) override {
    core_.set(kInput, raw(input));
    core_.set(kSl, raw(sl));
    return static_cast<Vl>(look_up(kMap, kVl));
  }

  void plan_grant(Picoseconds ready_at, Picoseconds needed_at) override {
    const Picoseconds edge = nanoseconds(needed_at.count / nanoseconds(1).count);
    ask_at_ = std::max(ready_at, edge - nanoseconds(last_grant_waits_));
  }

  // A grant and its charge are one cycle, so ready_i stays up until charge() ends it.
  std::optional<Vl> grant(VlMask ready) override {
    clock_.begin(std::exchange(ask_at_, std::nullopt).value_or(core_.now()));
    core_.set(kReady, ready);
    clock_.wait_until([&] { return core_.get(kGrant) != 0 || (ready & served_) == 0; });
    last_grant_waits_ = clock_.waits();
    const auto granted = static_cast<VlMask>(core_.get(kGrant));
    if (std::has_single_bit(granted) && (granted & ready) != 0) {
      return static_cast<Vl>(std::countr_zero(granted));
    }
    if (granted != 0) {
      core_.breach(fmt::format("grant_o={:#x} is not one VL of ready_i={:#x}", granted, ready));
    }
    core_.set(kReady, 0);
    return std::nullopt;
  }

  void charge(std::uint32_t words) override {
    core_.set(kCharge, 1);
    core_.set(kWords, words);
    core_.settle();
    clock_.finish();
    core_.set(kCharge, 0);
    core_.set(kReady, 0);
  }

  Picoseconds busy_until() const override { return clock_.busy_until(); }

 private:
  void write(std::uint32_t offset, std::uint32_t word) {
    clock_.begin();
    core_.set(kWrite, 1);
    core_.set(kAddress, offset);
    core_.set(kWriteData, word);
    clock_.wait_until_taken();
    clock_.finish();
    core_.set(kWrite, 0);
  }

  void clock_block_and_ram() {
    if (core_.get(kRamWrite) != 0) {
      addressed_word() = static_cast<std::uint32_t>(core_.get(kRamWriteData));
    } else if (core_.get(kRamRead) != 0) {
      answer_ram_read();
    }
    core_.tick();
  }

  void answer_ram_read() {
    core_.set(kRamReadData, addressed_word());
    core_.settle();
  }

  std::uint32_t read(std::uint32_t offset) {
    core_.set(kAddress, offset);
    return look_up(kRead, kReadData);
  }

  // A cycle that changes nothing, and so needs no clock edge.
  std::uint32_t look_up(rtl::PinId strobe, rtl::PinId answer) {
    clock_.begin_lookup();
    core_.set(strobe, 1);
    clock_.wait_until_taken();
    if (core_.get(kRamRead) != 0) {
      answer_ram_read();
    }
    const auto word = static_cast<std::uint32_t>(core_.get(answer));
    clock_.finish_lookup();
    core_.set(strobe, 0);
    return word;
  }

  std::uint32_t& addressed_word() {
    const std::size_t address = core_.get(kRamAddress);
    if (address >= ram_.size()) {
      ram_.resize(address + 1);
    }
    return ram_[address];
  }

  rtl::Core& core_;
  BlockClock clock_;
  std::vector<std::uint32_t> ram_;
  std::array<Arbitration, Arbitration::kCount> entries_{};
  VlMask served_ = 0;  // the VLs that have weight, and so are sure of a grant
  std::optional<Picoseconds> ask_at_;
  unsigned last_grant_waits_ = 0;
};

std::string show_word(std::uint32_t word) {
  return fmt::format("{:#010x}", word);
}

std::string show_entry(std::uint32_t word) {
  const auto entry = Arbitration::decode(word);
  return fmt::format("VL {} with weight {}", raw(entry.vl), entry.weight);
}

std::string show_vl(std::optional<Vl> vl) {
  return vl ? fmt::format("VL {}", raw(*vl)) : "no VL";
}

// Reads back after each write, so that a lost write is reported where it happens.
class VlArbiterLockstep final : public VlArbiter {
 public:
  explicit VlArbiterLockstep(rtl::Core& core) : core_(core), rtl_(core) {}

  void write_sl2vl(unsigned index, std::uint32_t vls) override {
    model_.write_sl2vl(index, vls);
    rtl_.write_sl2vl(index, vls);
    compare_sl2vl(index,
                  [&] { return fmt::format("write_sl2vl(index={}, vls={:#010x})", index, vls); });
  }

  void write_sl2vl_for_all_inputs(unsigned half, std::uint32_t vls) override {
    model_.write_sl2vl_for_all_inputs(half, vls);
    rtl_.write_sl2vl_for_all_inputs(half, vls);
    compare_sl2vl(half, [&] {
      return fmt::format("write_sl2vl_for_all_inputs(half={}, vls={:#010x})", half, vls);
    });
  }

  std::uint32_t read_sl2vl(unsigned index) override {
    return compare_sl2vl(index, [&] { return fmt::format("read_sl2vl(index={})", index); });
  }

  void write_entry(unsigned index, Arbitration entry) override {
    model_.write_entry(index, entry);
    rtl_.write_entry(index, entry);
    compare_entry(index, [&] {
      return fmt::format("write_entry(index={}, vl={}, weight={})", index, raw(entry.vl),
                         entry.weight);
    });
  }

  Arbitration read_entry(unsigned index) override {
    return compare_entry(index, [&] { return fmt::format("read_entry(index={})", index); });
  }

  void write_high_limit(std::uint8_t limit) override {
    model_.write_high_limit(limit);
    rtl_.write_high_limit(limit);
    compare_high_limit([&] { return fmt::format("write_high_limit(limit={})", limit); });
  }

  std::uint8_t read_high_limit() override {
    return compare_high_limit([] { return std::string("read_high_limit()"); });
  }

  Vl map(PortNumber input, Sl sl) override {
    return core_.compare(
        model_.map(input, sl), rtl_.map(input, sl),
        [&] { return fmt::format("map(input={}, sl={})", raw(input), raw(sl)); }, show_vl);
  }

  std::optional<Vl> grant(VlMask ready) override {
    return core_.compare(
        model_.grant(ready), rtl_.grant(ready),
        [&] { return fmt::format("grant(ready={:#x})", ready); }, show_vl);
  }

  void charge(std::uint32_t words) override {
    model_.charge(words);
    rtl_.charge(words);
  }

  void plan_grant(Picoseconds ready_at, Picoseconds needed_at) override {
    rtl_.plan_grant(ready_at, needed_at);
  }

  Picoseconds busy_until() const override { return rtl_.busy_until(); }

 private:
  std::uint32_t compare_sl2vl(unsigned index, auto describe) {
    return core_.compare(model_.read_sl2vl(index), rtl_.read_sl2vl(index), describe, show_word);
  }

  Arbitration compare_entry(unsigned index, auto describe) {
    return Arbitration::decode(core_.compare(
        model_.read_entry(index).encode(), rtl_.read_entry(index).encode(), describe, show_entry));
  }

  std::uint8_t compare_high_limit(auto describe) {
    return core_.compare(model_.read_high_limit(), rtl_.read_high_limit(), describe,
                         [](unsigned limit) { return std::to_string(limit); });
  }

  rtl::Core& core_;
  VlArbiterModel model_;
  VlArbiterRtl rtl_;
};

}  // namespace

std::unique_ptr<VlArbiter> make_vl_arbiter_rtl(rtl::Core& core) {
  core.power_on();
  if (core.in_lockstep()) {
    return std::make_unique<VlArbiterLockstep>(core);
  }
  return std::make_unique<VlArbiterRtl>(core);
}

}  // namespace verbena::blocks
