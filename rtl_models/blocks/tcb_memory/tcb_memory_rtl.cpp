#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_rtl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <variant>

#include "verbena/rtl_models/blocks/block_clock.hpp"
#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_model.hpp"
#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_pins.hpp"

namespace verbena::blocks {
namespace {

constexpr const rtl::Contract& kPin = kTcbMemoryContract;

// Writes and updates are posted: they stay in the pipeline until later calls push them through.
class TcbMemoryRtl final : public TcbMemory {
 public:
  explicit TcbMemoryRtl(rtl::Core& core) : core_(core), clock_(core, [this] { tick(); }) {
    core.power_on();
  }

  Entry read(Tid tid) override {
    request(kPin["read_i"], tid);
    Entry entry{};
    // The contract's second cycle of a read is free.
    if (clock_.wait_until([this] { return core_.get(kPin["read_valid_o"]) != 0; }, 1)) {
      std::ranges::copy(core_.words(kPin["entry_o"]), entry.begin());
    }
    clock_.finish();
    return entry;
  }

  void write(Tid tid, const Entry& entry) override {
    std::ranges::copy(entry, core_.words(kPin["entry_i"]).begin());
    request(kPin["write_i"], tid);
  }

  void update(Tid tid, unsigned word, std::uint64_t mask, std::uint64_t value) override {
    core_.set(kPin["word_i"], word);
    core_.set(kPin["mask_i"], mask);
    core_.set(kPin["value_i"], value);
    request(kPin["update_i"], tid);
  }

  Picoseconds busy_until() const override { return clock_.busy_until(); }

 private:
  void request(rtl::PinId strobe, Tid tid) {
    clock_.begin();
    core_.set(kPin["tid_i"], raw(tid));
    core_.set(strobe, 1);
    clock_.wait_until_taken();
    if (core_.get(kPin["read_valid_o"]) != 0) {
      core_.breach("read_valid_o is high, and no read is under way");
    }
    clock_.finish();
    core_.set(strobe, 0);
  }

  // The clock edge, for the block and its RAM. A read misses the write at the same edge.
  void tick() {
    const bool reading = core_.get(kPin["mem_read_o"]) != 0;
    Entry fetched{};
    if (reading) {
      if (const auto found = ram_.find(core_.get(kPin["mem_raddr_o"])); found != ram_.end()) {
        fetched = found->second;
      }
    }
    if (core_.get(kPin["mem_write_o"]) != 0) {
      std::ranges::copy(core_.words(kPin["mem_wdata_o"]),
                        ram_[core_.get(kPin["mem_waddr_o"])].begin());
    }
    core_.tick();
    if (reading) {
      std::ranges::copy(fetched, core_.words(kPin["mem_rdata_i"]).begin());
    }
  }

  rtl::Core& core_;
  BlockClock clock_;
  std::unordered_map<std::uint64_t, Entry> ram_;
};

std::string show_entry(const TcbMemory::Entry& entry) {
  return fmt::format("words [{:08x}]", fmt::join(entry, " "));
}

class TcbMemoryLockstep final : public TcbMemory {
 public:
  explicit TcbMemoryLockstep(rtl::Core& core) : core_(core), rtl_(core) {}

  Entry read(Tid tid) override {
    return core_.compare(
        model_.read(tid), rtl_.read(tid), [&] { return fmt::format("read(tid={})", raw(tid)); },
        show_entry);
  }

  void write(Tid tid, const Entry& entry) override {
    model_.write(tid, entry);
    rtl_.write(tid, entry);
    report_breach([&] { return fmt::format("write(tid={}, {})", raw(tid), show_entry(entry)); });
  }

  void update(Tid tid, unsigned word, std::uint64_t mask, std::uint64_t value) override {
    model_.update(tid, word, mask, value);
    rtl_.update(tid, word, mask, value);
    report_breach([&] {
      return fmt::format("update(tid={}, word={}, mask={:#x}, value={:#x})", raw(tid), word, mask,
                         value);
    });
  }

  Picoseconds busy_until() const override { return rtl_.busy_until(); }

 private:
  // A posted call has no answer, but a breach should name the call that it came in.
  template <class Describe>
  void report_breach(Describe describe) {
    core_.compare(std::monostate{}, std::monostate{}, describe,
                  [](std::monostate) { return "nothing"; });
  }

  rtl::Core& core_;
  TcbMemoryModel model_;
  TcbMemoryRtl rtl_;
};

}  // namespace

std::unique_ptr<TcbMemory> make_tcb_memory_rtl(rtl::Core& core) {
  if (core.in_lockstep()) {
    return std::make_unique<TcbMemoryLockstep>(core);
  }
  return std::make_unique<TcbMemoryRtl>(core);
}

}  // namespace verbena::blocks
