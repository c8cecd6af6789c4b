#include "verbena/cosim/testing/firmware_bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/firmware/agents/smp_request.hpp"
#include "verbena/firmware/regs/mailbox.hpp"

namespace verbena::testing {
namespace {

FirmwareBench::SmpData data_of(wire::ConstBytes smp) {
  FirmwareBench::SmpData data{};
  std::ranges::copy(smp.subspan(wire::smp::kDataOffset, data.size()), data.begin());
  return data;
}

}  // namespace

std::string& image_under_test() {
  static std::string image;
  return image;
}

FirmwareBench::FirmwareBench(const std::string& node, const std::string& fabric,
                             std::vector<std::string> settings)
    : scenario_(formats::load_scenario(fabric, settings, formats::BareTopology::kIdle)),
      node_(formats::NodeNames(scenario_.topology).node(node, {"FirmwareBench"})) {
  const char* const chip = scenario_.topology[node_].is_switch() ? "switch" : "nic";
  settings.push_back("firmware.group.under_test.nodes=" + report::json_string(node));
  settings.push_back(fmt::format("firmware.group.under_test.{}={}", chip,
                                 report::json_string(image_under_test())));
  scenario_ = formats::load_scenario(fabric, settings, formats::BareTopology::kIdle);
  session_.emplace(scenario_, platform::RunOptions{.attach_modules = [this](auto& platform) {
                     platform_ = &platform;
                     platform.core(node_).add_observer(static_cast<cpu::Observer&>(*this));
                   }});
  check_firmware();
}

void FirmwareBench::check_firmware() const {
  if (const auto& failure = platform_->failure()) {
    throw std::runtime_error(failure->text);
  }
}

void FirmwareBench::run_for(Picoseconds time) {
  for (const Picoseconds end = session_->now() + time; session_->now() < end;) {
    session_->run_until(end);
    check_firmware();
  }
}

FirmwareBench::Response FirmwareBench::get(wire::AttributeId attribute, std::uint32_t modifier) {
  return exchange(wire::Method::kGet, attribute, modifier, {});
}

FirmwareBench::Response FirmwareBench::set(wire::AttributeId attribute, std::uint32_t modifier,
                                           const SmpData& data) {
  return exchange(wire::Method::kSet, attribute, modifier, data);
}

FirmwareBench::Response FirmwareBench::exchange(wire::Method method, wire::AttributeId attribute,
                                                std::uint32_t modifier, const SmpData& data) {
  constexpr Picoseconds kTimeout = milliseconds(20);
  wire::Mad smp = firmware::new_smp(method, attribute);
  wire::mad::kModifier.set(smp, modifier);
  std::ranges::copy(data, wire::smp::data(smp).begin());
  const formats::Node& target = scenario_.topology[node_];
  const Lid lid =
      peek<regs::port::Address>(target.is_switch() ? 0 : raw(*target.first_cabled_port())).lid;

  const formats::PortRef from = platform::manager_port(scenario_);
  driver::MadLayer& mads = session_->hosts().driver(from.node).mads;
  std::optional<Response> response;
  const auto take = [&](const driver::Arrival& arrival) {
    if (!arrival.timed_out) {
      response = {wire::mad::kStatus.get(arrival.mad), data_of(arrival.mad)};
      platform_->calendar().stop();
    }
  };
  const driver::AgentId agent =
      mads.add_agent({from.port, wire::MadClass::kLidRouted, 1}, take).value();
  mads.send(agent, smp, {.lid = lid}, {kTimeout});
  session_->run_until(session_->now() + kTimeout);
  mads.remove_agent(agent);
  check_firmware();
  if (!response) {
    throw std::runtime_error(fmt::format(
        "{} did not answer an SMP for attribute {:#x} within 20 ms", target.name, raw(attribute)));
  }
  return *response;
}

void FirmwareBench::accessed(const cpu::Access& access) {
  using namespace regs::mailbox;
  if (access.write && access.address == TxSend::kPlace.address()) {
    wire::Mad mad;
    platform_->peek(node_, TxBuffer::kPlace.address(), mad);
    if (wire::mad::kMethod.get(mad) == wire::Method::kTrap &&
        !TxSend::decode(access.word).to_host) {
      traps_.push_back(data_of(mad));
    }
  }
}

void FirmwareBench::logged(Picoseconds /*time*/, std::string_view text, std::uint32_t value) {
  log_.push_back(fmt::format("{} {}", text, value));
}

}  // namespace verbena::testing
