#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include "verbena/host/device/device.h"
#include "verbena/host/driver/pci/function_abi.hpp"
#include "verbena/host/preload/device_file.hpp"

namespace verbena::device {

// A failure that the simulator has not explained on standard error already.
class Refusal : public std::runtime_error {
 public:
  Refusal(int error_number, const std::string& text)
      : std::runtime_error(text), number(error_number) {}

  int number;
};

// The program's end of function_abi.hpp. Its own descriptor is readable while a fault waits.
class LentFunction final : private preload::DeviceFile {
 public:
  explicit LentFunction(preload::FabricConnection& connection);
  ~LentFunction() override;

  void borrow() { open_with_dma(std::string(function_abi::kFileName), {}); }

  // At the addresses of wire/pci.hpp.
  std::uint32_t read_register(std::uint64_t address);
  void write_register(std::uint64_t address, std::uint32_t value);
  void post_reset() { ioctl(function_abi::kReset, nullptr); }

  void map(function_abi::Mapping mapping);
  void unmap(std::uint64_t iova) { ioctl(function_abi::kUnmap, &iova); }

  // Makes their eventfds.
  void add_vectors(unsigned count);
  const std::vector<int>& interrupt_descriptors() const { return vectors_; }
  void clear_interrupts() const;

  int fault_descriptor() const { return descriptor(); }
  std::optional<verbena_fault> take_fault();

 private:
  void data_arrived(std::string data) override;
  void connection_lost() override;
  void add_fault(const verbena_fault& fault);

  std::mutex mutex_;  // against the connection's thread
  std::vector<int> vectors_;
  std::deque<verbena_fault> faults_;
};

}  // namespace verbena::device
