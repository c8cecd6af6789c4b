#include "verbena/host/driver/uverbs/space_with_holes.hpp"

#include <boost/icl/interval_set.hpp>
#include <utility>

namespace verbena::driver {

class SpaceWithHoles::View final : public HostMemory {
 public:
  using Ranges = boost::icl::interval_set<std::uint64_t>;

  explicit View(std::shared_ptr<HostMemory> memory) : memory_(std::move(memory)) {}

  bool read(std::uint64_t address, wire::Bytes data) override {
    return is_mapped(address, data.size()) && memory_->read(address, data);
  }
  // No write is left to be continued, as the next may fall into a hole.
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) override {
    return is_mapped(address, data.size()) &&
           memory_->write(address, data,
                          purpose == Purpose::kContinued ? Purpose::kOther : purpose);
  }

  Ranges holes;

 private:
  bool is_mapped(std::uint64_t address, std::size_t size) const {
    return !intersects(holes, Ranges::interval_type::right_open(address, address + size));
  }

  std::shared_ptr<HostMemory> memory_;
};

SpaceWithHoles::SpaceWithHoles(DmaMapper& iommu, std::shared_ptr<HostMemory> memory)
    : iommu_(iommu),
      view_(std::make_shared<View>(std::move(memory))),
      space_(iommu.map_memory(view_)) {}

void SpaceWithHoles::add(std::uint64_t start, std::uint64_t length) {
  view_->holes += View::Ranges::interval_type::right_open(start, start + length);
}

}  // namespace verbena::driver
