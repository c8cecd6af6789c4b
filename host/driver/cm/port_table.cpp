#include "verbena/host/driver/cm/port_table.hpp"

#include <cerrno>

#include "verbena/host/driver/file.hpp"

namespace verbena::driver::cm {

void PortTable::add(Binding& binding) {
  if (binding.port == 0) {
    binding.port = ephemeral_port(binding.space);
  }
  check_free(binding, binding.reusable);
  bindings_.emplace(service_id(binding.space, binding.port), &binding);
}

void PortTable::remove(const Binding& binding) {
  for (auto [at, end] = bindings_.equal_range(service_id(binding.space, binding.port)); at != end;
       ++at) {
    if (at->second == &binding) {
      bindings_.erase(at);
      return;
    }
  }
}

void PortTable::listen(Binding& binding) const {
  check_free(binding, false);
  binding.reusable = false;
  binding.listening = true;
}

Endpoint* PortTable::listener(wire::cm::ServiceId service, Address::Family family,
                              const Manager& device) const {
  for (auto [at, end] = bindings_.equal_range(service); at != end; ++at) {
    const Binding& binding = *at->second;
    if (binding.listening && binding.only.value_or(family) == family &&
        (binding.device == nullptr || binding.device == &device)) {
      return binding.endpoint;
    }
  }
  return nullptr;
}

void PortTable::check_free(const Binding& binding, bool may_reuse) const {
  for (auto [at, end] = bindings_.equal_range(service_id(binding.space, binding.port)); at != end;
       ++at) {
    const Binding& other = *at->second;
    const bool apart =
        (binding.only && other.only && binding.only != other.only) ||
        (binding.device != nullptr && other.device != nullptr && binding.device != other.device);
    if (&other != &binding && !apart && !(may_reuse && other.reusable)) {
      throw FileError(EADDRINUSE);
    }
  }
}

std::uint16_t PortTable::ephemeral_port(PortSpace space) {
  // Linux's ip_local_port_range.
  constexpr unsigned kFirst = 32768;
  constexpr unsigned kCount = 61000 - kFirst;
  for (unsigned tries = 0; tries < kCount; ++tries) {
    const auto port = static_cast<std::uint16_t>(kFirst + ports_tried_++ % kCount);
    if (!bindings_.contains(service_id(space, port))) {
      return port;
    }
  }
  throw FileError(EADDRNOTAVAIL);
}

}  // namespace verbena::driver::cm
