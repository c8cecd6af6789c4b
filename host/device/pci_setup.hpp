#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "verbena/host/device/lent_function.hpp"

namespace verbena::device {

// What an operating system's PCI core does for a driver. It knows the standard configuration space
// and nothing else of the function. Calls throw Refusal, and what LentFunction throws.
class PciSetup {
 public:
  // Borrows the function, sizes BAR 0, walks the capability list, and enables the function.
  explicit PciSetup(LentFunction& function);

  void reset();

  std::uint32_t read_config(std::uint32_t offset);
  void write_config(std::uint32_t offset, std::uint32_t value);
  std::uint32_t read_bar(std::uint32_t offset);
  void write_bar(std::uint32_t offset, std::uint32_t value);
  std::uint64_t bar_bytes() const { return bar_bytes_; }

 private:
  void size_bar();
  void find_capabilities();
  void find_vectors();
  void enable();
  std::uint64_t address_in_bar(std::uint32_t offset) const;

  LentFunction& function_;
  std::uint64_t bar_address_ = 0;
  std::uint64_t bar_bytes_ = 0;
  // The offsets of these capabilities; 0 if the function lacks one.
  std::uint32_t express_ = 0;
  std::uint32_t msix_ = 0;
  std::uint32_t msix_table_ = 0;                    // in BAR 0
  std::mutex mutex_;                                // for written_
  std::map<std::uint32_t, std::uint32_t> written_;  // by the driver, to the configuration space
};

}  // namespace verbena::device
