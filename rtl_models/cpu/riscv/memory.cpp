#include "verbena/rtl_models/cpu/riscv/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>
#include <utility>

namespace verbena::riscv {
namespace {

Instruction decode_at(const std::uint8_t* ram, std::uint32_t size, std::uint32_t address) {
  if (!in_ram(size, address, 2)) {
    return {.op = Op::kFetchFault, .immediate = address};
  }
  const std::uint8_t* const first = ram + (address - kRamBase);
  const unsigned length = is_compressed(*first) ? 2 : 4;
  if (!in_ram(size, address, length)) {
    return {.op = Op::kFetchFault, .immediate = address + 2};
  }
  std::uint32_t bits = 0;
  std::memcpy(&bits, first, length);
  return decode(bits, address);
}

std::uint8_t* map_copy(int file, std::uint32_t size, void* at) {
  void* const bytes = mmap(at, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_NORESERVE | (at != nullptr ? MAP_FIXED : 0), file, 0);
  if (bytes == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot map a core's RAM");
  }
  return static_cast<std::uint8_t*>(bytes);
}

}  // namespace

Program::Program(std::uint32_t ram_bytes, std::span<const Segment> segments, AddressRange code,
                 std::uint32_t entry)
    : file_(memfd_create("firmware", MFD_CLOEXEC)),
      ram_bytes_(ram_bytes),
      code_(code),
      entry_(entry) {
  const auto store = [this](const Segment& segment) {
    return std::cmp_equal(
        pwrite(file_, segment.bytes.data(), segment.bytes.size(), segment.address - kRamBase),
        segment.bytes.size());
  };
  if (file_ < 0 || ftruncate(file_, ram_bytes) != 0 || !std::ranges::all_of(segments, store)) {
    const int error = errno;
    close(file_);
    throw std::system_error(error, std::generic_category(), "cannot hold a firmware image");
  }
  const Memory at_power_on(*this);
  for (std::uint32_t offset = 0; offset < code.size; offset += 2) {
    decoded_.emplace_back(at_power_on.fetch(code.begin + offset));
  }
  decoded_.insert(decoded_.end(), kEndMarks, kEndMark);
}

Program::~Program() {
  close(file_);
}

Memory::Memory(const Program& program)
    : program_(program), bytes_(map_copy(program.file_, program.ram_bytes_, nullptr)) {}

Memory::~Memory() {
  munmap(bytes_, size_);
}

void Memory::reset() {
  map_copy(program_.file_, size_, bytes_);
  decoded_ = program_.decoded_.data();
  own_decoded_.clear();
}

bool Memory::read(std::uint32_t address, std::span<std::uint8_t> data) const {
  if (!holds(address, data.size())) {
    return false;
  }
  std::copy_n(bytes_ + (address - kRamBase), data.size(), data.begin());
  return true;
}

bool Memory::write(std::uint32_t address, std::span<const std::uint8_t> data) {
  if (!holds(address, data.size())) {
    return false;
  }
  std::copy(data.begin(), data.end(), bytes_ + (address - kRamBase));
  // An instruction that starts in the halfword before may reach into these bytes.
  for (std::uint32_t at = (address & ~1U) - 2; at < address + data.size(); at += 2) {
    if (code().holds(at)) {
      if (own_decoded_.empty()) {
        own_decoded_ = program_.decoded_;
        decoded_ = own_decoded_.data();
      }
      own_decoded_[(at - code().begin) / 2] = Packed(fetch(at));
    }
  }
  return true;
}

Instruction Memory::fetch(std::uint32_t address) const {
  return decode_at(bytes_, size_, address);
}

}  // namespace verbena::riscv
