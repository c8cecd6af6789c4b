#include "verbena/host/driver/offload/page_pods.hpp"

#include <algorithm>
#include <vector>

namespace verbena::driver::toe {

std::optional<PagePods::Mapping> PagePods::map(Tid tid, const PlacementBuffer& buffer) {
  namespace pod = wire::cpl::page_pod;
  namespace write = wire::cpl::ulp_mem_write;
  constexpr std::uint32_t kPage = 4096;
  constexpr std::uint32_t kReach = pod::kPages * kPage;
  const auto offset = static_cast<std::uint32_t>(buffer.address % kPage);
  const std::uint32_t count = (offset + buffer.bytes + kReach - 1) / kReach;
  const auto room =
      std::ranges::find_if(free_, [count](const auto& range) { return range.second >= count; });
  if (room == free_.end()) {
    return std::nullopt;
  }
  const auto [first, available] = *room;
  free_.erase(room);
  if (available > count) {
    free_[first + count] = available - count;
  }
  // The colour tells this use of the pods from the last.
  const std::uint32_t colour = ++mappings_made_ % (1U << pod::kColourBits);
  const Mapping mapping{first << pod::kColourBits | colour, count, buffer.bytes,
                        card_.map_memory(buffer.memory)};

  std::vector<std::uint8_t> request(write::kBytes + std::size_t{count} * pod::kBytes);
  wire::cpl::wr::kOp.set(request, wire::cpl::wr::Op::kBypass);
  wire::cpl::wr::kTid.set(request, raw(tid));
  write::kCommand.set(request, write::kWrite);
  write::kAddress.set(request, first * (pod::kBytes / write::kUnit));
  for (std::uint64_t index = 0; index < count; ++index) {
    const wire::Bytes bytes = wire::Bytes(request).subspan(write::kBytes + index * pod::kBytes);
    pod::kValid.set(bytes, true);
    pod::kTid.set(bytes, raw(tid));
    pod::kTag.set(bytes, mapping.tag);
    pod::kLength.set(bytes, buffer.bytes);
    pod::kPageOffset.set(bytes, offset);
    pod::kSpace.set(bytes, raw(mapping.space));
    for (unsigned page = 0; page <= pod::kPages; ++page) {
      const std::uint64_t from_first = (index * pod::kPages + page) * kPage;
      if (from_first < offset + buffer.bytes) {
        pod::kPage[page].set(bytes, buffer.address - offset + from_first);
      }
    }
  }
  card_.post(request);
  return mapping;
}

void PagePods::unmap(const Mapping& mapping) {
  card_.unmap_memory(mapping.space);
  const auto merge_with_next = [this](auto range) {
    if (const auto next = free_.extract(range->first + range->second)) {
      range->second += next.mapped();
    }
  };
  const auto freed =
      free_.emplace(mapping.tag >> wire::cpl::page_pod::kColourBits, mapping.pods).first;
  merge_with_next(freed);
  if (freed != free_.begin()) {
    merge_with_next(std::prev(freed));
  }
}

}  // namespace verbena::driver::toe
