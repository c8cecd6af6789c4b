#pragma once

#include "verbena/host/preload/device_file.hpp"

namespace verbena::preload {

// The program's side of a uverbs file. Its descriptor is a sparse memfd, in which the provider maps
// the rings that the driver places there.
class UverbsFile final : public DeviceFile {
 public:
  explicit UverbsFile(Connection& connection);
  ~UverbsFile() override;

  void open(const std::string& name) override;
  void write(std::string_view data) override;
  // ENOTTY makes libibverbs use write().
  void ioctl(std::uint32_t /*request*/, void* /*argument*/) override { fail_with(ENOTTY); }

 private:
  void readability_changed(bool /*readable*/) override {}
  void connection_lost() override {}
  void run_with_new_channel(std::string_view command);

  void* rings_ = nullptr;  // all of the memfd, so that DMA has an address for each ring
};

}  // namespace verbena::preload
