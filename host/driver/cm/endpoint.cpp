#include "verbena/host/driver/cm/endpoint.hpp"

#include <cerrno>

#include "verbena/host/driver/cm/channel.hpp"

// An endpoint's addresses, route, options and groups. Its connection is in endpoint_connection.cpp.
namespace verbena::driver::cm {
namespace {

using enum Address::Family;
namespace record = wire::sa::path_record;

}  // namespace

Endpoint::Endpoint(Manager& manager, Channel& its_channel, PortSpace space, QpKind kind)
    : handle{++manager.ids->handles_made},
      channel(&its_channel),
      manager_(&manager),
      binding_{this, space},
      kind_(kind) {
  manager_->ids->endpoints.emplace(raw(handle), this);
  // Scattered, so that a reused QP is unlikely to take an earlier connection's packets.
  constexpr std::uint32_t kSpread = 0x9E37'79B1;
  local_.starting_psn = (raw(handle) + raw(manager.directory.self().address)) * kSpread >> 8;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only private data can be refused, and it sends none
Endpoint::~Endpoint() {
  manager_->ids->endpoints.erase(raw(handle));
  for (const auto& [member, membership] : memberships) {
    manager_->groups.leave(member);
  }
  manager_->port.cancel(route_query_);
  manager_->agent.release(connection_);
  manager_->ids->bindings.remove(binding_);
}

void Endpoint::bind(const Address& address) {
  require(State::kIdle);
  if (address.family == kNone) {
    throw FileError(EINVAL);
  }
  const auto host = address.host(manager_->directory);
  Manager* const device = host ? channel->device_with(host->address) : nullptr;
  if (device == nullptr) {
    throw FileError(EADDRNOTAVAIL);
  }
  // As in Linux. libfabric would else tell its peers to connect to 127.0.0.1.
  const bool names_device = !address.is_wildcard() && !address.is_loopback();
  binding_.device = names_device || channel->devices().size() == 1 ? device : nullptr;
  binding_.port = address.port;
  restrict_family(address);
  manager_->ids->bindings.add(binding_);
  ends_.local = address;
  ends_.local.port = binding_.port;
  manager_ = device;
  has_device_ = names_device;
  state_ = State::kBound;
}

// Only the IPv6 wildcard can stand for both families.
void Endpoint::restrict_family(const Address& local) {
  if (local.ipv4()) {
    binding_.only = kIpv4;
  } else if (own_family_only_.value_or(false) || !local.is_wildcard()) {
    binding_.only = kIpv6;
  } else {
    binding_.only.reset();
  }
}

void Endpoint::resolve_address(const Address& source, const Address& destination) {
  if (destination.family == kNone) {
    throw FileError(EINVAL);
  }
  if (state_ == State::kIdle) {
    bind(source.family == kNone ? Address{destination.family} : source);
  }
  require(State::kBound);
  if (ends_.local.family != destination.family) {
    throw FileError(EINVAL);
  }
  // A group is reached through the host's own port.
  const auto host =
      destination.is_group() ? manager_->directory.self() : destination.host(manager_->directory);
  if (!host) {
    return post(make_event(EventType::kAddressError, -EHOSTUNREACH));
  }
  // Another host is reached through the first device, unless the id is bound to another.
  if (Manager* const device = channel->device_with(host->address);
      device != nullptr && !has_device_) {
    manager_ = device;
  }
  const Ipv4Address own = manager_->directory.self().address;
  ends_.remote = destination;
  if (host->address != own || destination.is_group()) {
    ends_.local.set_ipv4(own);  // even for 127.0.0.1, which means another host over there
  } else if (ends_.local.is_wildcard()) {
    ends_.local.bytes = destination.bytes;
  }
  remote_gid_ = manager_->port.gid_of(*host);
  has_device_ = true;
  state_ = State::kAddressResolved;
  post(make_event(EventType::kAddressResolved));
}

void Endpoint::resolve_route(Picoseconds timeout) {
  using namespace record::component;
  require(State::kAddressResolved);
  Path query{};
  record::kServiceId.set(query, raw(service()));
  record::kDgid.set(query, remote_gid_);
  record::kSgid.set(query, manager_->port.gid());
  record::kReversible.set(query, true);
  record::kPathCount.set(query, 1);
  record::kPKey.set(query, manager_->port.pkey());
  record::kQosClass.set(query, type_of_service_);
  const auto answered = [this](int error, wire::ConstBytes found) {
    state_ = State::kAddressResolved;
    if (error != 0) {
      return post(make_event(EventType::kRouteError, -error));
    }
    Path path;
    std::ranges::copy(found.first(path.size()), path.begin());
    set_route(path);
  };
  state_ = State::kResolvingRoute;
  route_query_ = manager_->port.ask_sa(
      wire::Method::kGet, record::kId,
      kServiceId | kDgid | kSgid | kReversible | kPathCount | kPKey | kQosClass, query, timeout,
      answered);
}

void Endpoint::set_route(const Path& path) {
  require(State::kAddressResolved);
  path_ = path;
  state_ = State::kRouteResolved;
  post(make_event(EventType::kRouteResolved));
}

void Endpoint::listen(std::uint32_t backlog) {
  constexpr std::uint32_t kLongestBacklog = 1024;  // Linux's
  if (state_ == State::kIdle) {
    Address wildcard{kIpv4};
    wildcard.set_ipv4({});
    bind(wildcard);
  }
  require(State::kBound);
  manager_->ids->bindings.listen(binding_);
  backlog_ = backlog == 0 ? kLongestBacklog : std::min(backlog, kLongestBacklog);
  state_ = State::kListening;
}

Groups::MemberId Endpoint::join(const Address& group, JoinState state, std::uint64_t member_uid) {
  if (group.family == kNone || kind_ != QpKind::kUd || !has_device_ ||
      (state_ != State::kBound && state_ != State::kAddressResolved)) {
    throw FileError(EINVAL);
  }
  const Groups::MemberId member{++manager_->ids->handles_made};
  memberships.emplace(member, Membership{member_uid});
  manager_->groups.join(member, mgid_for(group, binding_.space, manager_->port.pkey()), state,
                        qkey(), [this, member](int error, const MemberRecord& granted) {
                          channel->post(*this, member,
                                        error == 0
                                            ? join_event(granted, manager_->port.number())
                                            : make_event(EventType::kMulticastError, -error));
                        });
  return member;
}

void Endpoint::leave(Groups::MemberId member) {
  manager_->groups.leave(member);
  memberships.erase(member);
}

void Endpoint::set_reusable(bool reusable) {
  if (!reusable || state_ == State::kListening) {
    require(State::kIdle);
  }
  binding_.reusable = reusable;
}

void Endpoint::set_own_family_only(bool only) {
  if (state_ != State::kIdle) {
    require(State::kBound);
  }
  own_family_only_ = only;
  restrict_family(ends_.local);
}

void Endpoint::set_ack_timeout(std::uint8_t exponent) {
  constexpr std::uint8_t kLongest = 31;
  if (kind_ != QpKind::kRc || exponent > kLongest) {
    throw FileError(EINVAL);
  }
  ack_timeout_ = exponent;
}

rdma_ucm_query_route_resp Endpoint::route() const {
  constexpr std::uint32_t kNoDeviceIndex = ~0U;  // so that the library goes by the GUID
  rdma_ucm_query_route_resp response{.ibdev_index = kNoDeviceIndex};
  ends_.local.store(bytes_in(response.src_addr));
  ends_.remote.store(bytes_in(response.dst_addr));
  if (has_device_) {
    Path ends_only{};
    record::kDgid.set(ends_only, remote_gid_);
    record::kSgid.set(ends_only, manager_->port.gid());
    record::kPKey.set(ends_only, manager_->port.pkey());
    response.node_guid = htobe64(raw(manager_->port.node_guid()));
    response.port_num = raw(manager_->port.number());
    response.num_paths = path_ ? 1 : 0;
    response.ib_route[0] = user_path(path_.value_or(ends_only));
  }
  return response;
}

void Endpoint::require(State state) const {
  if (state_ != state) {
    throw FileError(EINVAL);
  }
}

void Endpoint::post(const Event& event) {
  channel->post(*this, event);
}

ServiceId Endpoint::service() const {
  return service_id(binding_.space, (passive_ ? ends_.local : ends_.remote).port);
}

std::uint32_t Endpoint::qkey() const {
  constexpr std::uint32_t kIpoibQKey = 0x0B1B;
  constexpr std::uint32_t kUdpQKey = 0x0123'4567;  // librdmacm's RDMA_UDP_QKEY
  return binding_.space == PortSpace::kIpoib ? kIpoibQKey : kUdpQKey;
}

}  // namespace verbena::driver::cm
