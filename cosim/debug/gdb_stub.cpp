#include "verbena/cosim/debug/gdb_stub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "verbena/host/text/text.hpp"

namespace verbena::debug {
namespace {

using cpu::DebugTarget;
using cpu::Halt;

static_assert(std::endian::native == std::endian::little, "registers are sent as they lie");

constexpr const char* kOk = "OK";
constexpr const char* kFault = "E0e";    // EFAULT
constexpr const char* kInvalid = "E16";  // EINVAL
constexpr const char* kFull = "E1c";     // ENOSPC
constexpr unsigned kGeneralRegisters = DebugTarget::kProgramCounter + 1;
constexpr std::uint32_t kFirstWatchType = 2;
constexpr std::array kWatches{cpu::Watch::kWrite, cpu::Watch::kRead, cpu::Watch::kAccess};

struct Csr {
  const char* name;
  unsigned address;
};

// GDB is offered those that the core has.
constexpr auto kCsrs = std::to_array<Csr>(
    {{"mstatus", 0x300},    {"misa", 0x301},          {"mie", 0x304},       {"mtvec", 0x305},
     {"mcounteren", 0x306}, {"mcountinhibit", 0x320}, {"mscratch", 0x340},  {"mepc", 0x341},
     {"mcause", 0x342},     {"mtval", 0x343},         {"mip", 0x344},       {"tselect", 0x7A0},
     {"tdata1", 0x7A1},     {"tdata2", 0x7A2},        {"mcycle", 0xB00},    {"minstret", 0xB02},
     {"mcycleh", 0xB80},    {"minstreth", 0xB82},     {"mvendorid", 0xF11}, {"marchid", 0xF12},
     {"mimpid", 0xF13},     {"mhartid", 0xF14}});

// Without the OS ABI, GDB assumes Linux and steps with breakpoints, which miss traps.
std::string describe(const DebugTarget& target) {
  std::string xml =
      R"(<?xml version="1.0"?><target version="1.0"><architecture>riscv:rv32</architecture>)"
      R"(<osabi>none</osabi><feature name="org.gnu.gdb.riscv.cpu">)";
  const auto add = [&xml](std::string_view name, unsigned number) {
    xml += fmt::format(R"(<reg name="{}" bitsize="32" regnum="{}"/>)", name, number);
  };
  for (unsigned number = 0; number < DebugTarget::kProgramCounter; ++number) {
    add(fmt::format("x{}", number), number);
  }
  add("pc", DebugTarget::kProgramCounter);
  xml += R"(</feature><feature name="org.gnu.gdb.riscv.csr">)";
  for (const auto& [name, address] : kCsrs) {
    if (std::uint32_t value = 0; target.read_register(DebugTarget::kFirstCsr + address, value)) {
      add(name, DebugTarget::kFirstCsr + address);
    }
  }
  constexpr unsigned kPmpEntries = 16;
  for (unsigned entry = 0; entry < kPmpEntries; ++entry) {
    add(fmt::format("pmpaddr{}", entry), DebugTarget::kFirstCsr + 0x3B0 + entry);
    if (entry % 4 == 0) {
      add(fmt::format("pmpcfg{}", entry / 4), DebugTarget::kFirstCsr + 0x3A0 + entry / 4);
    }
  }
  return xml + "</feature></target>";
}

// So many words in hex, between commas.
template <std::size_t Count>
std::optional<std::array<std::uint32_t, Count>> numbers(std::string_view list) {
  const std::vector<std::string_view> pieces = text::split(list, ',');
  std::array<std::uint32_t, Count> values{};
  if (pieces.size() != Count) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < Count; ++i) {
    const std::optional<std::uint64_t> value = text::parse_hex(pieces[i]);
    if (!value || !std::in_range<std::uint32_t>(*value)) {
      return std::nullopt;
    }
    values[i] = static_cast<std::uint32_t>(*value);
  }
  return values;
}

std::pair<std::string_view, std::string_view> cut(std::string_view whole, char separator) {
  const std::size_t at = whole.find(separator);
  return {whole.substr(0, at), at == std::string_view::npos ? "" : whole.substr(at + 1)};
}

wire::Bytes bytes_of(std::string& data) {
  return {reinterpret_cast<std::uint8_t*>(data.data()), data.size()};
}

// With GDB's numbers for SIGINT, SIGTRAP and SIGABRT.
std::string stop_reply(const Halt& halt) {
  constexpr std::array kWatchNames{"watch", "rwatch", "awatch"};
  switch (halt.reason) {
    case Halt::Reason::kRequest:
      return "T02";
    case Halt::Reason::kCrash:
      return "T06";
    case Halt::Reason::kWatchpoint:
      return fmt::format("T05{}:{:x};", kWatchNames[static_cast<unsigned>(halt.watch)],
                         halt.address);
    case Halt::Reason::kStartOfHistory:
      return "T05replaylog:begin;";
    case Halt::Reason::kEndOfRun:
      return "T05replaylog:end;";
    default:
      return "T05";
  }
}

}  // namespace

GdbStub::Request GdbStub::take(char byte) {
  switch (reader_.take(byte)) {
    case PacketReader::Event::kNone:
      break;
    case PacketReader::Event::kInterrupt:
      // GDB evaluates a breakpoint's condition while the core is halted, and then resumes it
      // without telling its user. A Ctrl-C from that time must stop the core when it resumes.
      flags_.interrupt_queued = !flags_.running;
      return flags_.running ? Request::kInterrupt : Request::kNone;
    case PacketReader::Event::kResend:
      output_ += flags_.acknowledging ? last_sent_ : "";
      break;
    case PacketReader::Event::kBadPacket:
      output_ += flags_.acknowledging ? "-" : frame(kInvalid);
      break;
    case PacketReader::Event::kPacket:
      output_ += flags_.acknowledging ? "+" : "";
      // While the core runs, GDB may only interrupt it.
      return flags_.running ? Request::kNone : obey(reader_.payload());
  }
  return Request::kNone;
}

void GdbStub::halted(const Halt& halt) {
  stop_reply_ = stop_reply(halt);
  if (std::exchange(flags_.running, false)) {
    if (halt.reason == Halt::Reason::kCrash) {
      print(fmt::format("The firmware crashed: {}\n", halt.cause));
    }
    send(stop_reply_);
  }
}

void GdbStub::exited(std::uint8_t status) {
  if (std::exchange(flags_.running, false)) {
    send(fmt::format("W{:02x}", status));
  }
}

GdbStub::Request GdbStub::obey(std::string_view packet) {
  if (packet.empty()) {
    send("");
    return Request::kNone;
  }
  const char command = packet.front();
  if (text::contains("cCsS", packet.substr(0, 1))) {
    return resume(command, packet.substr(1));
  }
  if (packet == "bs" || packet == "bc") {
    return start_running(packet == "bs" ? Request::kStepBack : Request::kContinueBack, false);
  }
  if (command == 'k') {
    return Request::kKill;
  }
  if (command == 'D' || packet.starts_with("vKill")) {
    send(kOk);
    return command == 'D' ? Request::kDetach : Request::kKill;
  }
  send(command == 'q' || command == 'Q' ? query(packet) : answer(command, packet.substr(1)));
  return Request::kNone;
}

GdbStub::Request GdbStub::resume(char command, std::string_view arguments) {
  // C and S name a signal first, which means nothing to a core.
  const std::string_view address =
      command == 'C' || command == 'S' ? cut(arguments, ';').second : arguments;
  if (!address.empty()) {
    const auto start = numbers<1>(address);
    if (!start || !target_.write_register(DebugTarget::kProgramCounter, start->front())) {
      send(kInvalid);
      return Request::kNone;
    }
    has_written_ = true;
  }
  return start_running(Request::kResume, command == 's' || command == 'S');
}

GdbStub::Request GdbStub::start_running(Request request, bool stepping) {
  if (std::exchange(flags_.interrupt_queued, false)) {
    stop_reply_ = stop_reply({Halt::Reason::kRequest});
    send(stop_reply_);
    return Request::kNone;
  }
  flags_.stepping = stepping;
  if (flags_.stepping) {
    target_.halt_at_next_instruction();
  }
  flags_.running = true;
  return request;
}

void GdbStub::save(Saved& saved) const {
  saved.flags = flags_;
  saved.point_count = points_.size();
  std::ranges::copy(points_, saved.points.begin());
}

void GdbStub::restore(const Saved& saved) {
  flags_ = saved.flags;
  reader_ = {};
  output_.clear();
  points_.clear();
  target_.clear_points();
  for (const Point& point : std::span(saved.points).first(saved.point_count)) {
    insert(point, true);
  }
}

bool GdbStub::has_watchpoints() const {
  return points_.lower_bound({kFirstWatchType, 0, 0}) != points_.end();
}

std::string GdbStub::answer(char command, std::string_view arguments) {
  switch (command) {
    case '?':
      return stop_reply_;
    case 'H':
    case 'T':
      return kOk;  // there is one thread, and it is alive
    case 'g': {
      std::string all;
      for (unsigned number = 0; number < kGeneralRegisters; ++number) {
        all += read_register(number);
      }
      return all;
    }
    case 'G':
      return write_registers(0, kGeneralRegisters, arguments);
    case 'p': {
      const auto number = numbers<1>(arguments);
      return number ? read_register(number->front()) : kInvalid;
    }
    case 'P': {
      const auto [which, digits] = cut(arguments, '=');
      const auto number = numbers<1>(which);
      return number ? write_registers(number->front(), 1, digits) : kInvalid;
    }
    case 'm':
      return read_memory(arguments);
    case 'M':
    case 'X':
      return write_memory(arguments, command == 'M');
    case 'Z':
    case 'z':
      return set_point(arguments, command == 'Z');
    default:
      return "";
  }
}

std::string GdbStub::query(std::string_view packet) {
  text::Scanner scanner(packet);
  if (scanner.skip("qSupported")) {
    return fmt::format(
        "PacketSize={:x};qXfer:features:read+;QStartNoAckMode+;ReverseStep+;ReverseContinue+",
        kMaxPacketBytes);
  }
  if (scanner.skip("QStartNoAckMode")) {
    flags_.acknowledging = false;
    return kOk;
  }
  if (scanner.skip("qAttached")) {
    return "1";  // so GDB detaches when it quits, and does not kill
  }
  if (scanner.skip("qXfer:features:read:")) {
    const auto range = scanner.skip("target.xml:") ? numbers<2>(scanner.rest()) : std::nullopt;
    if (!range) {
      return kInvalid;
    }
    const std::string xml = describe(target_);
    const std::string rest = xml.substr(std::min<std::size_t>(range->front(), xml.size()));
    return (rest.size() > range->back() ? 'm' : 'l') + rest.substr(0, range->back());
  }
  if (scanner.skip("qRcmd,")) {
    const std::optional<std::string> command = from_hex(scanner.rest());
    if (!command) {
      return kInvalid;
    }
    print(monitor_(*command));
    return kOk;
  }
  return "";
}

std::string GdbStub::read_register(unsigned number) const {
  std::uint32_t value = 0;
  return target_.read_register(number, value)
             ? to_hex({reinterpret_cast<const char*>(&value), sizeof value})
             : kInvalid;
}

std::string GdbStub::write_registers(unsigned first, unsigned count, std::string_view digits) {
  const std::optional<std::string> bytes = from_hex(digits);
  if (!bytes || bytes->size() != count * sizeof(std::uint32_t)) {
    return kInvalid;
  }
  has_written_ = true;
  bool written = true;
  for (unsigned i = 0; i < count; ++i) {
    std::uint32_t value = 0;
    std::memcpy(&value, &(*bytes)[i * sizeof value], sizeof value);
    written = target_.write_register(first + i, value) && written;
  }
  return written ? kOk : kInvalid;
}

std::string GdbStub::read_memory(std::string_view arguments) {
  const auto range = numbers<2>(arguments);
  if (!range || range->back() == 0) {
    return kInvalid;
  }
  // A reply may be shorter than was asked for.
  std::string data(std::min<std::size_t>(range->back(), kMaxPacketBytes / 2), '\0');
  return target_.read_memory(range->front(), bytes_of(data)) ? to_hex(data) : kFault;
}

std::string GdbStub::write_memory(std::string_view arguments, bool in_hex) {
  const auto [where, content] = cut(arguments, ':');
  const auto range = numbers<2>(where);
  std::optional<std::string> data = in_hex ? from_hex(content) : std::string(content);
  if (!range || !data || data->size() != range->back()) {
    return kInvalid;
  }
  has_written_ = has_written_ || !data->empty();
  return data->empty() || target_.write_memory(range->front(), bytes_of(*data)) ? kOk : kFault;
}

std::string GdbStub::set_point(std::string_view arguments, bool on) {
  const auto point = numbers<3>(arguments);
  if (!point) {
    return kInvalid;
  }
  const auto [type, address, size] = *point;
  if (type >= kFirstWatchType + kWatches.size()) {
    return "";
  }
  const bool is_watch = type >= kFirstWatchType;
  if (is_watch && (size == 0 || size - 1 > ~address)) {
    return kInvalid;
  }
  if (on && points_.size() >= kMaxPoints) {
    return kFull;
  }
  insert({type, address, is_watch ? size : 0}, on);
  return kOk;
}

// GDB may repeat a packet, and may set a software and a hardware breakpoint at one address.
void GdbStub::insert(const Point& point, bool on) {
  const auto [type, address, size] = point;
  if (const bool changed = on ? points_.insert(point).second : points_.erase(point) > 0; !changed) {
    return;
  }
  if (type >= kFirstWatchType) {
    target_.set_watchpoint(address, size, kWatches[type - kFirstWatchType], on);
  } else if (!points_.contains({1 - type, address, 0})) {
    target_.set_breakpoint(address, on);
  }
}

void GdbStub::print(std::string_view text) {
  constexpr std::size_t kPiece = 1024;
  for (std::size_t start = 0; start < text.size(); start += kPiece) {
    send('O' + to_hex(text.substr(start, kPiece)));
  }
}

void GdbStub::send(std::string_view payload) {
  last_sent_ = frame(payload);
  output_ += last_sent_;
}

}  // namespace verbena::debug
