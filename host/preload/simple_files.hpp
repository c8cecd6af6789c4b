#pragma once

#include <rdma/rdma_user_cm.h>

#include "verbena/host/preload/device_file.hpp"

// The device files whose calls go to the driver as they are.
namespace verbena::preload {

class CmFile final : public DeviceFile {
 public:
  using DeviceFile::DeviceFile;

  bool is_wait(std::string_view command) const override {
    return command.starts_with(
        bridge::bytes_of_structure<std::uint32_t>(RDMA_USER_CM_CMD_GET_EVENT));
  }
};

// The offload engine places data straight into the buffers that a program posts.
class OffloadFile final : public DeviceFile {
 public:
  using DeviceFile::DeviceFile;

  void open(const std::string& name) override { open_with_dma(name, {}); }
};

}  // namespace verbena::preload
