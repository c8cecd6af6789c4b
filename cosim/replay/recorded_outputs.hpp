#pragma once

#include <optional>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/cosim/replay/recording_format.hpp"
#include "verbena/host/bridge/message.hpp"

namespace verbena::driver {
class DeviceState;
}

// The entries for what a fabric does to its programs, and how a replay compares them.
namespace verbena::recording {

// Each lacks its time. A message that only mirrors sysfs has no entry.
std::optional<Entry> sent(Client client, const bridge::Message& message);
Entry dma_read(Client client, std::uint64_t address, std::size_t size);
Entry dma_write(Client client, std::uint64_t address, wire::ConstBytes data);
Entry sysfs_seen(Client client, const driver::DeviceState& device);
Entry frame_out(wire::ConstBytes frame);

// What follows a DMA's range.
std::string_view dma_data(const Entry& entry);

// Whether they stand for one thing, such as the answer to one MAD, whatever that says.
bool correspond(const Entry& recorded, const Entry& happened);
// Apart from their times, and from what only the program decides.
bool agree(const Entry& recorded, const Entry& happened);

// In words. `host` is where the program runs, if that is known.
std::string describe(const Entry& output, const formats::Topology& topology,
                     std::optional<formats::NodeIndex> host);
// Of two that do not agree. Empty if they are too unlike for that to help.
std::string first_difference(const Entry& recorded, const Entry& happened);

}  // namespace verbena::recording
