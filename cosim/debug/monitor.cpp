#include "verbena/cosim/debug/monitor.hpp"

#include <fmt/format.h>

#include <bit>

#include "verbena/cosim/control/inspection.hpp"
#include "verbena/cosim/control/tcb_control.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/firmware/regs/cpu.hpp"
#include "verbena/firmware/regs/forwarding.hpp"
#include "verbena/firmware/regs/port.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/rtl_models/cpu/riscv/riscv_cpu.hpp"

namespace verbena::debug {
namespace {

using formats::PortRef;
namespace forwarding = regs::forwarding;

constexpr unsigned kMulticastEntries = 4096;
constexpr unsigned kPortsPerPosition = 16;

[[noreturn]] void refuse(const std::string& cause) {
  throw InputError({"monitor"}, cause);
}

// A command's node and arguments.
struct Question {
  platform::Platform& platform;
  formats::NodeIndex index;
  bool& stops_at_end;
  std::vector<std::string> words;  // after the command
  std::string name;
  std::optional<std::uint64_t> number;

  const formats::Node& node() const { return platform.topology()[index]; }
  unsigned first_port() const { return node().is_switch() ? 0 : 1; }
  bool asks_for(unsigned candidate) const { return !number || *number == candidate; }

  // The one that was named, or all.
  std::vector<PortRef> ports() const {
    std::vector<PortRef> found;
    for (unsigned port = first_port(); port <= node().port_count(); ++port) {
      if (asks_for(port)) {
        found.push_back({index, static_cast<PortNumber>(port)});
      }
    }
    if (found.empty()) {
      refuse(fmt::format("{} has no port {}", node().name, number.value_or(0)));
    }
    return found;
  }

  forwarding::Limits limits() const {
    if (!node().is_switch()) {
      refuse(node().name + " is no switch, so it has no forwarding tables");
    }
    return platform.peek<forwarding::Limits>({index});
  }
};

// The core's, as in a trace. Within a handler it runs ahead of the calendar's.
std::string show_time(const Question& question) {
  std::array<std::uint8_t, sizeof(Picoseconds)> bytes{};
  question.platform.riscv_core(question.index)
      ->read_memory(regs::cpu::Time::kPlace.address(), bytes);
  const auto now = std::bit_cast<Picoseconds>(bytes);
  return fmt::format("{} ({} ns)\n", report::readable(now), now.count / nanoseconds(1).count);
}

std::string show_registers(const Question& question) {
  formats::Place place{question.index};
  if (question.number) {
    place.port = question.ports().front().port;
  }
  return live::list_registers(question.platform, place, question.name);
}

// Also what lies above the top, as a manager may write the table first.
std::string show_linear_table(const Question& question) {
  const unsigned top = raw(question.limits().linear_top);
  std::vector<std::uint8_t> table(forwarding::LinearTable::kPlace.size);
  question.platform.peek(question.index, forwarding::LinearTable::kPlace.address(), table);
  std::string text = fmt::format("Top LID {}\n", top);
  for (unsigned lid = 0; lid < table.size(); ++lid) {
    if (table[lid] != raw(kNoPort) && question.asks_for(lid)) {
      text += fmt::format("LID {:<5} port {}{}\n", lid, table[lid],
                          lid > top ? "  (above the top)" : "");
    }
  }
  return text;
}

std::string show_multicast_table(const Question& question) {
  constexpr unsigned kPositions = forwarding::MulticastTable::kCount / kMulticastEntries;
  std::string text = fmt::format("Top MLID {:#x}\n", raw(question.limits().multicast_top));
  for (unsigned entry = 0; entry < kMulticastEntries; ++entry) {
    std::vector<unsigned> ports;
    for (unsigned first = 0; first <= question.node().port_count(); first += kPortsPerPosition) {
      const auto mask = question.platform.peek<forwarding::MulticastTable>(
          {question.index}, entry * kPositions + first / kPortsPerPosition);
      for (unsigned bit = 0; bit < kPortsPerPosition; ++bit) {
        if ((mask.ports >> bit & 1) != 0) {
          ports.push_back(first + bit);
        }
      }
    }
    if (const unsigned lid = raw(kFirstMulticastLid) + entry;
        !ports.empty() && question.asks_for(lid)) {
      text += fmt::format("MLID {:#x} ports {}\n", lid, fmt::join(ports, " "));
    }
  }
  return text;
}

// Neighbouring inputs with the same map share a line.
std::string show_sl2vl(const Question& question) {
  const unsigned last_input = question.node().is_switch() ? question.node().port_count() : 0;
  std::string text = "Out  In       SL 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15\n";
  for (const PortRef port : question.ports()) {
    const auto map_of = [&](unsigned input) {
      std::string vls;
      for (unsigned sl = 0; sl < kServiceLevels; ++sl) {
        const auto half = question.platform.peek<regs::port::Sl2Vl>(port, 2 * input + sl / 8);
        vls += fmt::format("{:3}", half.value >> sl % 8 * 4 & 0xF);
      }
      return vls;
    };
    for (unsigned first = 0, input = 0; input <= last_input; ++input) {
      if (input == last_input || map_of(input + 1) != map_of(input)) {
        text +=
            fmt::format("{:<4} {:<10}{}\n", raw(port.port),
                        first == input ? std::to_string(input) : fmt::format("{}-{}", first, input),
                        map_of(input));
        first = input + 1;
      }
    }
  }
  return text;
}

std::string show_arbitration(const Question& question) {
  using regs::port::Arbitration;
  constexpr unsigned kEntries = Arbitration::kCount / 2;
  std::string text;
  for (const PortRef port : question.ports()) {
    const auto table_at = [&](unsigned first) {
      std::string entries;
      for (unsigned index = first; index < first + kEntries; ++index) {
        if (const auto entry = question.platform.peek<Arbitration>(port, index); entry.weight > 0) {
          entries += fmt::format(" {}:{}", raw(entry.vl), entry.weight);
        }
      }
      return entries.empty() ? " none" : entries;
    };
    text += fmt::format("Port {}  limit {}  high{}  low{}\n", raw(port.port),
                        question.platform.peek<regs::port::HighLimit>(port).limit,
                        table_at(kEntries), table_at(0));
  }
  return text;
}

std::string show_pkeys(const Question& question) {
  using regs::port::Pkey;
  std::string text;
  for (const PortRef port : question.ports()) {
    text += fmt::format("Port {} ", raw(port.port));
    for (unsigned index = 0; index < Pkey::kCount; ++index) {
      if (const auto key = raw(question.platform.peek<Pkey>(port, index).key); key != 0) {
        text += fmt::format(" {}:{:#06x}", index, key);
      }
    }
    text += '\n';
  }
  return text;
}

std::string show_connections(const Question& question) {
  return live::show_tcbs(question.platform, question.index, question.words);
}

std::string stop_at_end(const Question& question) {
  question.stops_at_end = true;
  return "The core will halt when the run ends.\n";
}

std::string show_help(const Question& question);

struct Command {
  std::string_view name;
  std::string_view arguments;
  std::string_view about;
  std::string (*show)(const Question&);
};

constexpr auto kCommands = std::to_array<Command>({
    {"help", "", "This list", show_help},
    {"time", "", "The simulated time", show_time},
    {"regs", "[NAME] [PORT]", "Registers by field; NAME is a register, a block or a glob",
     show_registers},
    {"lft", "[LID]", "The port for each unicast LID that has one", show_linear_table},
    {"mft", "[MLID]", "The ports for each multicast LID that has any", show_multicast_table},
    {"sl2vl", "[PORT]", "The VL for each output, input and SL", show_sl2vl},
    {"vlarb", "[PORT]", "The arbitration tables, as VL:WEIGHT", show_arbitration},
    {"pkeys", "[PORT]", "The partition tables, as INDEX:P_KEY", show_pkeys},
    {"tcb", "[TID] [NAME...]", "A NIC's TCP connections, or the fields of one", show_connections},
    {"stop-at-end", "", "Halts when the run ends, so that you can go back from there", stop_at_end},
});

std::string show_help(const Question& /*question*/) {
  std::string text;
  for (const Command& command : kCommands) {
    text += fmt::format("{:<12}{:<17}{}\n", command.name, command.arguments, command.about);
  }
  return text;
}

const Command& find_command(std::string_view word) {
  std::vector<std::string_view> known;
  for (const Command& command : kCommands) {
    if (known.emplace_back(command.name) == text::lower_case(word) || word.empty()) {
      return command;
    }
  }
  const std::string suggestion = text::suggestion(word, known);
  refuse("there is no command " + text::quote(word) +
         (suggestion.empty() ? "; `monitor help` lists them" : suggestion));
}

}  // namespace

std::string run_monitor_command(platform::Platform& platform, formats::NodeIndex node,
                                std::string_view command, bool& stops_at_end) try {
  text::Scanner words(command);
  const Command& found = find_command(words.word());
  Question question{platform, node, stops_at_end};
  while (!words.at_end()) {
    const std::string_view word = words.word();
    question.words.emplace_back(word);
    if (text::contains(found.arguments, "...")) {
      continue;
    }
    const std::optional<std::uint64_t> number = text::parse_c_number(word);
    if (number && !question.number && !found.arguments.empty()) {
      question.number = number;
    } else if (!number && question.name.empty() && text::contains(found.arguments, "NAME")) {
      question.name = word;
    } else {
      refuse(fmt::format("{} takes {}", found.name,
                         found.arguments.empty() ? "no arguments" : found.arguments));
    }
  }
  return found.show(question);
} catch (const InputError& error) {
  return std::string(error.what()) + '\n';
}

}  // namespace verbena::debug
