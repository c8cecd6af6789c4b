#include "verbena/cosim/trace/firmware_trace.hpp"

#include <fmt/format.h>
#include <infiniband/umad_str.h>

#include <array>

#include "verbena/cosim/platform/register_names.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/firmware/regs/mailbox.hpp"

namespace verbena::platform {
namespace {

using namespace regs::mailbox;
using report::json_string;

constexpr std::array kActivityNames{"boot", "interrupt", "timer"};
constexpr std::array kTrackNames{"Handlers", "MADs", "Registers", "Log"};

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

FirmwareTrace::FirmwareTrace(Platform& platform, NodeIndex node, std::filesystem::path stem)
    : platform_(platform),
      node_(node),
      stem_(std::move(stem)),
      file_(stem_.string() + ".trace.json") {
  file_.stream() << R"({"displayTimeUnit":"ns","traceEvents":[)";
  write('M', Track::kHandlers, {}, "process_name",
        R"("name":)" + json_string(platform.topology()[node].name));
  for (unsigned track = 1; const char* name : kTrackNames) {
    write('M', static_cast<Track>(track++), {}, "thread_name", R"("name":)" + json_string(name));
  }
  platform.core(node).set_observer(*this);
  if (cpu::RiscvCpu* core = platform.riscv_core(node)) {
    core->start_profile();
  }
}

void FirmwareTrace::write(char phase, Track track, Picoseconds time, std::string_view name,
                          std::string_view arguments) {
  constexpr std::int64_t kMicrosecond = microseconds(1).count;
  last_time_ = std::max(last_time_, time);
  file_.stream() << std::exchange(separator_, ",") << '\n'
                 << fmt::format(
                        R"({{"ph":"{}","pid":1,"tid":{},"ts":{}.{:03},"name":{},"args":{{{}}}}})",
                        phase, static_cast<unsigned>(track), time.count / kMicrosecond,
                        time.count % kMicrosecond / 1000, json_string(name), arguments);
}

void FirmwareTrace::began(Picoseconds time, cpu::Activity activity) {
  const auto pending = platform_.peek<regs::node::InterruptStatus>({node_});
  in_handler_ = true;
  write('B', Track::kHandlers, time, kActivityNames[static_cast<unsigned>(activity)],
        fmt::format(R"("interrupt_status":"{:#x}")", pending.encode()));
}

void FirmwareTrace::ended(Picoseconds time) {
  in_handler_ = false;
  write('E', Track::kHandlers, time, "");
}

void FirmwareTrace::logged(Picoseconds time, std::string_view text, std::uint32_t value) {
  write('i', Track::kLog, time, fmt::format("{} {}", text, value));
}

void FirmwareTrace::accessed(const cpu::Access& access) {
  write('i', Track::kRegisters, access.time,
        (access.write ? "write " : "read ") + register_name(access.address),
        fmt::format(R"("address":"{:#x}","bytes":{},"value":"{:#x}")", access.address, access.bytes,
                    access.word));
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
    write('i', Track::kMads, access.time, std::exchange(waiting_name_, {}), waiting_arguments_);
  } else if (access.address == TxSend::kPlace.address() && access.write) {
    const TxSend send = TxSend::decode(access.word);
    platform_.peek(node_, TxBuffer::kPlace.address(), mad);
    write('i', Track::kMads, access.time, "out: " + name_of(mad, send.command),
          arguments_of(mad, send.to_host, send.port, platform_.peek<TxPeer>({node_}).lid));
  }
}

void FirmwareTrace::write_profile(const cpu::RiscvCpu& core) const {
  const std::vector<cpu::FunctionCost> functions = core.profile();
  Picoseconds total;
  for (const cpu::FunctionCost& function : functions) {
    total += function.time;
  }
  report::write_whole_file(stem_.string() + ".profile.csv", [&](std::ostream& out) {
    out << "share,time_ns,instructions,function\n";
    for (const auto& [name, instructions, time] : functions) {
      out << fmt::format("{:.4f},{},{},{}\n", time.in_nanoseconds() / total.in_nanoseconds(),
                         time.count / sim::kCycle.count, instructions, report::csv_text(name));
    }
  });
}

void FirmwareTrace::finish() {
  if (in_handler_) {
    ended(std::max(last_time_, platform_.calendar().now()));
  }
  file_.stream() << "\n]}\n";
  file_.commit();
  if (const cpu::RiscvCpu* core = platform_.riscv_core(node_)) {
    write_profile(*core);
  }
}

}  // namespace verbena::platform
