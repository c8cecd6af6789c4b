#include "verbena/cosim/formats/torus_generator.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

std::vector<unsigned> ring_sizes(const GeneratorParameters& parameters) {
  const auto dims = parameters.find("dims");
  if (!dims) {
    parameters.fail("the generator needs dims=SIZES, such as dims=4x4x4");
  }
  std::vector<unsigned> sizes;
  std::uint64_t switches = 1;
  for (const std::string_view piece : text::split(*dims, 'x')) {
    const auto size = text::parse_decimal(piece);
    if (!size || *size < 2) {
      parameters.fail("dims must be sizes of 2 or more, such as 4x4x4, not " + text::quote(*dims));
    }
    if (*size > TopologyBuilder::kMaxEndPorts / switches) {
      parameters.fail(fmt::format("a torus of {} has more switches than the {} LIDs of a subnet",
                                  text::quote(*dims), TopologyBuilder::kMaxEndPorts));
    }
    switches *= *size;
    sizes.push_back(static_cast<unsigned>(*size));
  }
  return sizes;
}

}  // namespace

void generate_torus(const GeneratorParameters& parameters, TopologyBuilder& builder) {
  const std::vector<unsigned> sizes = ring_sizes(parameters);
  const unsigned hosts = parameters.get("hosts", 1, kMaxPorts, 1);
  const unsigned count = std::accumulate(sizes.begin(), sizes.end(), 1U, std::multiplies());
  const unsigned ports = hosts + 2 * static_cast<unsigned>(sizes.size());
  parameters.require_ports(ports);
  parameters.require_lids(count, count * hosts);

  const Tier tier = add_tier(builder, "sw", count, ports);
  add_hosts(builder, tier, hosts);
  unsigned stride = 1;
  unsigned port = hosts + 1;
  for (const unsigned size : sizes) {
    for (unsigned from = 0; from < count; ++from) {
      const bool wraps = from / stride % size == size - 1;
      add_cable(builder, tier.switches[from], port, tier,
                wraps ? from - (size - 1) * stride : from + stride, port + 1);
    }
    stride *= size;
    port += 2;
  }
}

}  // namespace verbena::formats
