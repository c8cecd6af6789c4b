#include "verbena/host/driver/offload/interface.hpp"

#include <algorithm>
#include <utility>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/firmware/wire/ip.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/host/driver/cm/address.hpp"
#include "verbena/host/driver/cm/groups.hpp"

namespace verbena::driver::toe {
namespace {

namespace member = wire::sa::member_record;

constexpr Picoseconds kLongestBringUp = milliseconds(5'000);
constexpr Picoseconds kJoinTimeout = milliseconds(1'000);

}  // namespace

Interface::Interface(Driver& driver, OffloadDevice& card)
    : driver_(driver),
      card_(card),
      port_(driver),
      ethernet_(card.settings().ethernet_address.has_value()),
      address_(card.settings().ethernet_address.value_or(driver.directory.self().address)),
      mtu_(card.settings().ethernet_mtu) {
  if (ethernet_) {
    set_up({});
  } else {
    driver.state.add_observer([this] { review(); });
    driver.state.when_known([this] { review(); });
  }
}

void Interface::when_up(Done done) {
  waiting_.push_back(std::move(done));
  if (waiting_.size() == 1) {
    Device& device = driver_.device;
    device.call_at(device.now() + (up_ ? Picoseconds{} : kLongestBringUp), [this, round = rounds_] {
      if (round == rounds_) {
        tell_waiting();
      }
    });
  }
}

void Interface::tell_waiting() {
  ++rounds_;
  for (const Done& done : std::exchange(waiting_, {})) {
    done(up_ ? OffloadStatus::kNone : OffloadStatus::kArpMiss);
  }
}

void Interface::chip_was_reset() {
  if (ethernet_) {
    return set_up({});
  }
  if (joining_) {
    port_.cancel(*std::exchange(joining_, {}));
  }
  up_ = false;
  joined_as_ = {};
}

void Interface::review() {
  namespace info = wire::port_info;
  const auto found = driver_.state.ports().find(port_.number());
  if (found == driver_.state.ports().end()) {
    return;
  }
  const DeviceState::Port& state = found->second;
  const Standing standing{info::kState.get(state.info) == PortState::kActive,
                          info::kLid.get(state.info), info::kSmLid.get(state.info), port_.pkey(),
                          state.reregistrations};
  if (std::exchange(joined_as_, standing) != standing) {
    up_ = up_ && standing.active;
    join();
  }
}

void Interface::join() {
  if (joining_) {
    port_.cancel(*std::exchange(joining_, {}));
  }
  if (!joined_as_.active) {
    return;
  }
  cm::MemberRecord record{};
  member::kMgid.set(record, cm::broadcast_mgid(port_.pkey()));
  member::kPortGid.set(record, port_.gid());
  member::kPKey.set(record, port_.pkey());
  member::kJoinState.set(record, JoinState::kFullMember);
  const auto answered = [this](int error, wire::ConstBytes group) {
    joining_.reset();
    if (error == 0) {
      set_up(group);
      rejoined_();
      return tell_waiting();
    }
    // The manager may be starting, or another may be taking over.
    driver_.device.call_at(driver_.device.now() + kJoinTimeout, [this, failed_as = joined_as_] {
      if (!joining_ && joined_as_ == failed_as) {
        join();
      }
    });
  };
  joining_ = port_.ask_sa(wire::Method::kSet, member::kId,
                          member::component::kToJoin | member::component::kPKey, record,
                          kJoinTimeout, answered);
}

// `group` is the broadcast group's record, or empty on Ethernet.
void Interface::set_up(wire::ConstBytes group) {
  namespace setup = wire::cpl::uplink_setup;
  auto request = wire::cpl::request<setup::kBytes>(wire::cpl::Opcode::kUplinkSetup, 0);
  setup::kAddress.set(request, address_);
  if (!group.empty()) {
    const Mtu mtu = std::min(member::kMtu.value.get(group), card_.settings().fabric_mtu);
    mtu_ = verbena::bytes_of(mtu) - wire::ipoib::kBytes;
    setup::kPort.set(request, port_.number());
    setup::kMtu.set(request, mtu);
    setup::kSl.set(request, member::kSl.get(group));
    setup::kMlid.set(request, member::kMlid.get(group));
    setup::kPKey.set(request, member::kPKey.get(group));
    setup::kQKey.set(request, member::kQKey.get(group));
    setup::kGroup.set(request, member::kMgid.get(group));
  }
  card_.post(request);
  up_ = true;
}

}  // namespace verbena::driver::toe
