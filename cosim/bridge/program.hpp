#pragma once

#include <map>
#include <memory>
#include <set>

#include "verbena/cosim/bridge/program_cpu.hpp"
#include "verbena/cosim/bridge/program_io.hpp"
#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/driver/device_files.hpp"
#include "verbena/host/driver/pci/function_users.hpp"

namespace verbena::live {

// One program on a simulated host. It passes the program's system calls to the host's drivers.
class Program final : private driver::Process {
 public:
  Program(ProgramIo& io, const ClientId& client, const Machine& machine,
          std::vector<driver::Driver*> devices, const formats::HostSettings& times);
  ~Program();

  // Throws BridgeError if the program breaks the protocol.
  void handle(bridge::Message& message);

  const Machine& machine() const { return machine_; }
  std::size_t open_file_count() const { return files_.size(); }

 private:
  std::shared_ptr<HostMemory> memory() override { return cpu_; }
  Picoseconds post(std::uint32_t requests) override { return cpu_->post(requests); }
  driver::File* file(driver::Descriptor descriptor) override;
  void deliver(driver::Descriptor descriptor, std::string record) override;
  void set_readable(driver::Descriptor descriptor, bool readable) override;
  void qp_failed(driver::Descriptor descriptor, std::uint32_t handle) override;

  // Returns the reply's body, or nothing if no reply is to be sent yet.
  std::optional<std::string> call_driver(bridge::Message& call);
  void open(driver::Descriptor descriptor, std::string_view request, bool is_mpi);
  void start_command(driver::File& file, const bridge::Message& call);

  ProgramIo& io_;
  ClientId client_;
  const Machine& machine_;
  std::vector<driver::Driver*> devices_;
  std::shared_ptr<ClientMemory> memory_;
  std::shared_ptr<ProgramCpu> cpu_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
  std::set<driver::Descriptor> readable_;
  std::map<driver::Descriptor, std::unique_ptr<driver::File>> files_;
  // One for each device that a file uses.
  std::multimap<driver::Descriptor, driver::FunctionUsers::OpenFile> uses_;
};

}  // namespace verbena::live
