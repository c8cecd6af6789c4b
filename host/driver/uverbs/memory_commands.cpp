// The uverbs commands for memory regions and windows.

#include <infiniband/verbs.h>

#include "verbena/host/driver/uverbs/preload_abi.hpp"
#include "verbena/host/driver/uverbs/uverbs_file.hpp"

namespace verbena::driver {
namespace {

std::uint8_t rights_of(std::uint32_t access_flags) {
  constexpr std::uint32_t kRights = 0x1F;
  constexpr std::uint32_t kHints = 0x3FF0'0080;  // Linux's optional range, and huge pages
  require((access_flags & (IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND)) == 0, EOPNOTSUPP);
  require((access_flags & ~(kRights | kHints)) == 0);
  return static_cast<std::uint8_t>(access_flags & kRights);
}

}  // namespace

// Linux would pin every page. The preload has checked them all, so this is for other clients.
void UverbsFile::check_range(std::uint64_t start, std::uint64_t length, std::uint64_t iova) const {
  constexpr std::uint64_t kPageOffset = 0xFFF;
  require(((start ^ iova) & kPageOffset) == 0 && length != 0 && length - 1 <= ~start);
  std::array<std::uint8_t, 1> probe{};
  const std::shared_ptr<HostMemory> memory = process_.memory();
  require(memory->read(start, probe) && memory->read(start + length - 1, probe), EFAULT);
}

void UverbsFile::reg_mr(const Request& request) {
  const auto in = request.body<ib_uverbs_reg_mr>();
  const Answer answer = request.answer<ib_uverbs_reg_mr_resp>();
  const auto domain = get<Domain>(in.pd_handle);
  const std::uint8_t rights = rights_of(in.access_flags);
  check_range(in.start, in.length, in.hca_va);

  const auto region = make<MemoryRegion>();
  region->use(domain);
  region->shape = {region->number, space_, domain->number, rights, in.start, in.length, in.hca_va};
  const std::uint32_t key = raw(region->number);
  create(region,
         command::CreateRegion{region->number, space_, domain->number, rights, in.start, in.length,
                               in.hca_va},
         answer, bytes_of(ib_uverbs_reg_mr_resp{next_handle_, key, key}));
}

void UverbsFile::rereg_mr(const Request& request) {
  const auto in = request.body<ib_uverbs_rereg_mr>();
  const Answer answer = request.answer<ib_uverbs_rereg_mr_resp>();
  const auto region = get<MemoryRegion>(in.mr_handle);
  require(in.flags != 0);
  require((in.flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) == 0, EOPNOTSUPP);
  command::ModifyRegion shape = region->shape;
  std::shared_ptr<Domain> domain;
  if ((in.flags & IBV_REREG_MR_CHANGE_PD) != 0) {
    domain = get<Domain>(in.pd_handle);
    shape.domain = domain->number;
  }
  if ((in.flags & IBV_REREG_MR_CHANGE_ACCESS) != 0) {
    shape.access = rights_of(in.access_flags);
  }
  if ((in.flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0) {
    check_range(in.start, in.length, in.hca_va);
    shape = {region->number, space_, shape.domain, shape.access, in.start, in.length, in.hca_va};
  }
  verbs_.submit(shape, [region, domain, answer](int error, const command::ModifyRegion& done) {
    if (error == 0 && done.space != std::exchange(region->shape, done).space) {
      region->holes.reset();
    }
    if (error == 0 && domain) {
      region->stop_using();
      region->use(domain);
    }
    answer(error, bytes_of(ib_uverbs_rereg_mr_resp{raw(done.number), raw(done.number)}));
  });
}

void UverbsFile::dereg_mr(const Request& request) {
  const Handle handle = request.body<ib_uverbs_dereg_mr>().mr_handle;
  destroy(handle, get<MemoryRegion>(handle), request.acknowledgement());
}

// The region moves to an address space of its own, so that a new region at the same addresses
// works.
void UverbsFile::range_unmapped(const Request& request) {
  const auto in = request.body<preload_abi::RangeUnmapped>();
  const auto region = get<MemoryRegion>(in.mr_handle);
  if (!region->holes) {
    region->holes = std::make_unique<SpaceWithHoles>(device_, process_.memory());
    region->shape.space = region->holes->space();
  }
  region->holes->add(in.start, in.length);
  verbs_.submit(region->shape,
                [answer = request.acknowledgement()](
                    int error, const command::ModifyRegion& /*done*/) { answer(error); });
}

void UverbsFile::alloc_mw(const Request& request) {
  const auto in = request.body<ib_uverbs_alloc_mw>();
  const Answer answer = request.answer<ib_uverbs_alloc_mw_resp>();
  const auto domain = get<Domain>(in.pd_handle);
  require(kind_ == DeviceKind::kInfiniBand, EOPNOTSUPP);
  const auto window = make<MemoryWindow>();
  window->use(domain);
  create(window, command::CreateWindow{window->number, domain->number, WindowType{in.mw_type}},
         answer, bytes_of(ib_uverbs_alloc_mw_resp{next_handle_, raw(window->number)}));
}

void UverbsFile::dealloc_mw(const Request& request) {
  const Handle handle = request.body<ib_uverbs_dealloc_mw>().mw_handle;
  destroy(handle, get<MemoryWindow>(handle), request.acknowledgement());
}

}  // namespace verbena::driver
