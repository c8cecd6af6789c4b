#pragma once

#include <optional>
#include <vector>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"
#include "verbena/rtl_models/nic/tcp/card/host_link.hpp"
#include "verbena/rtl_models/nic/tcp/tcp_engine.hpp"

namespace verbena::offload {

// DDP: writes a connection's data into the two host buffers that its TCB names, by their page pods.
class DataPlacement {
 public:
  DataPlacement(TcpEngine& tcp, HostLink& host, pcie::DmaPort& dma)
      : tcp_(tcp), host_(host), dma_(dma) {}

  // False if it is no ULP_MEM_WRITE within the pods' memory.
  bool write_pods(wire::ConstBytes request);
  // As much as the posted buffers hold. False if a pod or a page is not what the TCB says.
  bool place(Tid tid);
  void reset() { pods_.clear(); }

 private:
  struct Run {
    AddressSpace space{};
    std::uint64_t address = 0;
    std::size_t bytes = 0;
  };

  // From this byte of a buffer to the end of its page.
  std::optional<Run> find(Tid tid, std::uint32_t tag, std::uint32_t offset) const;
  bool write(Tid tid, std::uint32_t tag, std::uint32_t offset, wire::ConstBytes data);

  TcpEngine& tcp_;
  HostLink& host_;
  pcie::DmaPort& dma_;
  std::vector<std::uint8_t> pods_;  // as far as they have been written
  std::vector<std::uint8_t> data_;
};

}  // namespace verbena::offload
