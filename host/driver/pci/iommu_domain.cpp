#include "verbena/host/driver/pci/iommu_domain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "verbena/firmware/wire/pci.hpp"
#include "verbena/host/driver/file.hpp"

namespace verbena::driver {

void IommuDomain::map(const function_abi::Mapping& mapping) {
  constexpr std::size_t kMostMappings = 65'535;  // as in Linux's VFIO
  constexpr std::uint64_t kLastPointer = INT64_MAX;
  const auto refused = [&](int error, std::string_view cause) {
    return FileError(error, fmt::format("cannot map {} bytes at IOVA {:#x}: {}", mapping.bytes,
                                        mapping.iova, cause));
  };
  const std::uint64_t last = mapping.iova + mapping.bytes - 1;
  if (mapping.rights == 0 || mapping.rights > (function_abi::kMayRead | function_abi::kMayWrite)) {
    throw refused(EINVAL, "the rights must be read, write or both");
  }
  if (mapping.bytes == 0 || last < mapping.iova) {
    throw refused(EINVAL, "the range is empty, or wraps past the last address");
  }
  if (mapping.address > kLastPointer || mapping.bytes - 1 > kLastPointer - mapping.address) {
    throw refused(EFAULT, "that is not the program's memory");
  }
  if (mapping.iova < pci::kInterruptAddress + pci::kReservedBytes &&
      last >= pci::kInterruptAddress) {
    throw refused(EINVAL,
                  fmt::format("{:#x} to {:#x} is reserved for interrupts", pci::kInterruptAddress,
                              pci::kInterruptAddress + pci::kReservedBytes - 1));
  }
  if (const auto next = by_last_byte_.lower_bound(mapping.iova);
      next != by_last_byte_.end() && next->second.iova <= last) {
    throw refused(EEXIST, fmt::format("it overlaps the mapping at {:#x}", next->second.iova));
  }
  if (by_last_byte_.size() == kMostMappings) {
    throw refused(ENOSPC, "there are too many mappings");
  }
  by_last_byte_.emplace(last, mapping);
}

void IommuDomain::unmap(std::uint64_t iova) {
  const function_abi::Mapping* const mapping = mapping_at(iova);
  if (mapping == nullptr || mapping->iova != iova) {
    throw FileError(ENOENT, fmt::format("cannot unmap IOVA {:#x}: no mapping starts there", iova));
  }
  by_last_byte_.erase(iova + mapping->bytes - 1);
}

const function_abi::Mapping* IommuDomain::mapping_at(std::uint64_t iova) const {
  const auto found = by_last_byte_.lower_bound(iova);
  return found != by_last_byte_.end() && found->second.iova <= iova ? &found->second : nullptr;
}

std::optional<function_abi::NoticeKind> IommuDomain::refusal(std::uint64_t iova,
                                                             std::uint64_t bytes,
                                                             bool is_write) const {
  using enum function_abi::NoticeKind;
  while (bytes > 0) {
    const function_abi::Mapping* const mapping = mapping_at(iova);
    if (mapping == nullptr || bytes - 1 > ~iova) {
      return kUnmapped;
    }
    if ((mapping->rights & (is_write ? function_abi::kMayWrite : function_abi::kMayRead)) == 0) {
      return kNoRight;
    }
    const std::uint64_t piece = std::min(bytes, mapping->bytes - (iova - mapping->iova));
    iova += piece;
    bytes -= piece;
  }
  return std::nullopt;
}

template <class Data, class Move>
bool IommuDomain::in_pieces(std::uint64_t iova, Data data, Move move) const {
  while (!data.empty()) {
    const function_abi::Mapping& mapping = *mapping_at(iova);
    const std::uint64_t offset = iova - mapping.iova;
    const Data piece = data.first(std::min<std::uint64_t>(data.size(), mapping.bytes - offset));
    if (!move(mapping.address + offset, piece)) {
      return false;
    }
    iova += piece.size();
    data = data.subspan(piece.size());
  }
  return true;
}

bool IommuDomain::read(std::uint64_t iova, wire::Bytes data) {
  return !refusal(iova, data.size(), false) &&
         in_pieces(iova, data, [&](std::uint64_t address, wire::Bytes piece) {
           return program_->read(address, piece);
         });
}

// What is contiguous here need not be in the program, so no write is passed on as continued.
bool IommuDomain::write(std::uint64_t iova, wire::ConstBytes data, Purpose purpose) {
  return !refusal(iova, data.size(), true) &&
         in_pieces(iova, data, [&](std::uint64_t address, wire::ConstBytes piece) {
           return program_->write(address, piece,
                                  purpose == Purpose::kContinued ? Purpose::kOther : purpose);
         });
}

}  // namespace verbena::driver
