#pragma once

#include <map>
#include <memory>
#include <optional>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/host/driver/pci/function_abi.hpp"

namespace verbena::driver {

// The parts of a program's memory that it has mapped for DMA, by their IOVAs. A DMA may cross from
// one mapping into the next. If any of its bytes is unmapped or lacks the right, none moves.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
class IommuDomain final : public HostMemory {
 public:
  explicit IommuDomain(std::shared_ptr<HostMemory> program) : program_(std::move(program)) {}

  // These throw FileError.
  void map(const function_abi::Mapping& mapping);
  void unmap(std::uint64_t iova);

  // Nothing if the mappings allow that DMA.
  std::optional<function_abi::NoticeKind> refusal(std::uint64_t iova, std::uint64_t bytes,
                                                  bool is_write) const;

  bool read(std::uint64_t iova, wire::Bytes data) override;
  bool write(std::uint64_t iova, wire::ConstBytes data, Purpose purpose) override;

 private:
  // Null if there is none.
  const function_abi::Mapping* mapping_at(std::uint64_t iova) const;
  template <class Data, class Move>
  bool in_pieces(std::uint64_t iova, Data data, Move move) const;

  std::shared_ptr<HostMemory> program_;
  std::map<std::uint64_t, function_abi::Mapping> by_last_byte_;
};

}  // namespace verbena::driver
