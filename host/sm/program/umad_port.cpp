#include "verbena/host/sm/program/umad_port.hpp"

#include <fcntl.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include "verbena/firmware/wire/congestion.hpp"
#include "verbena/firmware/wire/sa_records.hpp"
#include "verbena/host/sm/smp_queue.hpp"

namespace verbena::sm {
namespace {

using wire::MadClass;
using wire::Method;

constexpr std::int64_t kMillisecond = milliseconds(1).count;

// A signal does not always end a wait; under ibsim it never does.
constexpr std::int64_t kLongestWaitMs = 200;

// Linux drops a response that no request awaits, and refuses a retry while the first attempt does.
constexpr int kRequestTimeoutMs = SmpQueue::kTimeout.count / kMillisecond * 9 / 10;

// For each acknowledgement of a table's segments.
constexpr int kTableTimeoutMs = 1000;
constexpr int kTableRetries = 3;

constexpr unsigned kMaxFailedReads = 3;  // in a row

[[noreturn]] void fail(int error, const char* what) {
  throw std::system_error(error, std::generic_category(), what);
}

int checked(int result, const char* what) {
  if (result < 0) {
    fail(-result, what);
  }
  return result;
}

const char* name_or_null(const std::string& adapter) {
  return adapter.empty() ? nullptr : adapter.c_str();
}

int open_device(const std::string& adapter, PortNumber port) {
  umad_init();
  return checked(umad_open_port(name_or_null(adapter), raw(port)),
                 "cannot open an InfiniBand port");
}

int register_agent(int device, MadClass mad_class, std::initializer_list<Method> methods) {
  constexpr unsigned kBits = sizeof(long) * CHAR_BIT;
  std::array<long, 128 / kBits> mask{};
  for (const Method method : methods) {
    mask[raw(method) / kBits] |= 1L << raw(method) % kBits;
  }
  const bool is_sa = mad_class == MadClass::kSubnetAdministration;
  const int agent = umad_register(device, raw(mad_class), is_sa ? wire::sa::kClassVersion : 1,
                                  is_sa ? 1 : 0, mask.data());
  return checked(agent, "cannot register for MADs; does another subnet manager use this port?");
}

std::map<MadClass, int> register_agents(int device) {
  using enum Method;
  std::map<MadClass, int> agents;
  for (const MadClass smp : {MadClass::kDirectedRoute, MadClass::kLidRouted}) {
    agents[smp] = register_agent(device, smp, {kGet, kSet, kTrap});
  }
  agents[MadClass::kSubnetAdministration] =
      register_agent(device, MadClass::kSubnetAdministration,
                     {kGet, kSet, kGetTable, wire::sa::kGetMulti, kDelete});
  agents[MadClass::kCongestion] =
      checked(umad_register(device, raw(MadClass::kCongestion), wire::congestion::kClassVersion, 0,
                            nullptr),
              "cannot register for congestion control MADs");
  return agents;
}

int open_is_sm(const std::string& adapter, PortNumber port) {
  std::array<char, PATH_MAX> path{};
  checked(umad_get_issm_path(name_or_null(adapter), raw(port), path.data(), path.size()),
          "cannot find the port's issm device");
  const int descriptor = open(path.data(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) {
    fail(errno, "cannot mark the port as a subnet manager's");
  }
  return descriptor;
}

}  // namespace

UmadPort::UmadPort(const std::string& adapter, PortNumber port)
    : adapter_(adapter),
      port_(port),
      device_(open_device(adapter, port), umad_close_port),
      agents_(register_agents(device_.number())),
      is_sm_(open_is_sm(adapter, port), close),
      inbox_(umad_size() + wire::kMadBytes) {}

void UmadPort::send(wire::ConstBytes mad, const wire::MadAddress& to) {
  std::vector<std::uint8_t> buffer(umad_size() +
                                   std::max<std::size_t>(mad.size(), wire::kMadBytes));
  std::ranges::copy(mad, static_cast<std::uint8_t*>(umad_get_mad(buffer.data())));
  const MadClass mad_class = wire::mad::kClass.get(mad);
  const bool is_smp = wire::is_subnet_management(mad_class);
  umad_set_addr(buffer.data(), raw(to.lid), static_cast<int>(raw(to.qp)), raw(to.sl),
                is_smp ? 0 : static_cast<int>(wire::kGeneralServicesQKey));
  umad_set_pkey(buffer.data(), to.pkey_index);
  umad_get_mad_addr(buffer.data())->path_bits = to.path_bits;

  const bool is_table =
      mad_class == MadClass::kSubnetAdministration && wire::rmpp::kActive.get(mad);
  const int timeout_ms = wire::is_response(wire::mad::kMethod.get(mad)) ? 0 : kRequestTimeoutMs;
  errno = 0;
  const int result = umad_send(
      device_.number(), agents_.at(mad_class), buffer.data(), static_cast<int>(mad.size()),
      is_table ? kTableTimeoutMs : timeout_ms, is_table ? kTableRetries : 0);
  // A duplicate, a route through a dead port or a lack of memory loses only this MAD.
  if (result < 0 && errno != EINVAL && errno != ENOMEM && errno != EINTR) {
    fail(errno != 0 ? errno : -result, "cannot send a MAD");
  }
}

Picoseconds UmadPort::now() const {
  return nanoseconds(std::chrono::nanoseconds(std::chrono::steady_clock::now() - opened_).count());
}

// libibumad has no port events, so this polls sysfs. Its first call also pins the port that
// libibumad chose.
void UmadPort::report_port_state(SubnetManager& manager) {
  umad_port_t port{};
  if (umad_get_port(name_or_null(adapter_), raw(port_), &port) == 0) {
    adapter_ = port.ca_name;
    port_ = static_cast<PortNumber>(port.portnum);
    const auto state = static_cast<PortState>(port.state);
    umad_release_port(&port);
    manager.own_port_is(state);
  }
}

void UmadPort::serve(SubnetManager& manager) {
  if (now() >= next_state_check_) {
    next_state_check_ = now() + milliseconds(kLongestWaitMs);
    report_port_state(manager);
  }
  const Picoseconds left = wake_time_ - now();
  if (left <= Picoseconds{}) {
    wake_time_ = kNever;
    manager.wake();
  } else {
    receive(manager, static_cast<int>(std::min(left.count / kMillisecond + 1, kLongestWaitMs)));
  }
}

void UmadPort::receive(SubnetManager& manager, int timeout_ms) {
  int length = static_cast<int>(inbox_.size() - umad_size());
  errno = 0;
  const int result = umad_recv(device_.number(), inbox_.data(), &length, timeout_ms);
  if (result == -ENOSPC && umad_size() + length > inbox_.size()) {
    inbox_.resize(umad_size() + length);  // the MAD is still queued
    return;
  }
  if (result == -ETIMEDOUT || (result < 0 && errno == EINTR)) {
    failed_reads_ = 0;
    return;
  }
  // A wake-up may be spurious, but a device that has failed keeps failing.
  if (result < 0 && ++failed_reads_ < kMaxFailedReads) {
    return;
  }
  checked(result, "cannot receive a MAD");
  failed_reads_ = 0;
  if (umad_status(inbox_.data()) != 0) {  // a send of ours that timed out
    return;
  }
  const ib_mad_addr_t& from = *umad_get_mad_addr(inbox_.data());
  manager.receive({static_cast<const std::uint8_t*>(umad_get_mad(inbox_.data())),
                   static_cast<std::size_t>(length)},
                  {Lid{be16toh(from.lid)}, Qpn{be32toh(from.qpn)}, Sl{from.sl},
                   static_cast<std::uint16_t>(umad_get_pkey(inbox_.data())), from.path_bits});
}

}  // namespace verbena::sm
