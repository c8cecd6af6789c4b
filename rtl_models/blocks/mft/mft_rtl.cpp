#include "verbena/rtl_models/blocks/mft/mft_rtl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <variant>
#include <vector>

#include "verbena/rtl_models/blocks/block_clock.hpp"
#include "verbena/rtl_models/blocks/mft/mft_model.hpp"
#include "verbena/rtl_models/blocks/mft/mft_pins.hpp"

namespace verbena::blocks {
namespace {

using wire::multicast_table::kPortsPerPosition;

constexpr const rtl::Contract& kPin = kMftContract;

class MftRtl final : public Mft {
 public:
  MftRtl(rtl::Core& core, unsigned port_count)
      : core_(core), clock_(core, [this] { tick(); }), port_count_(port_count) {
    core.power_on([&core, port_count] { core.set(kPin["port_count_i"], port_count); });
  }

  void write(unsigned index, std::uint16_t ports) override {
    core_.set(kPin["index_i"], index);
    core_.set(kPin["wdata_i"], ports);
    request(kPin["write_i"]);
  }

  std::uint16_t read(unsigned index) override {
    core_.set(kPin["index_i"], index);
    request(kPin["read_i"]);
    std::uint16_t ports = 0;
    if (wait_for(kPin["read_valid_o"])) {
      ports = drop_absent(index % kPositions, core_.get(kPin["rdata_o"]));
    }
    clock_.finish();
    return ports;
  }

  PortMask lookup(Lid mlid, PortNumber input) override {
    core_.set(kPin["mlid_i"], raw(mlid));
    core_.set(kPin["in_port_i"], raw(input));
    request(kPin["lookup_i"]);
    PortMask mask{};
    if (wait_for(kPin["lookup_valid_o"])) {
      const auto words = core_.words(kPin["ports_o"]);
      for (unsigned position = 0; position < kPositions; ++position) {
        mask[position] = drop_absent(position, words[position / 2] >> position % 2 * 16 & 0xFFFF);
      }
      drop_input(mask, raw(input));
    }
    clock_.finish();
    return mask;
  }

  Picoseconds busy_until() const override { return clock_.busy_until(); }

 private:
  void request(rtl::PinId strobe) {
    clock_.begin();
    core_.set(strobe, 1);
    clock_.wait_until_taken();
    refuse_valids_but(strobe);
    clock_.finish();
    core_.set(strobe, 0);
  }

  bool wait_for(rtl::PinId valid) {
    return clock_.wait_until([&] {
      refuse_valids_but(valid);
      return core_.get(valid) != 0;
    });
  }

  void refuse_valids_but(rtl::PinId expected) {
    for (const rtl::PinId valid : {kPin["read_valid_o"], kPin["lookup_valid_o"]}) {
      if (valid.index != expected.index && core_.get(valid) != 0) {
        core_.breach(fmt::format("{} is high, and no such request is under way",
                                 kPin.pins[valid.index].name));
      }
    }
  }

  // The clock edge, for the block and its RAM.
  void tick() {
    const std::size_t address = core_.get(kPin["mem_addr_o"]);
    const bool reading = core_.get(kPin["mem_read_o"]) != 0;
    const std::uint64_t lanes = core_.get(kPin["mem_write_o"]);
    const auto data = static_cast<std::uint16_t>(core_.get(kPin["mem_wdata_o"]));
    core_.tick();
    if (reading) {
      const PortMask row = address < ram_.size() ? ram_[address] : PortMask{};
      const auto words = core_.words(kPin["mem_rdata_i"]);
      for (std::size_t word = 0; word < words.size(); ++word) {
        words[word] = row[2 * word] | std::uint32_t{row[2 * word + 1]} << 16;
      }
    }
    if (lanes != 0 && data != 0 && address >= ram_.size()) {
      ram_.resize(address + 1);
    }
    for (std::uint64_t left = lanes; left != 0 && address < ram_.size(); left &= left - 1) {
      ram_[address][static_cast<unsigned>(std::countr_zero(left))] = data;
    }
  }

  std::uint16_t drop_absent(unsigned position, std::uint64_t ports) {
    const unsigned first = position * kPortsPerPosition;
    const unsigned present =
        first > port_count_ ? 0 : std::min(port_count_ + 1 - first, kPortsPerPosition);
    if (const std::uint64_t absent = ports >> present << present; absent != 0) {
      core_.breach(fmt::format("a mask names port {}, and the last port is {}",
                               first + static_cast<unsigned>(std::countr_zero(absent)),
                               port_count_));
      ports &= ~absent;
    }
    return static_cast<std::uint16_t>(ports);
  }

  void drop_input(PortMask& mask, unsigned input) {
    std::uint16_t& ports = mask[input / kPortsPerPosition];
    const auto bit = static_cast<std::uint16_t>(1U << input % kPortsPerPosition);
    if ((ports & bit) != 0) {
      core_.breach(fmt::format("ports_o names port {}, where the packet came in", input));
      ports ^= bit;
    }
  }

  rtl::Core& core_;
  BlockClock clock_;
  unsigned port_count_;
  std::vector<PortMask> ram_;
};

std::string show_ports(const Mft::PortMask& mask) {
  std::vector<unsigned> ports;
  for (unsigned port = 0; port < mask.size() * kPortsPerPosition; ++port) {
    if ((mask[port / kPortsPerPosition] >> port % kPortsPerPosition & 1) != 0) {
      ports.push_back(port);
    }
  }
  return fmt::format("ports [{}]", fmt::join(ports, " "));
}

class MftLockstep final : public Mft {
 public:
  MftLockstep(rtl::Core& core, unsigned port_count)
      : core_(core), model_(port_count), rtl_(core, port_count) {}

  void write(unsigned index, std::uint16_t ports) override {
    model_.write(index, ports);
    rtl_.write(index, ports);
    // There is no answer, but a breach should name the call that it came in.
    core_.compare(
        std::monostate{}, std::monostate{},
        [&] { return fmt::format("write(index={:#x}, ports={:#06x})", index, ports); },
        [](std::monostate) { return "nothing"; });
  }

  std::uint16_t read(unsigned index) override {
    return core_.compare(
        model_.read(index), rtl_.read(index),
        [&] { return fmt::format("read(index={:#x})", index); },
        [](std::uint16_t ports) { return fmt::format("{:#06x}", ports); });
  }

  PortMask lookup(Lid mlid, PortNumber input) override {
    return core_.compare(
        model_.lookup(mlid, input), rtl_.lookup(mlid, input),
        [&] { return fmt::format("lookup(mlid={:#x}, input={})", raw(mlid), raw(input)); },
        show_ports);
  }

  Picoseconds busy_until() const override { return rtl_.busy_until(); }

 private:
  rtl::Core& core_;
  MftModel model_;
  MftRtl rtl_;
};

}  // namespace

std::unique_ptr<Mft> make_mft_rtl(rtl::Core& core, unsigned port_count) {
  if (core.in_lockstep()) {
    return std::make_unique<MftLockstep>(core, port_count);
  }
  return std::make_unique<MftRtl>(core, port_count);
}

}  // namespace verbena::blocks
