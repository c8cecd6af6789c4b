#include "verbena/cosim/analysis/port_tables.hpp"

#include "verbena/firmware/regs/port.hpp"

namespace verbena::platform {

sm::PortQos read_arbitration(const Platform& platform, PortRef port) {
  using regs::port::Arbitration;
  sm::PortQos tables{.high_limit = platform.peek<regs::port::HighLimit>(port).limit};
  for (unsigned index = 0; index < Arbitration::kCount; ++index) {
    const auto entry = platform.peek<Arbitration>(port, index);
    (index < Arbitration::kCount / 2 ? tables.low : tables.high)
        .push_back({entry.vl, entry.weight});
  }
  return tables;
}

Vl read_sl2vl(const Platform& platform, PortNumber input, PortRef output, Sl sl) {
  const unsigned word = raw(input) * 2U + raw(sl) / 8U;
  const std::uint32_t vls = platform.peek<regs::port::Sl2Vl>(output, word).value;
  return static_cast<Vl>(vls >> raw(sl) % 8 * 4 & 0xF);
}

}  // namespace verbena::platform
