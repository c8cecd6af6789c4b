// Rules and levels: the service that a path is given.

#include "verbena/host/sm/policy/subnet_policy.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace verbena::sm {

SubnetPolicy::SubnetPolicy(const Subnet& subnet, const Options& options)
    : subnet_(subnet),
      qos_(options.qos),
      policy_(options.qos_policy ? options.qos_policy : std::make_shared<const QosPolicy>()),
      partitions_(options.partitions),
      memberships_(subnet, partitions_.get(), warnings_),
      groups_(subnet, *policy_, partitions_.get(), memberships_, warnings_),
      dropped_(groups_.missing_port() ? groups_.missing_port() : find_unusable_ipoib()) {
  if (dropped_) {
    warn(warnings_, dropped_->origin,
         dropped_->value + ", so as in OpenSM no rule or level of the policy has any effect");
  }
  index_scopes();
}

std::optional<Stated<std::string>> SubnetPolicy::find_unusable_ipoib() const {
  const auto lacks = [this](PKey key) -> const char* {
    const auto members = memberships_.members().find(key);
    if (members == memberships_.members().end()) {
      return "does not exist";
    }
    const auto full = std::ranges::count_if(members->second, [&](PortRef port) {
      return is_full(memberships_.entry(port, key).value_or(key));
    });
    return full < 2 ? "has fewer than two full members" : nullptr;
  };
  for (const MatchRule& rule : policy_->rules) {
    for (const auto [first, last] : rule.pkeys.ranges()) {
      for (std::uint64_t key = first; rule.is_ipoib && key <= last; ++key) {
        if (const char* cause = lacks(static_cast<PKey>(key))) {
          return {{fmt::format("the IPoIB partition {:#06x} {}", key, cause), rule.origin}};
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<Criterion> SubnetPolicy::mismatch(const MatchRule& rule,
                                                const PathRequest& request) const {
  const auto fails = [](const NumberSet& allowed, std::optional<std::uint64_t> given) {
    return !allowed.empty() && !(given && allowed.contains(*given));
  };
  if (!rule.sources.empty() && !groups_.contains_end(rule.sources, request.source)) {
    return Criterion::kSource;
  }
  if (!rule.destinations.empty() && !groups_.contains_end(rule.destinations, request.destination)) {
    return Criterion::kDestination;
  }
  if (fails(rule.qos_classes, request.qos_class)) {
    return Criterion::kQosClass;
  }
  if (fails(rule.service_ids, request.service_id)) {
    return Criterion::kServiceId;
  }
  if (fails(rule.pkeys,
            request.pkey ? std::optional(raw(partition_of(*request.pkey))) : std::nullopt)) {
    return Criterion::kPKey;
  }
  return std::nullopt;
}

PathService SubnetPolicy::service(const PathRequest& request) const {
  PathService service;
  if (!policy_->levels.empty() && !dropped_) {
    const auto rule = std::ranges::find_if(
        policy_->rules, [&](const MatchRule& tried) { return !mismatch(tried, request); });
    service.rule = rule == policy_->rules.end() ? nullptr : &*rule;
    service.level =
        &policy_->levels[service.rule != nullptr ? rule->level : policy_->default_level];
  }
  choose_pkey(request, service);
  if (service.level != nullptr) {
    service.sl = service.level->sl;
    if (!service.refusal && request.sl && request.sl != service.sl) {
      service.refusal = PathService::Refusal::kOtherSl;
    }
  } else if (request.sl) {
    service.sl = *request.sl;
  } else if (partitions_ && qos_ && !service.refusal) {
    service.sl = partitions_->by_pkey.at(partition_of(service.pkey)).sl;
  }
  return service;
}

void SubnetPolicy::choose_pkey(const PathRequest& request, PathService& service) const {
  using enum PathService::Refusal;
  const auto shared = [&](PKey key) {
    return memberships_.share(request.source, request.destination, key);
  };
  const NumberSet any;
  const NumberSet& allowed = service.level != nullptr ? service.level->pkeys : any;
  std::optional<PKey> chosen = request.pkey;
  if (request.pkey) {
    if (!shared(*request.pkey)) {
      service.refusal = kPKeyNotShared;
    } else if (!allowed.empty() && !allowed.contains(raw(partition_of(*request.pkey)))) {
      service.refusal = kPKeyNotInLevel;
    }
  } else if (allowed.empty()) {
    chosen = memberships_.common(request.source, request.destination);
  } else {
    for (const PKey entry : memberships_.table(request.source)) {
      const PKey key = partition_of(entry);
      if (allowed.contains(raw(key)) && shared(key)) {
        chosen = std::min(chosen.value_or(key), key);
      }
    }
  }
  if (chosen) {
    service.pkey = *chosen;
  } else {
    service.refusal = allowed.empty() ? kNoSharedPartition : kLevelPKeyNotShared;
  }
}

}  // namespace verbena::sm
