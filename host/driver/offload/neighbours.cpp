#include "verbena/host/driver/offload/neighbours.hpp"

#include <algorithm>
#include <utility>

#include "verbena/firmware/wire/cpl.hpp"

namespace verbena::driver::toe {
namespace {

namespace arp = wire::arp;
using wire::ipoib::Hop;

// The first are short, as switches learn of a group's new member after the member does.
constexpr Picoseconds kFirstPatience = microseconds(500);
constexpr Picoseconds kLongestPatience = milliseconds(2'048);
constexpr Picoseconds kLifetime = milliseconds(60'000);

}  // namespace

Neighbours::Neighbours(Device& device, OffloadDevice& card, Interface& interface)
    : device_(device), card_(card), interface_(interface) {
  interface.on_rejoin([this] { known_.clear(); });
}

const arp::Layout& Neighbours::layout() const {
  return interface_.is_ethernet() ? arp::kOnEthernet : arp::kOnIpoib;
}

const Neighbours::Neighbour* Neighbours::find(Ipv4Address address) const {
  const auto found = known_.find(address);
  return found != known_.end() && device_.now() < found->second.heard_at + kLifetime
             ? &found->second
             : nullptr;
}

// Nothing if it takes a path query.
std::optional<LinkAddress> Neighbours::link_to(const Neighbour& neighbour,
                                               std::optional<Sl> sl) const {
  if (interface_.is_ethernet() || (!sl && neighbour.has_path)) {
    return neighbour.link;
  }
  const Hop hop = Hop::of(neighbour.link);
  return sl ? std::optional(Hop{hop.lid, hop.qp, *sl}.address()) : std::nullopt;
}

void Neighbours::resolve(Ipv4Address address, std::optional<Sl> sl, Found found) {
  if (address == interface_.address() && !interface_.is_ethernet()) {
    return found(Hop{interface_.lid(), wire::ipoib::kQp, sl.value_or(Sl{})}.address());
  }
  const Neighbour* const neighbour = find(address);
  if (const auto link = neighbour != nullptr ? link_to(*neighbour, sl) : std::nullopt) {
    return found(link);
  }
  const auto [question, is_new] = questions_.try_emplace(address);
  question->second.askers.push_back({sl, std::move(found)});
  if (is_new && neighbour != nullptr) {
    ask_for_path(address, *neighbour);
  } else if (is_new) {
    question->second.number = ++questions_asked_;
    ask(address, questions_asked_, kFirstPatience);
  }
}

void Neighbours::forget(Ipv4Address address) {
  known_.erase(address);
}

void Neighbours::ask(Ipv4Address address, std::uint64_t number, Picoseconds patience) {
  const auto question = questions_.find(address);
  if (question == questions_.end() || question->second.number != number ||
      question->second.about_path) {
    return;
  }
  if (patience > kLongestPatience) {
    const auto unanswered = questions_.extract(question);
    for (const Asker& asker : unanswered.mapped().askers) {
      asker.found(std::nullopt);
    }
    return;
  }
  if (interface_.is_up()) {
    send(kBroadcastLinkAddress, arp::Operation::kRequest, address, {});
  }
  device_.call_at(device_.now() + patience, [=, this] { ask(address, number, patience * 4); });
}

void Neighbours::ask_for_path(Ipv4Address address, const Neighbour& neighbour) {
  namespace record = wire::sa::path_record;
  namespace part = record::component;
  constexpr Picoseconds kTimeout = milliseconds(2'000);
  cm::LocalPort& port = interface_.port();
  cm::Path query{};
  record::kDgid.set(query, neighbour.gid);
  record::kSgid.set(query, port.gid());
  record::kReversible.set(query, true);
  record::kPathCount.set(query, 1);
  record::kPKey.set(query, port.pkey());
  questions_[address].about_path = true;
  const auto answered = [this, address, asked = neighbour](int error, wire::ConstBytes path) {
    Neighbour found = asked;
    if (error == 0) {
      found.link =
          Hop{record::kDlid.get(path), Hop::of(asked.link).qp, record::kSl.get(path)}.address();
      found.has_path = true;
      known_[address] = found;
    } else {
      forget(address);
    }
    const auto question = questions_.extract(address);
    for (const Asker& asker : question.mapped().askers) {
      asker.found(link_to(found, asker.sl));
    }
  };
  port.ask_sa(wire::Method::kGet, record::kId,
              part::kDgid | part::kSgid | part::kReversible | part::kPathCount | part::kPKey, query,
              kTimeout, answered);
}

void Neighbours::packet_arrived(LinkAddress from, wire::ConstBytes packet) {
  const arp::Layout& form = layout();
  if (!interface_.is_up() || packet.size() < form.bytes() ||
      arp::kHardware.get(packet) != form.hardware ||
      arp::kProtocol.get(packet) != EtherType::kIpv4 ||
      arp::kHardwareBytes.get(packet) != form.address_bytes ||
      arp::kProtocolBytes.get(packet) != sizeof(Ipv4Address)) {
    return;
  }
  Neighbour heard{.heard_at = device_.now()};
  if (interface_.is_ethernet()) {
    heard.link = arp::kSenderMac.get(packet);
  } else {
    heard.link = Hop{Hop::of(from).lid, arp::kSenderQp.get(packet), Hop::of(from).sl}.address();
    heard.gid = arp::kSenderGid.get(packet);
  }
  const Ipv4Address sender = form.sender().get(packet);
  const bool is_for_us = form.target().get(packet) == interface_.address();
  if (heard.link == kBroadcastLinkAddress || sender == interface_.address()) {
    return;
  }
  if (is_for_us && arp::kOperation.get(packet) == arp::Operation::kRequest) {
    send(heard.link, arp::Operation::kReply, sender,
         packet.subspan(form.sender_offset(), form.address_bytes));
  }
  if (known_.contains(sender) || questions_.contains(sender) ||
      (is_for_us && known_.size() < kMostLearned)) {
    learn(sender, heard);
  }
}

void Neighbours::learn(Ipv4Address address, Neighbour heard) {
  // The same port keeps its path, for as long as that lasts.
  const Neighbour* const before = find(address);
  if (before != nullptr && before->has_path && before->gid == heard.gid &&
      Hop::of(before->link).lid == Hop::of(heard.link).lid) {
    heard = *before;
  }
  known_[address] = heard;
  if (const auto question = questions_.find(address);
      question != questions_.end() && !question->second.about_path) {
    const auto answered = questions_.extract(question);
    for (Asker& asker : answered.mapped().askers) {
      resolve(address, asker.sl, std::move(asker.found));
    }
  }
}

void Neighbours::send(LinkAddress to, arp::Operation operation, Ipv4Address target,
                      wire::ConstBytes target_hardware) {
  namespace tx_pkt = wire::cpl::tx_pkt;
  const arp::Layout& form = layout();
  auto request =
      wire::cpl::request<tx_pkt::kBytes + arp::kOnIpoib.bytes()>(wire::cpl::Opcode::kTxPkt, 0);
  tx_pkt::kTo.set(request, to);
  tx_pkt::kType.set(request, EtherType::kArp);
  const wire::Bytes packet = wire::Bytes(request).subspan(tx_pkt::kBytes);
  arp::kHardware.set(packet, form.hardware);
  arp::kProtocol.set(packet, EtherType::kIpv4);
  arp::kHardwareBytes.set(packet, form.address_bytes);
  arp::kProtocolBytes.set(packet, sizeof(Ipv4Address));
  arp::kOperation.set(packet, operation);
  if (interface_.is_ethernet()) {
    arp::kSenderMac.set(packet, wire::ethernet::address_for(interface_.address()));
  } else {
    arp::kSenderQp.set(packet, wire::ipoib::kQp);
    arp::kSenderGid.set(packet, interface_.port().gid());
  }
  form.sender().set(packet, interface_.address());
  std::ranges::copy(target_hardware, &packet[form.target_offset()]);
  form.target().set(packet, target);
  card_.post(wire::ConstBytes(request).first(tx_pkt::kBytes + form.bytes()));
}

}  // namespace verbena::driver::toe
