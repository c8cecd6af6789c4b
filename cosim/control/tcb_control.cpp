#include "verbena/cosim/control/tcb_control.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <nlohmann/json.hpp>

#include "verbena/host/driver/offload/socket.hpp"
#include "verbena/host/driver/pci/function_driver.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/rtl_models/nic/tcp/card/card.hpp"

namespace verbena::live {
namespace {

using offload::Tcb;
using regs::tcb::NamedField;
using TcbJson = nlohmann::ordered_json;

[[noreturn]] void refuse_tcb(const std::string& why) {
  throw InputError({"tcb"}, why);
}

std::string state_name(const Tcb& block) {
  constexpr std::array kNames{"CLOSED",      "LISTEN",     "SYN_SENT",   "SYN_RCVD",
                              "ESTABLISHED", "CLOSE_WAIT", "FIN_WAIT_1", "CLOSING",
                              "LAST_ACK",    "FIN_WAIT_2", "TIME_WAIT"};
  return raw(block.state()) < kNames.size() ? kNames[raw(block.state())] : "?";
}

std::string overlay_name(regs::tcb::Overlay overlay) {
  using enum regs::tcb::Overlay;
  return overlay == kPlain ? "plain" : overlay == kDdp ? "ddp" : overlay == kRdma ? "rdma" : "?";
}

TcbJson summary_of(Tid tid, const Tcb& block) {
  const auto end = [](Ipv4Address address, TcpPort port) {
    return port == TcpPort{} ? "*" : fmt::format("{}:{}", driver::dotted(address), raw(port));
  };
  const FourTuple tuple = block.tuple();
  return {{"tid", raw(tid)},
          {"state", state_name(block)},
          {"local", end(tuple.local_address, tuple.local_port)},
          {"peer", end(tuple.peer_address, tuple.peer_port)},
          {"overlay", overlay_name(block.overlay())}};
}

template <class Number>
std::string tcb_row(Number tid, const std::string& state, const std::string& local,
                    const std::string& peer, const std::string& overlay) {
  return fmt::format("{:>5}  {:<11}  {:<21}  {:<21}  {}\n", tid, state, local, peer, overlay);
}

std::string tcb_heading() {
  return tcb_row("TID", "State", "Local", "Peer", "Overlay");
}

std::string row_of(const TcbJson& summary) {
  return tcb_row(summary["tid"].get<unsigned>(), summary["state"], summary["local"],
                 summary["peer"], summary["overlay"]);
}

Answer list_tcbs(const offload::TcpEngine* engine, const std::vector<Tid>& tids) {
  std::string text = tids.empty() ? "No connections.\n" : tcb_heading();
  TcbJson list = TcbJson::array();
  for (const Tid tid : tids) {
    list.push_back(summary_of(tid, engine->read(tid)));
    text += row_of(list.back());
  }
  return {text, TcbJson{{"connections", list}}.dump(2)};
}

// Of those that the TCB has under its overlay.
std::vector<NamedField> fields_named(const Tcb& block, const std::string& pattern) {
  std::vector<NamedField> found;
  std::vector<std::string_view> known;
  const NamedField* elsewhere = nullptr;
  for (const NamedField& field : regs::tcb::kNamedFields) {
    known.emplace_back(field.name);
    if (fnmatch(pattern.c_str(), field.name, FNM_CASEFOLD) != 0) {
      continue;
    }
    if (!field.overlay || field.overlay == block.overlay()) {
      found.push_back(field);
    } else {
      elsewhere = &field;
    }
  }
  if (found.empty() && elsewhere != nullptr) {
    refuse_tcb(fmt::format("{} is in the {} overlay, and this connection has the {} one",
                           elsewhere->name, overlay_name(*elsewhere->overlay),
                           overlay_name(block.overlay())));
  }
  if (found.empty()) {
    refuse_tcb("no field is named " + text::quote(pattern) + text::suggestion(pattern, known));
  }
  return found;
}

Answer show_tcb(Tid tid, const Tcb& block, std::span<const std::string> patterns) {
  TcbJson json = summary_of(tid, block);
  std::string text = patterns.empty() ? tcb_heading() + row_of(json) + '\n' : "";
  const std::array<std::string, 1> all{"*"};
  for (const std::string& pattern : patterns.empty() ? std::span(all) : patterns) {
    for (const auto& [name, field, overlay] : fields_named(block, pattern)) {
      json["fields"][name] = block[field];
      text += fmt::format("{:<30} {:>10}", name, block[field]);
      text += field.width > 8 ? fmt::format("  {:#x}\n", block[field]) : "\n";
    }
  }
  return {text, json.dump(2)};
}

regs::tcb::Update update_for(const Tcb& block, const std::string& assignment) {
  const std::vector<std::string_view> sides = text::split(assignment, '=');
  if (sides.size() != 2) {
    refuse_tcb("expected NAME=VALUE, not " + text::quote(assignment));
  }
  const std::vector<NamedField> fields = fields_named(block, std::string(sides[0]));
  if (fields.size() > 1) {
    refuse_tcb(fmt::format("{} names {} fields, and only one can be set", text::quote(sides[0]),
                           fields.size()));
  }
  const auto& [name, field, overlay] = fields.front();
  const std::optional<std::uint64_t> value = text::parse_c_number(sides[1]);
  if (!value || *value > field.largest()) {
    refuse_tcb(fmt::format("{} must be a number from 0 to {}, not {}", name, field.largest(),
                           text::quote(sides[1])));
  }
  return field.becomes(static_cast<std::uint32_t>(*value));
}

// One host's TCB memory.
class TcbMemory {
 public:
  TcbMemory(platform::Platform& platform, formats::NodeIndex host)
      : name_(text::quote(platform.topology()[host].name)) {
    if (platform.topology()[host].is_switch()) {
      refuse_tcb(name_ + " is a switch, which has no TCB memory");
    }
    if (const offload::Card* const card = platform.nic(host).card_in_use()) {
      engine_ = &card->tcp();
      tids_ = engine_->in_use();
      std::ranges::sort(tids_);
    }
  }

  // Once tid_named() has succeeded.
  const offload::TcpEngine& engine() const { return *engine_; }

  Tid tid_named(const std::string& word) const {
    const std::optional<std::uint64_t> number = text::parse_c_number(word);
    const auto tid = static_cast<Tid>(number.value_or(0));
    if (number != raw(tid) || !std::ranges::binary_search(tids_, tid)) {
      refuse_tcb(fmt::format("{} has no connection whose TID is {}", name_, text::quote(word)));
    }
    return tid;
  }

  // The words are none, or a TID and the names of fields.
  Answer show(std::span<const std::string> words) const {
    if (words.empty()) {
      return list_tcbs(engine_, tids_);
    }
    const Tid tid = tid_named(words.front());
    return show_tcb(tid, engine_->read(tid), words.subspan(1));
  }

 private:
  std::string name_;
  const offload::TcpEngine* engine_ = nullptr;  // null until the card is first used
  std::vector<Tid> tids_;
};

}  // namespace

std::string show_tcbs(platform::Platform& platform, formats::NodeIndex host,
                      std::span<const std::string> words) {
  return TcbMemory(platform, host).show(words).text;
}

Answer run_tcb_command(const Controlled& fabric, std::span<const std::string> words,
                       const std::shared_ptr<void>& token) {
  const formats::NodeIndex host = fabric.names.node(words[0], {"tcb"});
  const TcbMemory memory(fabric.platform(), host);
  const auto items = words.subspan(std::min<std::size_t>(2, words.size()));
  if (std::ranges::none_of(items, [](const auto& item) { return text::contains(item, "="); })) {
    return memory.show(words.subspan(1));
  }
  const Tid tid = memory.tid_named(words[1]);
  const Tcb block = memory.engine().read(tid);
  std::vector<regs::tcb::Update> updates;
  for (const std::string& item : items) {
    updates.push_back(update_for(block, item));
  }
  if (!memory.engine().is_claimed(tid)) {
    refuse_tcb("the host has released that TID, so its fields cannot be set");
  }
  if (fabric.session.hosts().driver(host).device.function()->is_lent()) {
    refuse_tcb("a program drives that NIC with a driver of its own, which alone can set fields");
  }
  for (const regs::tcb::Update& update : updates) {
    driver::OffloadDriver::of(fabric.session.hosts().driver_on_kernel_thread(host))
        ->set_tcb(tid, update, [token](OffloadStatus /*status*/) {});
  }
  return {fabric.pause_state.paused() ? "The card will obey once time passes.\n" : "",
          TcbJson{{"changed", updates.size()}}.dump()};
}

}  // namespace verbena::live
