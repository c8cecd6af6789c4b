#include "verbena/rtl_models/peripheral/rtl_peripheral.hpp"

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/sim/serialize.hpp"

namespace verbena::chip {
namespace {

constexpr rtl::Contract kPin{.pins = kPeripheralPins};

}  // namespace

RtlPeripheral::RtlPeripheral(sim::Calendar& calendar, rtl::Core& core, regs::Window window,
                             Check allows, std::function<void()> interrupt_changed)
    : calendar_(calendar),
      core_(core),
      window_(window),
      allows_(std::move(allows)),
      interrupt_changed_(std::move(interrupt_changed)),
      bus_(core, [this](const std::function<void()>& sample) { run_cycle(sample); }),
      debug_bus_(core, [&core](const std::function<void()>& sample) {
        core.set(kPin["event_valid_i"], 0);
        core.settle();
        sample();
        core.tick();
      }) {
  reset();
}

void RtlPeripheral::reset() {
  events_.clear();
  core_.power_on([this] { core_.set(kPin["pprot_i"], 1); });  // all accesses are privileged
  start_clock();
}

std::optional<Picoseconds> RtlPeripheral::access(bool write, std::uint32_t address,
                                                 wire::Bytes data, Picoseconds time) {
  if (!window_.holds(address) || !allows_(write, address, data)) {
    return std::nullopt;
  }
  while (time_ < time && is_changing_) {
    run_idle_cycle();
  }
  time_ = std::max(time_, sim::edge_before(time));
  const std::uint32_t offset = window_.offset(address);
  const rtl::ApbMaster::Outcome outcome =
      write ? bus_.write(offset, data) : bus_.read(offset, data);
  start_clock();
  return outcome.is_answered ? std::optional(sim::kCycle * outcome.wait_states) : std::nullopt;
}

// A core would take more than a word for a burst, whose wait states it could not count.
bool RtlPeripheral::peek(std::uint32_t address, wire::Bytes data) {
  bool is_answered = false;
  if (window_.holds(address) && data.size() <= 4 && allows_(false, address, data)) {
    core_.try_out(
        [&] { is_answered = debug_bus_.read(window_.offset(address), data).is_answered; });
  }
  return is_answered;
}

void RtlPeripheral::watch(const PortEvent& event) {
  if (!core_.has(kPin["event_valid_i"])) {
    return;
  }
  Event& queued = events_.emplace_back(Event{event.kind, event.port, event.reason});
  if (event.packet != nullptr) {
    const std::vector<std::uint8_t> bytes = sim::serialize(*event.packet);
    std::copy_n(bytes.begin(), queued.lrh.size(), queued.lrh.begin());
    std::copy_n(&bytes[wire::lrh::kBytes + (event.packet->global ? wire::grh::kBytes : 0)],
                queued.bth.size(), queued.bth.begin());
  }
  start_clock();
}

void RtlPeripheral::start_clock() {
  is_changing_ = true;
  time_ = std::max(time_, calendar_.now());
  if (!std::exchange(is_clock_running_, true)) {
    calendar_.at<&RtlPeripheral::clock_edge>(time_, this);
  }
}

void RtlPeripheral::clock_edge() {
  if (time_ <= calendar_.now() && is_changing_) {
    run_idle_cycle();
  }
  is_clock_running_ = is_changing_;
  if (is_clock_running_) {
    calendar_.at<&RtlPeripheral::clock_edge>(time_, this);
  }
}

// One without an access.
void RtlPeripheral::run_idle_cycle() {
  const bool has_event = !events_.empty();
  is_changing_ = core_.is_changed_by([this] { run_cycle([] {}); }) || has_event;
}

void RtlPeripheral::run_cycle(const std::function<void()>& sample) {
  core_.set(kPin["event_valid_i"], events_.empty() ? 0 : 1);
  if (!events_.empty()) {
    present(events_.front());
    events_.pop_front();
  }
  core_.settle();
  sample();
  core_.tick();
  time_ += sim::kCycle;
  if (const bool is_high = core_.get(kPin["irq_o"]) != 0;
      std::exchange(is_interrupting_, is_high) != is_high) {
    interrupt_changed_();
  }
}

// A header's first byte is the pin's most significant one, as the specification draws it.
void RtlPeripheral::present(const Event& event) {
  core_.set(kPin["event_kind_i"], raw(event.kind));
  core_.set(kPin["event_port_i"], raw(event.port));
  core_.set(kPin["event_reason_i"], raw(event.reason));
  std::ranges::reverse_copy(event.lrh, core_.bytes(kPin["event_lrh_i"]).begin());
  std::ranges::reverse_copy(event.bth, core_.bytes(kPin["event_bth_i"]).begin());
}

}  // namespace verbena::chip
