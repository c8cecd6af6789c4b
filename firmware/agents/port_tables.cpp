// The attributes that are tables of one port: P_Keys, SL2VL and VL arbitration.

#include "verbena/firmware/agents/subnet_agent.hpp"
#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {
namespace {

using wire::MadStatus;
using namespace regs::port;

constexpr unsigned kSlsPerWord = 8;

std::uint32_t sl2vl_word(wire::ConstBytes data, unsigned half) {
  std::uint32_t word = 0;
  for (unsigned i = 0; i < kSlsPerWord; ++i) {
    word |= std::uint32_t{raw(wire::sl2vl_table::kVls[half * kSlsPerWord + i].get(data))} << i * 4;
  }
  return word;
}

void write_sl2vl(hal::Hal& hal, PortNumber output, std::optional<PortNumber> input,
                 wire::ConstBytes data) {
  for (unsigned half = 0; half < 2; ++half) {
    if (input) {
      hal.write(Sl2Vl{sl2vl_word(data, half)}, output, raw(*input) * 2 + half);
    } else {
      hal.write(Sl2VlAll{sl2vl_word(data, half)}, output, half);
    }
  }
}

}  // namespace

MadStatus SubnetAgent::pkey_table(const SmpRequest& request) {
  using namespace wire::pkey_table;
  const unsigned number =
      ports_.is_switch() ? modifier::kPort.get(request.mad) : raw(request.arrival_port);
  const auto port = static_cast<PortNumber>(number);
  const unsigned first = modifier::kBlock.get(request.mad) * kBlockEntries;
  if (!ports_.exists(number) ||
      first >= (ports_.is_end_port(port) ? kEndPortPKeys : kSwitchPortPKeys)) {
    return MadStatus::kInvalidValue;
  }
  for (unsigned i = 0; i < kBlockEntries; ++i) {
    if (request.is_set()) {
      hal_.write(Pkey{kKeys[i].get(request.data())}, port, first + i);
    } else {
      kKeys[i].set(request.data(), hal_.read<Pkey>(port, first + i).key);
    }
  }
  if (request.is_set()) {
    ports_.note_change(port);
  }
  return MadStatus::kOk;
}

MadStatus SubnetAgent::sl2vl_table(const SmpRequest& request) {
  using namespace wire::sl2vl_table;
  const bool is_switch = ports_.is_switch();
  const bool all_inputs = !is_switch || modifier::kAllInputs.get(request.mad);
  const bool all_outputs = is_switch && modifier::kAllOutputs.get(request.mad);
  const PortNumber input = all_inputs ? PortNumber{} : modifier::kInput.get(request.mad);
  PortNumber output = is_switch ? modifier::kOutput.get(request.mad) : request.arrival_port;
  if (all_outputs) {
    output = static_cast<PortNumber>(ports_.chip().ports);
  }
  if (raw(input) > ports_.chip().ports || !ports_.exists(raw(output))) {
    return MadStatus::kInvalidValue;
  }

  if (request.is_set()) {
    for (unsigned number = all_outputs ? 0 : raw(output); number <= raw(output); ++number) {
      const auto port = static_cast<PortNumber>(number);
      write_sl2vl(hal_, port, all_inputs ? std::nullopt : std::optional(input), request.data());
      ports_.settings(port).sl2vl_set = true;
    }
  }
  const wire::Bytes data = request.answer();
  for (unsigned half = 0; half < 2; ++half) {
    const std::uint32_t word = hal_.read<Sl2Vl>(output, raw(input) * 2 + half).value;
    for (unsigned i = 0; i < kSlsPerWord; ++i) {
      kVls[half * kSlsPerWord + i].set(data, static_cast<Vl>(word >> i * 4 & 0xF));
    }
  }
  return MadStatus::kOk;
}

MadStatus SubnetAgent::vl_arbitration(const SmpRequest& request) {
  using namespace wire::vl_arbitration;
  const PortNumber port =
      ports_.is_switch() ? modifier::kPort.get(request.mad) : request.arrival_port;
  const Block block = modifier::kBlock.get(request.mad);
  if (!ports_.exists(raw(port)) || block < Block::kLow || block > Block::kHighUpper) {
    return MadStatus::kInvalidValue;
  }
  // The four blocks lie in the register array in the order of their numbers.
  const unsigned first = (raw(block) - 1U) * kBlockEntries;
  const bool upper = block == Block::kLowUpper || block == Block::kHighUpper;
  const unsigned entries = upper ? kArbitrationEntries - kBlockEntries : kBlockEntries;
  for (unsigned i = 0; request.is_set() && i < entries; ++i) {
    hal_.write(Arbitration{weight(i).get(request.data()), vl(i).get(request.data())}, port,
               first + i);
  }
  const wire::Bytes data = request.answer();
  for (unsigned i = 0; i < entries; ++i) {
    const auto entry = hal_.read<Arbitration>(port, first + i);
    vl(i).set(data, entry.vl);
    weight(i).set(data, entry.weight);
  }
  return MadStatus::kOk;
}

}  // namespace verbena::firmware
