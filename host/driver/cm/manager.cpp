#include "verbena/host/driver/cm/manager.hpp"

#include "verbena/host/driver/cm/endpoint.hpp"

namespace verbena::driver::cm {

Manager::Manager(Driver& its_driver)
    : driver(its_driver),
      directory(driver.directory),
      port(driver),
      agent(driver.device, port,
            [this](CommId id, const wire::Mad& request) { return admit(id, request); }) {
  Driver& first = directory.first_adapter() != nullptr ? *directory.first_adapter() : driver;
  if (!first.cm_ids) {
    first.cm_ids = std::make_shared<HostIds>();
  }
  ids = first.cm_ids;
  driver.state.add_observer([this] { groups.port_changed(); });
  driver.verbs.add_reset_observer([this] {
    for (const auto& [handle, endpoint] : ids->endpoints) {
      endpoint->chip_was_reset(*this);
    }
  });
}

Manager* Manager::of(Driver& driver) {
  if (!driver.connection_manager) {
    AgentSpec spec{driver.directory.self().port, wire::MadClass::kCommunication,
                   wire::cm::kClassVersion};
    spec.methods.set(raw(wire::Method::kSend));
    const auto receive = [&driver](const Arrival& arrival) {
      wire::Mad message;
      std::ranges::copy(arrival.mad, message.begin());
      driver.connection_manager->receive(message, arrival.peer);
    };
    if (driver.mads.add_agent(spec, receive)) {
      driver.connection_manager = std::make_shared<Manager>(driver);
    }
  }
  return driver.connection_manager.get();
}

// perftest connects while its server is only about to listen. That server wins on real hosts, which
// have cores to spare, so a request to a host where a program is at work waits a little.
void Manager::receive(const wire::Mad& message, const wire::MadAddress& from, Picoseconds waited) {
  constexpr Picoseconds kGrace = milliseconds(500);
  constexpr Picoseconds kPause = milliseconds(5);
  if (wire::mad::kAttribute.get(message) != wire::cm::req::kId || ids->endpoints.empty() ||
      waited >= kGrace || listener_for(message) != nullptr) {
    return agent.receive(message, from);
  }
  driver.device.call_at(driver.device.now() + kPause,
                        [=, this] { receive(message, from, waited + kPause); });
}

Endpoint* Manager::listener_for(const wire::Mad& request) const {
  const ServiceId service = service_in(request);
  const std::optional<Ends> ends = ends_in(private_data_in(request), service);
  return ends ? ids->bindings.listener(service, ends->local.family, *this) : nullptr;
}

Agent::Admission Manager::admit(CommId id, const wire::Mad& request) {
  Endpoint* const listener = listener_for(request);
  return listener != nullptr
             ? listener->admit(*this, id, request,
                               *ends_in(private_data_in(request), service_in(request)))
             : Agent::Admission{};
}

}  // namespace verbena::driver::cm
