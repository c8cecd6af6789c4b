#include "verbena/cosim/trace/firmware_trace.hpp"

#include <fmt/format.h>
#include <infiniband/umad_str.h>

#include <algorithm>
#include <array>
#include <utility>

#include "verbena/firmware/regs/mailbox.hpp"
#include "verbena/rtl_models/cpu/register_names.hpp"

namespace verbena::platform {
namespace {

using namespace regs::mailbox;

constexpr std::array kActivityNames{"boot", "interrupt", "timer"};

// Such as "Set LinearForwardingTable".
std::string name_of(const wire::Mad& mad, bool is_command) {
  const std::uint8_t mad_class = raw(wire::mad::kClass.get(mad));
  const std::uint16_t id = raw(wire::mad::kAttribute.get(mad));
  const std::string_view attribute = umad_attribute_str(mad_class, htobe16(id));
  return fmt::format("{} {}", umad_method_str(mad_class, raw(wire::mad::kMethod.get(mad))),
                     is_command                   ? fmt::format("command {:#x}", id)
                     : attribute.starts_with('<') ? fmt::format("attribute {:#x}", id)
                                                  : std::string(attribute));
}

std::string arguments_of(const wire::Mad& mad, bool host, PortNumber port, Lid lid) {
  return fmt::format(
      R"("class":"{:#04x}","transaction":"{:#x}","modifier":{},"status":{},"host":{},"port":{},)"
      R"("lid":{},"bytes":"{:02x}")",
      raw(wire::mad::kClass.get(mad)), wire::mad::kTransactionId.get(mad),
      wire::mad::kModifier.get(mad), raw(wire::mad::kStatus.get(mad)), host, raw(port), raw(lid),
      fmt::join(mad, ""));
}

}  // namespace

FirmwareTrace::FirmwareTrace(Platform& platform, NodeIndex node, TraceFile& file)
    : platform_(platform), node_(node), file_(file) {
  platform.core(node).add_observer(*this);
}

void FirmwareTrace::began(Picoseconds time, cpu::Activity activity) {
  const auto pending = platform_.peek<regs::node::InterruptStatus>({node_});
  in_handler_ = true;
  file_.begin(Track::kHandlers, time, kActivityNames[static_cast<unsigned>(activity)],
              fmt::format(R"("interrupt_status":"{:#x}")", pending.encode()));
}

void FirmwareTrace::ended(Picoseconds time) {
  in_handler_ = false;
  file_.end(Track::kHandlers, time);
}

void FirmwareTrace::logged(Picoseconds time, std::string_view text, std::uint32_t value) {
  file_.instant(Track::kLog, time, fmt::format("{} {}", text, value));
}

void FirmwareTrace::uart_sent(Picoseconds time, char byte) {
  if (const std::optional<std::string> line = uart_.add(byte)) {
    file_.instant(Track::kLog, time, *line);
  }
}

void FirmwareTrace::accessed(const cpu::Access& access) {
  file_.instant(Track::kRegisters, access.time,
                (access.write ? "write " : "read ") +
                    platform_.core(node_).register_names().name(access.address),
                fmt::format(R"("address":"{:#x}","bytes":{},"value":"{:#x}")", access.address,
                            access.bytes, access.word));
  follow_mailbox(access);
}

// MADs are read as a debugger would, so any firmware shows them.
void FirmwareTrace::follow_mailbox(const cpu::Access& access) {
  wire::Mad mad;
  if (access.address == RxStatus::kPlace.address() && RxStatus::decode(access.word).valid) {
    const RxStatus status = RxStatus::decode(access.word);
    platform_.peek(node_, RxBuffer::kPlace.address(), mad);
    waiting_name_ = "in: " + name_of(mad, status.command);
    waiting_arguments_ =
        arguments_of(mad, status.from_host, status.port, platform_.peek<RxPeer>({node_}).lid);
  } else if (access.address == RxPop::kPlace.address() && !waiting_name_.empty()) {
    file_.instant(Track::kMads, access.time, std::exchange(waiting_name_, {}), waiting_arguments_);
  } else if (access.address == TxSend::kPlace.address() && access.write) {
    const TxSend send = TxSend::decode(access.word);
    platform_.peek(node_, TxBuffer::kPlace.address(), mad);
    file_.instant(Track::kMads, access.time, "out: " + name_of(mad, send.command),
                  arguments_of(mad, send.to_host, send.port, platform_.peek<TxPeer>({node_}).lid));
  }
}

void FirmwareTrace::finish() {
  if (in_handler_) {
    ended(std::max(file_.last_time(), platform_.calendar().now()));
  }
}

}  // namespace verbena::platform
