#pragma once

#include <optional>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/cosim/replay/recording_format.hpp"
#include "verbena/host/bridge/message.hpp"

namespace verbena::driver {
struct Driver;
}

// Recording entries for the fabric's outputs to programs, and how a replay compares them.
namespace verbena::recording {

// These leave the entry's time unset. A message that only mirrors sysfs gets no entry.
std::optional<Entry> sent(Client client, const bridge::Message& message);
Entry dma_read(Client client, std::uint64_t address, std::size_t size);
Entry dma_write(Client client, std::uint64_t address, wire::ConstBytes data);
Entry sysfs_seen(Client client, const driver::Driver& device);
Entry frame_out(wire::ConstBytes frame);

// The data of a DMA entry, which follows its address range.
std::string_view dma_data(const Entry& entry);

// Whether both are the same output, such as the response to one MAD, even if their contents differ.
bool correspond(const Entry& recorded, const Entry& happened);
// Whether their contents match, ignoring times and what the program alone decides.
bool agree(const Entry& recorded, const Entry& happened);

// Describes an output for the user. `host` is where the program runs, if that is known.
std::string describe(const Entry& output, const formats::Topology& topology,
                     std::optional<formats::NodeIndex> host);
// Says where two entries that do not agree first differ. Empty if they are too unlike to compare.
std::string first_difference(const Entry& recorded, const Entry& happened);

}  // namespace verbena::recording
