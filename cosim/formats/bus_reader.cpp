#include "verbena/cosim/formats/bus_reader.hpp"

#include <bit>

namespace verbena::formats {
namespace {

std::uint8_t lanes_of(const Setting& setting) {
  const auto lanes = static_cast<std::uint8_t>(setting.integer(1, 32));
  if (!std::has_single_bit(lanes)) {
    setting.reject("1, 2, 4, 8, 16 or 32");
  }
  return lanes;
}

std::uint16_t tlp_size_of(const Setting& setting) {
  const auto bytes = static_cast<std::uint16_t>(setting.bytes("128", "4096"));
  if (!std::has_single_bit(bytes)) {
    setting.reject("a power of two from 128 to 4096");
  }
  return bytes;
}

}  // namespace

void read_bus(TableReader& keys, pci::BusSettings& bus) {
  keys.read("bus_rate", bus.payload_rate, &Setting::bit_rate, "1Mb/s", "100Tb/s");
  keys.read("bus_latency", bus.latency, &Setting::time, "0", "1ms");
  keys.read("doorbell_carries_request", bus.doorbell_carries_request, &Setting::boolean);
  keys.read("pcie_generation", bus.generation, &Setting::integer, 0,
            pci::BusSettings::kLatestGeneration);
  keys.read("pcie_lanes", bus.lanes, lanes_of);
  keys.read("pcie_overhead", bus.overhead, &Setting::bytes, "0", "256");
  keys.read("pcie_max_payload", bus.max_payload, tlp_size_of);
  keys.read("pcie_max_read_request", bus.max_read_request, tlp_size_of);
  keys.read("pcie_outstanding_reads", bus.outstanding_reads, &Setting::integer, 0, 16'384);
}

}  // namespace verbena::formats
