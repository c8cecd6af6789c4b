#include "verbena/host/preload/uverbs_file.hpp"

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/host/preload/process.hpp"
#include "verbena/host/preload/simulated_clock.hpp"

namespace verbena::preload {
namespace {

using namespace bridge;

bool is_set_to(const char* variable, std::string_view value) {
  const char* found = std::getenv(variable);
  return found != nullptr && found == value;
}

template <class Command>
Command body_of(std::string_view data) {
  Command command;
  if (data.size() < sizeof(ib_uverbs_cmd_hdr) + sizeof command) {
    fail_with(EINVAL);
  }
  std::memcpy(&command, &data[sizeof(ib_uverbs_cmd_hdr)], sizeof command);
  return command;
}

// Linux would fail to pin the pages.
void check_mapped(const ib_uverbs_reg_mr& region) {
  const std::uint64_t slack = region.start % getpagesize();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* first_page = reinterpret_cast<void*>(region.start - slack);
  if (region.length > 0 && msync(first_page, region.length + slack, MS_ASYNC) != 0) {
    fail_with(EFAULT);
  }
}

}  // namespace

UverbsFile::UverbsFile(Connection& connection)
    : DeviceFile(connection, Adopted{memfd_create("verbena-rings", MFD_CLOEXEC)}) {}

UverbsFile::~UverbsFile() {
  if (rings_ != nullptr) {
    munmap(rings_, kMappableBytes);
  }
}

void UverbsFile::open(const std::string& name) {
  void* rings = ftruncate(descriptor(), kMappableBytes) != 0
                    ? MAP_FAILED
                    : mmap(nullptr, kMappableBytes, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_NORESERVE, descriptor(), 0);
  if (rings == MAP_FAILED) {
    fail_with(errno);
  }
  rings_ = rings;
  madvise(rings, kMappableBytes, MADV_DONTDUMP);

  MemoryOffer offer{reinterpret_cast<std::uint64_t>(rings)};
  if (const pid_t simulator = connection().simulator();
      simulator > 0 && !is_set_to(kDmaVariable, "bridge")) {
    prctl(PR_SET_PTRACER, simulator);  // for kernels under Yama
    offer.probe = reinterpret_cast<std::uint64_t>(&offer);
  }
  const bool simulated_time = is_set_to(kClockVariable, "sim");
  if (simulated_time) {
    offer.clock = reinterpret_cast<std::uint64_t>(&shared_clock());
  }
  DeviceFile::open(name + '\0' + bytes_of_structure(offer));
  if (simulated_time) {
    start_simulated_clock();
  }
}

void UverbsFile::write(std::string_view data) {
  std::string_view start = data;
  switch (data.size() < sizeof(ib_uverbs_cmd_hdr)
              ? ~0U
              : take_structure<ib_uverbs_cmd_hdr>(start).command) {
    case IB_USER_VERBS_CMD_POST_SEND:
      // The requests are in the ring, so this is only the doorbell.
      if (body_of<ib_uverbs_post_send>(data).wr_count != 0) {
        fail_with(EINVAL);
      }
      return forward_write(data);
    case IB_USER_VERBS_CMD_GET_CONTEXT:
    case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:
      return run_with_new_channel(data);
    case IB_USER_VERBS_CMD_REG_MR:
      check_mapped(body_of<ib_uverbs_reg_mr>(data));
      [[fallthrough]];
    default:
      run_command(data);
  }
}

void UverbsFile::run_with_new_channel(std::string_view command) {
  const int channel = open_device("/dev/infiniband/events", O_RDONLY);
  if (channel < 0) {
    fail_with(errno);
  }
  try {
    run_command(command, channel);
  } catch (const std::exception&) {
    close(channel);
    throw;
  }
}

}  // namespace verbena::preload
