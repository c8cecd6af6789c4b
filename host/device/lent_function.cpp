#include "verbena/host/device/lent_function.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace verbena::device {
namespace {

using function_abi::Notice;
using function_abi::NoticeKind;

std::string cause_of(const Notice& dma) {
  switch (dma.kind) {
    case NoticeKind::kNoRight:
      return dma.is_write != 0 ? "it is not mapped for writing" : "it is not mapped for reading";
    case NoticeKind::kMemoryGone:
      return "the program's memory behind that mapping is gone or protected";
    case NoticeKind::kOtherSpace:
      return "it is in address space " + std::to_string(dma.number) + ", and only 0 has mappings";
    default:
      return "it is not wholly mapped";
  }
}

}  // namespace

LentFunction::LentFunction(preload::FabricConnection& connection)
    : DeviceFile(connection, O_NONBLOCK) {}

LentFunction::~LentFunction() {
  release();
  close(descriptor());
  for (const int vector : vectors_) {
    close(vector);
  }
}

std::uint32_t LentFunction::read_register(std::uint64_t address) {
  std::uint32_t value = 0;
  run_command(bridge::bytes_of_structure(
      function_abi::RegisterRead{address, reinterpret_cast<std::uint64_t>(&value)}));
  return value;
}

void LentFunction::write_register(std::uint64_t address, std::uint32_t value) {
  forward_write(bridge::bytes_of_structure(function_abi::RegisterWrite{address, value}));
}

void LentFunction::map(function_abi::Mapping mapping) {
  // Linux would fail to pin the pages.
  const std::uint64_t slack = mapping.address % getpagesize();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* const first_page = reinterpret_cast<void*>(mapping.address - slack);
  if (mapping.bytes > 0 && msync(first_page, mapping.bytes + slack, MS_ASYNC) != 0) {
    throw Refusal(EFAULT, "cannot map memory that the program does not have");
  }
  ioctl(function_abi::kMap, &mapping);
}

void LentFunction::add_vectors(unsigned count) {
  const std::lock_guard lock(mutex_);
  while (vectors_.size() < count) {
    const int vector = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (const int error = errno; vector < 0) {
      throw Refusal(error, std::string("cannot make an eventfd: ") + std::strerror(error));
    }
    vectors_.push_back(vector);
  }
}

void LentFunction::clear_interrupts() const {
  for (const int vector : vectors_) {
    eventfd_t count = 0;
    eventfd_read(vector, &count);
  }
}

std::optional<verbena_fault> LentFunction::take_fault() {
  const std::lock_guard lock(mutex_);
  if (faults_.empty()) {
    return std::nullopt;
  }
  const verbena_fault oldest = faults_.front();
  faults_.pop_front();
  set_readable(!faults_.empty());
  return oldest;
}

void LentFunction::data_arrived(std::string data) {
  constexpr std::size_t kMostFaults = 1024;
  std::string_view record = data;
  const auto notice = bridge::take_structure<Notice>(record);
  const std::lock_guard lock(mutex_);
  if (notice.kind == NoticeKind::kInterrupt) {
    if (notice.number < vectors_.size()) {
      eventfd_write(vectors_[notice.number], 1);
    }
  } else if (notice.kind == NoticeKind::kChipReset) {
    dprintf(STDERR_FILENO, "verbena: this host's chip was reset, and has lost its state\n");
    add_fault({VERBENA_FAULT_CHIP_RESET});
  } else if (faults_.size() < kMostFaults) {
    dprintf(STDERR_FILENO, "verbena: the IOMMU refused a DMA %s of %u bytes at 0x%" PRIx64 ": %s\n",
            notice.is_write != 0 ? "write" : "read", notice.bytes, notice.iova,
            cause_of(notice).c_str());
    add_fault({notice.is_write != 0 ? VERBENA_FAULT_DMA_WRITE : VERBENA_FAULT_DMA_READ,
               notice.bytes, notice.iova});
  }
}

void LentFunction::connection_lost() {
  const std::lock_guard lock(mutex_);
  add_fault({VERBENA_FAULT_FABRIC_ENDED});
}

void LentFunction::add_fault(const verbena_fault& fault) {
  faults_.push_back(fault);
  set_readable(true);
}

}  // namespace verbena::device
