#pragma once

#include "verbena/firmware/wire/ip.hpp"
#include "verbena/host/driver/offload/interface.hpp"

namespace verbena::driver::toe {

// ARP (RFC 826; RFC 4391 on IPoIB), and the path query that IPoIB adds to it.
class Neighbours {
 public:
  // With nothing if nobody has the address, or no path leads there.
  using Found = std::function<void(std::optional<LinkAddress>)>;
  // Beyond so many, the addresses of those who merely ask are not kept.
  static constexpr std::size_t kMostLearned = 4096;

  Neighbours(Device& device, OffloadDevice& card, Interface& interface);

  // The interface must be up. `found` may be called at once.
  void resolve(Ipv4Address address, std::optional<Sl> sl, Found found);
  // The next resolve() asks again.
  void forget(Ipv4Address address);
  void packet_arrived(LinkAddress from, wire::ConstBytes packet);

 private:
  struct Neighbour {
    LinkAddress link{};
    Gid gid;
    bool has_path = false;  // then `link` has the path's LID and SL
    Picoseconds heard_at;
  };
  struct Asker {
    std::optional<Sl> sl;
    Found found;
  };
  // There is one for an address at a time, whether ARP's or the subnet administrator's.
  struct Question {
    std::vector<Asker> askers;
    std::uint64_t number = 0;
    bool about_path = false;
  };

  const wire::arp::Layout& layout() const;
  const Neighbour* find(Ipv4Address address) const;
  std::optional<LinkAddress> link_to(const Neighbour& neighbour, std::optional<Sl> sl) const;
  void ask(Ipv4Address address, std::uint64_t number, Picoseconds patience);
  void ask_for_path(Ipv4Address address, const Neighbour& neighbour);
  void learn(Ipv4Address address, Neighbour heard);
  void send(LinkAddress to, wire::arp::Operation operation, Ipv4Address target,
            wire::ConstBytes target_hardware);

  Device& device_;
  OffloadDevice& card_;
  Interface& interface_;
  std::map<Ipv4Address, Neighbour> known_;
  std::map<Ipv4Address, Question> questions_;
  std::uint64_t questions_asked_ = 0;
};

}  // namespace verbena::driver::toe
