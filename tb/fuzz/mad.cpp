#include "bench.hpp"

namespace verbena::fuzz {

// Each piece is a byte that chooses a LID and a pause, and a MAD. It leaves the second host for
// the agents in firmware, the drivers, the manager and its SA.
void mad(std::string_view input) {
  constexpr unsigned kLids = 4;
  auto& subnet = bench_for<Subnet>(50);  // few, as a MAD may take a link down
  for (std::string_view piece : pieces_of(input)) {
    const std::uint8_t choice = take_byte(piece);
    wire::Mad message{};
    piece.copy(reinterpret_cast<char*>(message.data()), message.size());
    const bool is_smp = wire::is_subnet_management(wire::mad::kClass.get(message));
    subnet.session.hosts()
        .driver(subnet.host(1))
        .device.post_mad(Subnet::kPort, message,
                         {choice % kLids == 0 ? kPermissiveLid : static_cast<Lid>(choice % kLids),
                          is_smp ? kSubnetManagementQp : kGeneralServicesQp});
    subnet.run(microseconds(30) + pause_of(choice / kLids));
  }
}

}  // namespace verbena::fuzz
