#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "configuration.hpp"

namespace verbena::tb {

// Knows what must become of each packet that has gone into the switch, and what the switch's totals
// must then be. Each of its calls throws if the switch does something else.
class Scoreboard {
 public:
  using Packet = std::shared_ptr<const Stimulus>;

  // A packet that may be refused for `excuse` need not be, unless that is kNotArmed.
  datapath::Tag expect(Packet packet, Fates fates, std::optional<datapath::Reason> excuse);
  // From now on this output may also discard any packet for that reason.
  void excuse(unsigned output, datapath::Reason reason) { excuses_[output] = reason; }

  void refused(unsigned input, datapath::Tag tag, datapath::Reason reason);
  void routed(unsigned input, datapath::Tag tag, datapath::PortMask outputs);
  void discarded(unsigned output, datapath::Tag tag, datapath::Reason reason);
  Packet sent(unsigned output, datapath::Tag tag, Vl vl, bool is_link_up);

  bool empty() const { return entries_.empty(); }
  // By the address of its register.
  const std::map<std::uint32_t, std::uint64_t>& totals() const { return totals_; }

 private:
  struct Entry {
    Packet packet;
    Fates fates;
    std::optional<datapath::Reason> excuse;
    bool is_routed = false;
  };

  Entry& entry_of(datapath::Tag tag);
  std::variant<Vl, datapath::Reason> take_fate(unsigned output, datapath::Tag tag);
  template <class Words, class Packets, class Multicast>
  void count(unsigned port, const Stimulus& packet);

  std::map<datapath::Tag, Entry> entries_;
  std::uint32_t tags_ = 0;
  std::map<unsigned, datapath::Reason> excuses_;
  std::map<std::tuple<unsigned, unsigned, Vl>, datapath::Tag>
      last_sent_;  // by input, output and VL
  std::map<std::uint32_t, std::uint64_t> totals_;
};

}  // namespace verbena::tb
