#include "verbena/rtl_models/pcie/host_bus.hpp"

#include <bit>

namespace verbena::pcie {
namespace {

// The NIC's buffer lets it read this far ahead of the wire, which evens out packets of mixed sizes.
constexpr Picoseconds kReadAhead = nanoseconds(500);

std::uint32_t pieces(std::uint32_t bytes, std::uint32_t power_of_two) {
  return (bytes + power_of_two - 1) >> std::countr_zero(power_of_two);
}

}  // namespace

HostBus::HostBus(const sim::Calendar& calendar, const pci::BusSettings& settings)
    : is_limited_(settings.payload_rate || settings.generation != 0 ||
                  settings.outstanding_reads != 0),
      calendar_(calendar),
      settings_(settings) {
  if (settings.generation != 0) {
    picoseconds_a_byte_ = 8e3 / (pci::BusSettings::lane_gbps(settings.generation) * settings.lanes);
  }
  if (settings.outstanding_reads != 0) {
    const Picoseconds held = round_trip() + time_on_link(settings.max_read_request);
    tag_time_ = {held.count / settings.outstanding_reads};
  }
}

Picoseconds HostBus::time_on_link(std::uint32_t bytes) const {
  const std::uint32_t headers = pieces(bytes, settings_.max_payload) * settings_.overhead;
  return {static_cast<std::int64_t>((bytes + headers) * picoseconds_a_byte_)};
}

Picoseconds HostBus::time_for(Transfer transfer) const {
  const Picoseconds on_link = time_on_link(transfer.payload) + time_on_link(transfer.control);
  return settings_.payload_rate
             ? std::max(on_link, settings_.payload_rate->time_for(transfer.payload))
             : on_link;
}

std::uint32_t HostBus::read_requests(std::uint32_t bytes) const {
  return pieces(bytes, settings_.max_read_request);
}

Picoseconds HostBus::limit_read(Picoseconds earliest, Transfer transfer) {
  const Picoseconds length = time_for(transfer);
  const std::uint32_t requests = read_requests(transfer.payload) + read_requests(transfer.control);
  // Each request is a TLP without data, in the other direction.
  up_free_at_ += {static_cast<std::int64_t>(requests * settings_.overhead * picoseconds_a_byte_)};
  if (transfer.payload == 0) {
    down_free_at_ += length;
    tags_free_at_ += tag_time_ * requests;
    return earliest + length;
  }
  const Picoseconds start =
      std::max({down_free_at_, earliest, calendar_.now() - length - kReadAhead});
  // The tags are a token bucket: all may be used at once, and each comes back after its round trip.
  tags_free_at_ = std::max(tags_free_at_, start) + tag_time_ * requests;
  const Picoseconds last_tag_at = tags_free_at_ - tag_time_ * settings_.outstanding_reads;
  return down_free_at_ = std::max(start + length, tag_time_ > Picoseconds{} ? last_tag_at : start);
}

Picoseconds HostBus::limit_write(Picoseconds time, Transfer transfer) {
  const Picoseconds length = time_for(transfer);
  if (transfer.payload == 0) {
    up_free_at_ += length;
    return time + length;
  }
  return up_free_at_ = std::max(up_free_at_, time) + length;
}

}  // namespace verbena::pcie
