#include "verbena/cosim/bridge/program.hpp"

#include <cerrno>
#include <tuple>
#include <utility>

#include "verbena/host/driver/pci/function_driver.hpp"

namespace verbena::live {

using namespace bridge;
using driver::Descriptor;
using driver::FileError;

Program::Program(ProgramIo& io, const ClientId& client, const Machine& machine,
                 std::vector<driver::Driver*> devices, const formats::HostSettings& times)
    : io_(io),
      client_(client),
      machine_(machine),
      devices_(std::move(devices)),
      memory_(io.memory_of(client)),
      cpu_(std::make_shared<ProgramCpu>(memory_, devices_.front()->device, times)) {}

Program::~Program() {
  *alive_ = false;
  memory_->close();
  // One by one, as a closing file may look for another.
  while (!files_.empty()) {
    files_.extract(files_.begin());
  }
}

void Program::handle(Message& message) {
  if (message.kind == Kind::kIdle) {
    return memory_->program_is_idle(message.value);
  }
  if (message.kind == Kind::kSleep) {
    return memory_->program_sleeps();
  }
  if (message.kind == Kind::kDmaDone) {
    return;  // too late
  }
  try {
    if (std::optional<std::string> body = call_driver(message)) {
      io_.reply(client_, message.call, 0, std::move(*body));
    }
  } catch (const FileError& failure) {
    if (message.kind == Kind::kWrite) {
      throw BridgeError("it wrote what the device cannot take");
    }
    const bool explains = message.kind == Kind::kIoctl || message.kind == Kind::kOpen;
    const std::string argument = message.kind == Kind::kIoctl ? message.body : "";
    io_.reply(client_, message.call, failure.number, explains ? argument + failure.what() : "");
  }
}

std::optional<std::string> Program::call_driver(Message& call) {
  const Descriptor descriptor{raw(call.file)};
  const auto its_file = [&]() -> driver::File& {
    if (file(descriptor) == nullptr) {
      throw FileError(EBADF);
    }
    return *file(descriptor);
  };
  switch (call.kind) {
    case Kind::kOpen:
      open(descriptor, call.body, call.value == kOpenedByMpi);
      return "";
    case Kind::kWrite:
      memory_->program_posted();
      its_file().write(call.bytes());
      return std::nullopt;
    case Kind::kCommand:
      start_command(its_file(), call);
      return std::nullopt;
    case Kind::kRead:
      return its_file().read();
    case Kind::kIoctl:
      its_file().ioctl(call.value, call.bytes());
      return call.body;
    case Kind::kClose:
      files_.extract(descriptor);
      uses_.erase(descriptor);
      readable_.erase(descriptor);
      memory_->file_closed(call.file);
      return "";
    case Kind::kSync:
      return "";
    default:
      throw BridgeError("it sent a message that is out of place");
  }
}

void Program::open(Descriptor descriptor, std::string_view request, bool is_mpi) {
  constexpr std::size_t kMostFiles = 4096;
  if (files_.contains(descriptor) || files_.size() == kMostFiles) {
    throw FileError(EMFILE);
  }
  const std::string_view name = request.substr(0, request.find('\0'));
  const driver::DeviceFileName found = driver::find_device_file(devices_, name);
  // An event channel is of no device, and rdma_cm is of all.
  std::span<driver::Driver* const> used(&found.driver, name.ends_with("events") ? 0 : 1);
  if (name.ends_with("rdma_cm")) {
    used = devices_;
  }
  for (const driver::Driver* device : used) {
    if (device->device.function()->is_lent()) {
      throw FileError(EBUSY,
                      "this host's NIC is busy: a program drives it with a driver of its own");
    }
  }
  MemoryOffer offer;
  if (name.size() < request.size()) {
    request.remove_prefix(name.size() + 1);
    offer = take_structure<MemoryOffer>(request);
    memory_->accept(offer);
    if (offer.clock != 0) {
      cpu_->start(is_mpi);
    }
  }
  auto opened = driver::open_file({.driver = *found.driver,
                                   .process = *this,
                                   .descriptor = descriptor,
                                   .mappable_base = offer.mappable_base,
                                   .other_devices = std::span(devices_).subspan(1)},
                                  found.name);
  files_[descriptor] = std::move(opened);
  for (const driver::Driver* device : used) {
    uses_.emplace(std::piecewise_construct, std::tuple(descriptor),
                  std::forward_as_tuple(device->device.function()->users(), name));
  }
}

void Program::start_command(driver::File& file, const Message& call) {
  enum class Stage : std::uint8_t { kStarted, kBlocked, kEnded };
  const auto stage = std::make_shared<Stage>();
  file.command(call.bytes(), Descriptor{call.value},
               [this, stage, alive = alive_, id = call.call](const driver::Outcome& outcome) {
                 if (!*alive) {
                   return;
                 }
                 if (std::exchange(*stage, Stage::kEnded) == Stage::kBlocked) {
                   memory_->program_is_blocked(false);
                 }
                 const MemoryRange range{outcome.response_address, outcome.response.size()};
                 io_.reply(client_, id, outcome.error,
                           bytes_of_structure(range) + outcome.response);
               });
  if (*stage == Stage::kStarted) {
    *stage = Stage::kBlocked;
    memory_->program_is_blocked(true);
  }
}

void Program::qp_failed(Descriptor descriptor, std::uint32_t handle) {
  io_.send(client_, {{.kind = Kind::kQpFailed, .file = FileId{raw(descriptor)}, .value = handle}});
}

driver::File* Program::file(Descriptor descriptor) {
  const auto found = files_.find(descriptor);
  return found == files_.end() ? nullptr : found->second.get();
}

void Program::deliver(Descriptor descriptor, std::string record) {
  io_.send(client_, {{.kind = Kind::kData, .file = FileId{raw(descriptor)}}, std::move(record)});
}

void Program::set_readable(Descriptor descriptor, bool readable) {
  if (readable ? readable_.insert(descriptor).second : readable_.erase(descriptor) > 0) {
    io_.send(client_,
             {{.kind = Kind::kReadable, .file = FileId{raw(descriptor)}, .value = readable}});
    if (readable) {
      cpu_->notice();
      memory_->program_is_woken();
    }
  }
}

}  // namespace verbena::live
