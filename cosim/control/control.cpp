#include "verbena/cosim/control/control.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "verbena/cosim/control/tcb_control.hpp"
#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

using bridge::Words;
using formats::Fault;

constexpr std::uint32_t kBadInput = 2;

double share_of(const std::string& word, const char* option) {
  char* end = nullptr;
  const double share = std::strtod(word.c_str(), &end);
  if (*end != '\0' || std::isnan(share) || share < 0 || share > 1) {
    throw InputError({option}, "must be a number from 0 to 1, not " + text::quote(word));
  }
  return share;
}

Picoseconds step_of(const std::string& word) {
  const std::optional<double> time = formats::parse_picoseconds(word);
  if (!time || *time < 1e3 || *time > 3600e12) {
    throw InputError({"step"}, "must be a time from 1ns to 1h, not " + text::quote(word));
  }
  return nanoseconds(std::llround(*time / 1e3));
}

Answer changed(unsigned count) {
  return {"", fmt::format(R"({{"changed": {}}})", count)};
}

}  // namespace

void Control::handle(Server& server, const ClientId& client, const bridge::Message& request) {
  const Words words = bridge::split_words(request.body);
  try {
    const Answer answer = execute(words);
    if (words.front() == "step") {
      stepping_.emplace_back(client, request.call);
    } else if (tcb_writes_.use_count() > 1 && words.front() == "tcb") {
      writing_.push_back({client, request.call, answer});
    } else {
      server.reply(client, request.call, 0, bridge::join_words({answer.text, answer.json}));
    }
  } catch (const InputError& error) {
    server.reply(client, request.call, kBadInput, bridge::join_words({error.what(), ""}));
  }
}

void Control::repeat(const bridge::Message& request) {
  try {
    execute(bridge::split_words(request.body));
  } catch (const InputError&) {
    return;  // its user was told at the time
  }
}

void Control::answer_finished(Server& server) {
  if (tcb_writes_.use_count() == 1 || fabric_.pause_state.paused()) {
    for (const auto& [client, call, answer] : std::exchange(writing_, {})) {
      server.reply(client, call, 0, bridge::join_words({answer.text, answer.json}));
    }
  }
  if (stepping_.empty() || fabric_.pause_state.stepping()) {
    return;
  }
  const Answer status = show_status(fabric_);
  for (const auto& [client, call] : std::exchange(stepping_, {})) {
    server.reply(client, call, 0, bridge::join_words({"", status.json}));
  }
}

Answer Control::execute(const Words& words) {
  const auto is = [&](std::string_view command, std::size_t arguments) {
    return words.size() == arguments + 1 && words.front() == command;
  };
  if (is("status", 0)) {
    return show_status(fabric_);
  }
  if (is("link", 2)) {
    return change_link(words[1], words[2]);
  }
  if (is("errors", 4)) {
    return set_errors(words);
  }
  if (is("reset", 1)) {
    return changed(fabric_.session.faults().apply(
        {Fault::Kind::kReset, {fabric_.names.node(words[1], {"reset"})}}));
  }
  if (is("regs", 2)) {
    return show_registers(fabric_, fabric_.names.place(words[1], {"regs"}), words[2]);
  }
  if (words.size() >= 2 && words.front() == "tcb") {
    return run_tcb_command(fabric_, std::span(words).subspan(1), tcb_writes_);
  }
  if (is("objects", 1)) {
    return show_objects(fabric_, words[1]);
  }
  if (is("servers", 1)) {
    return show_servers(fabric_, words[1]);
  }
  if (is("node-desc", 2)) {
    fabric_.session.hosts()
        .driver(fabric_.names.node(words[1], {"node-desc"}))
        .state.set_description(words[2]);
    return changed(1);
  }
  if (is("ibsim", 2)) {
    return {run_ibsim_command(fabric_, words[2], {words[1]})};
  }
  if (is("pause", 0)) {
    fabric_.pause_state.pause();
  } else if (is("resume", 0)) {
    fabric_.pause_state.resume();
  } else if (is("step", 1)) {
    fabric_.pause_state.step(step_of(words[1]));
  } else if (is("stop", 0)) {
    stop_requested_ = true;
  } else {
    throw InputError({"ctl"}, "the simulator knows no such command");
  }
  return {"", show_status(fabric_).json};
}

Answer Control::change_link(const std::string& action, const std::string& where) {
  const Origin origin{"link " + action};
  if (action != "up" && action != "down") {
    throw InputError(origin, "expected up or down");
  }
  const formats::Place place = fabric_.names.place(where, origin);
  const unsigned count = fabric_.session.faults().apply(
      {action == "up" ? Fault::Kind::kLinkUp : Fault::Kind::kLinkDown, place});
  if (count == 0 && place.port) {
    const formats::PortRef port{place.node, *place.port};
    if (!fabric_.platform().peer(port) && (action == "up" || !fabric_.topology()[port].peer)) {
      throw InputError(origin,
                       fabric_.topology().port_name(port) + " has no cable to plug or pull");
    }
  }
  return changed(count);
}

// The words are the place, the bit error rate, the share of MADs and their attribute, or empty.
Answer Control::set_errors(const Words& words) {
  std::optional<formats::Place> where;
  if (!words[1].empty()) {
    where = fabric_.names.place(words[1], {"errors"});
  }
  std::vector<Fault> faults;
  if (where && !words[2].empty()) {
    faults.push_back({Fault::Kind::kBitErrors, *where, share_of(words[2], "--bits")});
  }
  if (where && !words[3].empty()) {
    Fault& fault = faults.emplace_back(Fault::Kind::kMadLoss, *where, share_of(words[3], "--mads"));
    if (!words[4].empty()) {
      const auto attribute = text::parse_c_number(words[4]);
      if (!attribute || *attribute > UINT16_MAX) {
        throw InputError({"--attribute"},
                         "must be an id such as 0x15, not " + text::quote(words[4]));
      }
      fault.attribute = static_cast<wire::AttributeId>(*attribute);
    }
  }
  for (const Fault& fault : faults) {
    fabric_.session.faults().apply(fault);
  }
  return show_errors(fabric_, where);
}

}  // namespace verbena::live
