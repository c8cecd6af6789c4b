#pragma once

#include <list>

#include "verbena/firmware/wire/mad.hpp"

namespace verbena::chip {

// A MAD between the mailbox and a link or the host.
struct MadDescriptor {
  wire::Mad mad;
  wire::MadAddress peer;
  PortNumber port{};
  bool host = false;     // it comes from the host, or goes there
  bool command = false;  // it is on the channel between the driver and firmware
};

// MADs in order. A thread's queues recycle their list nodes, so a MAD's hop allocates none here and
// an empty queue holds no memory.
class MadQueue {
 public:
  struct Place {
    MadDescriptor descriptor;
    bool lost = false;
  };

  bool empty() const { return places_.empty(); }
  const Place& front() const { return places_.front(); }
  auto begin() { return places_.begin(); }
  auto end() { return places_.end(); }

  void push(const MadDescriptor& descriptor) {
    if (spare.empty()) {
      spare.emplace_back();
    }
    places_.splice(places_.end(), spare, spare.begin());
    Place& place = places_.back();
    // By member, as GCC copies anything longer than a MAD with a slow string instruction.
    const auto& [mad, peer, port, host, command] = descriptor;
    place.descriptor.mad = mad;
    place.descriptor.peer = peer;
    place.descriptor.port = port;
    place.descriptor.host = host;
    place.descriptor.command = command;
    place.lost = false;
  }

  void pop() {
    if (spare.size() == kMostSpare) {
      return places_.pop_front();
    }
    spare.splice(spare.begin(), places_, places_.begin());
  }

  template <class Predicate>
  void remove_if(Predicate picks) {
    places_.remove_if([&picks](const Place& place) { return picks(place.descriptor); });
  }

 private:
  // Further entries are freed, or a burst of MADs on every host would hold its memory for good.
  static constexpr std::size_t kMostSpare = 256;
  static inline thread_local std::list<Place> spare;

  std::list<Place> places_;
};

}  // namespace verbena::chip
