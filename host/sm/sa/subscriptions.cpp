#include "verbena/host/sm/sa/subscriptions.hpp"

#include <algorithm>

namespace verbena::sm {
namespace {

namespace sa = wire::sa;
namespace inform = sa::inform_info;

constexpr std::array<std::uint16_t, 16> kInformRecordLayout{128, 16, 48, 128, 16, 16, 16, 8,
                                                            8,   16, 16, 24,  3,  5,  8,  24};

// These traps carry keys, so only trusted subscribers get them.
bool is_about_keys(std::uint32_t trap) {
  return trap >= raw(wire::notice::Trap::kBadMKey) &&
         trap <= raw(wire::notice::Trap::kBadPKeyAtSwitchPort);
}

bool names_issuer(wire::ConstBytes info, Gid gid, Lid lid) {
  if (inform::kGid.get(info) != Gid{}) {
    return inform::kGid.get(info) == gid;
  }
  const Lid first = inform::kFirstLid.get(info);
  return first == kPermissiveLid ||
         (lid >= first && lid <= std::max(first, inform::kLastLid.get(info)));
}

bool selects_notice(wire::ConstBytes info, const Notice& notice) {
  const auto allows = [info](wire::Field<> field, std::uint32_t value) {
    return field.get(info) == value || field.get(info) == (1U << field.width) - 1;
  };
  return names_issuer(info, sa::report::kIssuerGid.get(notice),
                      wire::notice::kIssuer.get(notice)) &&
         (inform::kIsGeneric.get(info) != 0) == wire::notice::kIsGeneric.get(notice) &&
         allows(inform::kType, wire::notice::kType.get(notice)) &&
         allows(inform::kTrap, raw(wire::notice::kTrap.get(notice))) &&
         allows(inform::kProducer, wire::notice::kVendor.get(notice));
}

// Every issuer that a subscription names must be one that its sender may hear of.
bool may_subscribe(const Configuration& configuration, const Query& query) {
  const wire::ConstBytes info = query.record();
  if (inform::kIsGeneric.get(info) != 0 && is_about_keys(inform::kTrap.get(info)) &&
      !query.is_trusted()) {
    return false;
  }
  if (inform::kGid.get(info) != Gid{}) {
    const auto issuer = configuration.find(inform::kGid.get(info));
    return issuer && configuration.shows(query.requester, *issuer);
  }
  return inform::kFirstLid.get(info) == kPermissiveLid ||
         std::ranges::all_of(configuration.end_ports(), [&](PortRef port) {
           return !names_issuer(info, {}, configuration.subnet[port].lid) ||
                  configuration.shows(query.requester, port);
         });
}

}  // namespace

void Subscriptions::change(const Configuration& configuration, const Query& query,
                           const wire::MadAddress& from, Answer& answer) {
  const auto port = configuration.find(query.requester);
  const std::uint32_t subscribe = inform::kSubscribe.get(query.record());
  if (!port || subscribe > 1 || (subscribe == 1 && !may_subscribe(configuration, query))) {
    return answer.fail(sa::kInvalidRequest);
  }
  // Reports go to the QP that subscribed. To unsubscribe, a request names that QP.
  InformInfo info{};
  std::copy_n(query.record().begin(), (inform::kProducer.offset + inform::kProducer.width) / 8,
              info.begin());
  inform::kSubscribe.set(info, 1);
  if (subscribe == 1) {
    inform::kQp.set(info, from.qp);
  }
  const Guid guid = configuration.subnet[*port].guid;
  std::vector<Subscription>& held = by_port_[guid];
  const bool existed =
      std::erase_if(held, [&info](const Subscription& old) { return old.info == info; }) != 0;
  if (subscribe == 0 && !existed) {
    answer.fail(sa::kInvalidRequest);
  } else if (held.size() >= kMaxPerPort) {
    answer.fail(sa::kNoResources);
  } else {
    if (subscribe == 1) {
      held.push_back({info, from, query.is_trusted()});
    }
    answer.add(query.record().first(inform::kBytes));
  }
  if (held.empty()) {
    by_port_.erase(guid);
  }
}

void Subscriptions::find(const Configuration& configuration, const Query& query,
                         Answer& answer) const {
  namespace listed = sa::inform_info_record;
  const Matcher matcher(kInformRecordLayout, query.record(), query.components());
  for (const auto& [guid, held] : by_port_) {
    const auto port = configuration.find(guid);
    if (!port || !configuration.shows(query.requester, *port)) {
      continue;
    }
    for (unsigned number = 0; number < held.size(); ++number) {
      std::array<std::uint8_t, listed::kBytes> record{};
      const wire::Bytes info = std::span(record).subspan(listed::kInfoOffset);
      listed::kSubscriber.set(record, configuration.gid_of(*port));
      listed::kEnum.set(record, number);
      std::ranges::copy(held[number].info, info.begin());
      if (!query.is_trusted()) {
        inform::kQp.set(info, Qpn{});
      }
      if (matcher.matches(record)) {
        answer.add(record);
      }
    }
  }
}

void Subscriptions::adapt_to(const Configuration& configuration) {
  std::erase_if(by_port_, [&](const auto& entry) { return !configuration.find(entry.first); });
}

std::vector<wire::MadAddress> Subscriptions::recipients(const Configuration& configuration,
                                                        const Notice& notice,
                                                        std::span<const PKey> keys) const {
  const bool needs_trust =
      wire::notice::kIsGeneric.get(notice) && is_about_keys(raw(wire::notice::kTrap.get(notice)));
  std::vector<wire::MadAddress> found;
  for (const auto& [guid, held] : by_port_) {
    const auto port = configuration.find(guid);
    if (!port || std::ranges::none_of(keys, [&](PKey key) {
          const auto own = configuration.policy().memberships().entry(*port, key);
          return own && (*own == as_full(key) || key == as_full(key));
        })) {
      continue;
    }
    for (const Subscription& subscription : held) {
      if (selects_notice(subscription.info, notice) && (subscription.trusted || !needs_trust)) {
        wire::MadAddress& to = found.emplace_back(subscription.address);
        if (!configuration.subnet[*port].has_lid(to.lid)) {
          to.lid = configuration.subnet[*port].lid;
        }
      }
    }
  }
  return found;
}

}  // namespace verbena::sm
