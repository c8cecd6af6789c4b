#include "verbena/cosim/trace/bus_trace.hpp"

#include <fmt/core.h>

#include <array>
#include <span>
#include <string>

#include "verbena/firmware/regs/bar.hpp"
#include "verbena/firmware/regs/message_queue.hpp"
#include "verbena/firmware/regs/msix.hpp"
#include "verbena/firmware/regs/msix_pending.hpp"
#include "verbena/firmware/regs/pci_config.hpp"
#include "verbena/rtl_models/chip/host_interface.hpp"

namespace verbena::platform {
namespace {

namespace config = regs::pci_config;

constexpr std::uint32_t kBar0Bytes = config::Bar0Low{.kind = 0, .address = 1}.encode();

struct NamedPlace {
  regs::Place place;
  const char* block;
  const char* name;
};

constexpr auto kConfigNames = std::to_array<NamedPlace>(
    {{config::Id::kPlace, "pci_config", "id"},
     {config::Command::kPlace, "pci_config", "command"},
     {config::ClassCode::kPlace, "pci_config", "class_code"},
     {config::Bar0Low::kPlace, "pci_config", "bar0_low"},
     {config::Bar0High::kPlace, "pci_config", "bar0_high"},
     {config::Capabilities::kPlace, "pci_config", "capabilities"},
     {config::Express::kPlace, "pci_config", "express"},
     {config::DeviceCapabilities::kPlace, "pci_config", "device_capabilities"},
     {config::DeviceControl::kPlace, "pci_config", "device_control"},
     {config::LinkCapabilities::kPlace, "pci_config", "link_capabilities"},
     {config::LinkStatus::kPlace, "pci_config", "link_status"},
     {config::MsixControl::kPlace, "pci_config", "msix_control"},
     {config::MsixTable::kPlace, "pci_config", "msix_table"},
     {config::MsixPending::kPlace, "pci_config", "msix_pending"}});

constexpr auto kBarNames = std::to_array<NamedPlace>(
    {{regs::bar::Magic::kPlace, "bar", "magic"},
     {regs::bar::Version::kPlace, "bar", "version"},
     {regs::bar::Features::kPlace, "bar", "features"},
     {regs::bar::Status::kPlace, "bar", "status"},
     {regs::bar::NodeGuid::kPlace, "bar", "node_guid"},
     {regs::bar::Error::kPlace, "bar", "error"},
     {regs::bar::ErrorNumber::kPlace, "bar", "error_number"},
     {regs::message_queue::AddressLow::kPlace, "message_queue", "address_low"},
     {regs::message_queue::AddressHigh::kPlace, "message_queue", "address_high"},
     {regs::message_queue::Control::kPlace, "message_queue", "control"},
     {regs::msix::AddressLow::kPlace, "msix", "address_low"},
     {regs::msix::AddressHigh::kPlace, "msix", "address_high"},
     {regs::msix::Data::kPlace, "msix", "data"},
     {regs::msix::Control::kPlace, "msix", "control"},
     {regs::msix_pending::Bits::kPlace, "msix_pending", "bits"}});

// Such as "msix[2].data". The offset in its `space` if no register starts or lies there.
std::string host_register_name(std::span<const NamedPlace> names, const char* space,
                               std::uint32_t offset) {
  for (const auto& [place, block, name] : names) {
    const regs::Window& window = place.window;
    if (window.holds(offset) && place.holds(window.offset(offset), 1)) {
      const std::uint32_t within = window.offset(offset) - place.offset;
      return fmt::format("{}{}.{}{}", block,
                         window.instances > 1 ? fmt::format("[{}]", window.instance(offset)) : "",
                         name, within != 0 ? fmt::format("+{}", within) : "");
    }
  }
  return fmt::format("{}+{:#x}", space, offset);
}

std::string queue_name(std::uint32_t index) {
  constexpr std::uint32_t kFirstEvents = raw(entries::Queue::kEvents);
  return index < kFirstEvents ? name_of(static_cast<entries::Queue>(index))
                              : fmt::format("events[{}]", index - kFirstEvents);
}

}  // namespace

BusTrace::BusTrace(Platform& platform, NodeIndex node, TraceFile& file) : file_(file) {
  platform.root_complex(node).set_observer(*this);
  platform.chip(node).host_interface().function().set_error_observer(
      [&file, &calendar = platform.calendar()](const entries::Event& event) {
        file.instant(
            Track::kErrors, calendar.now(), name_of(entries::Error{event.code}),
            fmt::format(R"("number":"{:#x}","detail":"{:#x}")", event.number, event.detail));
      });
}

void BusTrace::register_accessed(Picoseconds time, bool is_write, std::uint64_t address,
                                 std::uint32_t value) {
  std::string name;
  if (address < pci::kConfigBytes) {
    name = host_register_name(kConfigNames, "pci_config", static_cast<std::uint32_t>(address));
  } else if (address - bar_ < kBar0Bytes) {
    const auto offset = static_cast<std::uint32_t>(address - bar_);
    if (is_write && trace_doorbell(time, offset, value)) {
      return;
    }
    name = host_register_name(kBarNames, "bar", offset);
  } else {
    name = fmt::format("{:#x}", address);
  }
  file_.instant(Track::kHostRegisters, time, (is_write ? "write " : "read ") + name,
                fmt::format(R"("address":"{:#x}","value":"{:#x}")", address, value));
  if (is_write) {
    follow_bar(address, value);
  }
}

bool BusTrace::trace_doorbell(Picoseconds time, std::uint32_t offset, std::uint32_t value) {
  using regs::bar::CqDoorbell;
  using regs::bar::QpDoorbell;
  constexpr regs::Place kQueue = regs::message_queue::Doorbell::kPlace;
  if (offset == QpDoorbell::kPlace.address()) {
    file_.instant(Track::kDoorbells, time,
                  fmt::format("QP {:#x}", QpDoorbell::decode(value).number));
  } else if (offset == CqDoorbell::kPlace.address()) {
    const CqDoorbell doorbell = CqDoorbell::decode(value);
    file_.instant(Track::kDoorbells, time, fmt::format("CQ {:#x}", doorbell.number),
                  fmt::format(R"("solicited_only":{})", doorbell.solicited_only));
  } else if (kQueue.window.holds(offset) && kQueue.window.offset(offset) == kQueue.offset) {
    file_.instant(Track::kDoorbells, time, queue_name(kQueue.window.instance(offset)),
                  fmt::format(R"("position":{})", value));
  } else {
    return false;
  }
  return true;
}

void BusTrace::follow_bar(std::uint64_t address, std::uint32_t value) {
  if (address == config::Bar0Low::kPlace.address()) {
    bar_ = bar_ >> 32 << 32 | (value & ~(kBar0Bytes - 1));
  } else if (address == config::Bar0High::kPlace.address()) {
    bar_ = std::uint64_t{value} << 32 | static_cast<std::uint32_t>(bar_);
  }
}

void BusTrace::dma_done(Picoseconds time, const driver::DmaAccess& access, bool refused) {
  file_.instant(Track::kDma, time,
                fmt::format("{}{}", refused ? "refused " : "", access.is_write ? "write" : "read"),
                fmt::format(R"("space":{},"address":"{:#x}","bytes":{})", raw(access.space),
                            access.address, access.bytes));
}

void BusTrace::interrupted(Picoseconds time, std::uint32_t vector) {
  file_.instant(Track::kInterrupts, time, fmt::format("vector {}", vector));
}

}  // namespace verbena::platform
