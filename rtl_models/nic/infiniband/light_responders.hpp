#pragma once

#include <memory>
#include <set>
#include <vector>

#include "verbena/rtl_models/nic/infiniband/light_range.hpp"
#include "verbena/rtl_models/nic/infiniband/messages.hpp"
#include "verbena/rtl_models/nic/infiniband/psn_table.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {

// The receiving ends of a NIC's light contexts. A request gets a queue pair by its SLID and DestQP.
// Between messages that QP may be taken for another peer, and only the next PSN is kept, so that
// duplicates and gaps are still noticed.
class LightResponders {
 public:
  LightResponders(Scheduler& scheduler, const std::optional<LightRange>& range);
  ~LightResponders();

  void set_receiver(MessageReceiver& receiver) { receiver_ = &receiver; }
  void join(Lid group) { groups_.insert(group); }
  bool has_joined(Lid group) const { return groups_.contains(group); }
  void leave_all_groups() { groups_.clear(); }

  // Executes a request for the range, or for a group that it has joined. False if it is dropped.
  bool receive(const sim::Packet& request, link::Port& port);

 private:
  friend struct NicPrefetcher;

  class Target;

  // A record is the index of an open target, or else the next PSN.
  static constexpr unsigned kRecordBits = 25;
  static constexpr std::uint64_t kOpen = std::uint64_t{1} << (kRecordBits - 1);

  Target& target_for(const sim::Packet& request, link::Port& port);
  Target& shared_target(QpType type, const sim::Packet& request, link::Port& port);
  void open(Target& target, QpType type, const sim::Packet& request, link::Port& port,
            std::uint32_t psn);
  Target& take_idle_target();
  void detach(Target& target);
  void begin_epoch();

  Scheduler& scheduler_;
  const std::optional<LightRange>& range_;
  MessageReceiver* receiver_ = nullptr;
  Target* latest_ = nullptr;
  Picoseconds epoch_end_;
  std::vector<std::unique_ptr<Target>> targets_;
  Ring<Target*> idle_;  // some may have got requests again
  // For messages of one packet that need no ACK, and so no state.
  std::unique_ptr<Target> datagrams_;
  std::unique_ptr<Target> whole_messages_;
  // By SLID and QP number. A record that is not used for a whole epoch is forgotten.
  PsnTable<kRecordBits> records_;
  PsnTable<kRecordBits> last_epochs_records_;
  std::set<Lid> groups_;
};

}  // namespace verbena::chip
