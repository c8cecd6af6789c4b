#include "verbena/cosim/platform/builtin_manager.hpp"

#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/firmware/wire/sa.hpp"

namespace verbena::platform {

using wire::MadClass;

namespace {

sm::Options with_threads(sm::Options options, unsigned threads) {
  options.threads = threads;
  return options;
}

}  // namespace

BuiltinManager::BuiltinManager(Platform& platform, Hosts& hosts, unsigned threads)
    : platform_(platform),
      port_(manager_port(platform.scenario())),
      driver_(hosts.driver(port_.node)),
      manager_(*this, with_threads(platform.scenario().manager.options, threads)) {
  for (const MadClass mad_class :
       {MadClass::kDirectedRoute, MadClass::kLidRouted, MadClass::kSubnetAdministration}) {
    add_agent(mad_class);
  }
  if (platform.scenario().manager.options.congestion.enabled == true) {
    add_agent(MadClass::kCongestion);
  }
}

void BuiltinManager::add_agent(MadClass mad_class) {
  const bool is_sa = mad_class == MadClass::kSubnetAdministration;
  const bool is_congestion = mad_class == MadClass::kCongestion;
  const std::uint8_t version = is_congestion ? wire::congestion::kClassVersion : 1;
  const driver::AgentSpec spec{
      .port = port_.port,
      .mad_class = mad_class,
      .class_version = is_sa ? std::uint8_t{wire::sa::kClassVersion} : version,
      .methods = is_congestion ? std::bitset<128>() : std::bitset<128>().set(),
      .rmpp = is_sa};
  const auto pass_on = [this](const driver::Arrival& arrival) {
    if (!arrival.timed_out) {
      manager_.receive(arrival.mad, arrival.peer);
      stop_if_up();
    }
  };
  agents_[mad_class] = driver_.mads.add_agent(spec, pass_on).value();
}

void BuiltinManager::bring_up() {
  bringing_up_ = true;
  driver_.state.claim_for_manager(port_.port);
  manager_.sweep();
  platform_.calendar().run_until(kNever);
  if (const auto& failure = manager_.report().failure) {
    throw InputError(platform_.scenario().manager.routing_origin, *failure);
  }
}

void BuiltinManager::keep_watch() {
  manager_.keep_watch();
  driver_.state.add_observer([this] {
    const auto& info = driver_.state.ports().at(port_.port).info;
    manager_.own_port_is(wire::port_info::kState.get(info));
  });
  driver_.state.when_known([] {});  // which makes the driver ask for port events
}

// The manager repeats its own requests. The driver repeats the segments of its long answers.
void BuiltinManager::send(wire::ConstBytes mad, const wire::MadAddress& to) {
  constexpr driver::Patience kForRequests{milliseconds(1'000)};
  constexpr driver::Patience kForAnswers{.retries = 3};
  driver_.mads.send(agents_.at(wire::mad::kClass.get(mad)), mad, to,
                    wire::is_response(wire::mad::kMethod.get(mad)) ? kForAnswers : kForRequests);
}

void BuiltinManager::wake_at(Picoseconds time) {
  platform_.calendar(port_.node).at<&BuiltinManager::wake>(time, this);
}

void BuiltinManager::wake() {
  manager_.wake();
  stop_if_up();
}

void BuiltinManager::stop_if_up() {
  if (bringing_up_ && !manager_.sweeping()) {
    bringing_up_ = false;
    platform_.calendar(port_.node).stop_soon();
  }
}

}  // namespace verbena::platform
