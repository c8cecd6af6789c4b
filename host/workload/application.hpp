#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/host/workload/pairing.hpp"
#include "verbena/host/workload/profile.hpp"
#include "verbena/host/workload/random.hpp"

namespace verbena::traffic {

// Whom an application sends to. A flow's senders share one list.
struct Destinations {
  std::span<const Lid> lids;
  Place own_place;  // which is skipped
  // Of a sender that has no place of its own: where its sequences start.
  std::uint32_t first = 0;

  std::size_t size() const { return lids.size() - (own_place ? 1 : 0); }
  Lid operator[](std::size_t index) const {
    return lids[index + (own_place && index >= *own_place ? 1 : 0)];
  }
};

// One sender of one flow: it decides when each message is posted, how large it is and where it
// goes.
class Application {
 public:
  using PathFinder = std::function<Path(Lid destination)>;

  // Without `path_to`, every message takes `path`.
  Application(const Profile& profile, Destinations destinations, BitRate link, Path path,
              Random random, PathFinder path_to = {})
      : profile_(profile),
        destinations_(destinations),
        link_(link),
        path_(path),
        random_(random),
        path_to_(std::move(path_to)) {}

  // None if there will be no more. The message before ends at `previous_end`.
  std::optional<SendRequest> next_message(Picoseconds previous_end);
  // That of the latest message.
  const Path& path() const { return path_; }
  // When the latest message arrived at the sender. It may be posted later.
  Picoseconds offered_at() const { return offered_at_; }
  std::uint64_t messages_drawn() const { return messages_; }
  // None if it sends without end.
  std::optional<std::uint64_t> messages_in_all() const;
  // The bytes that its load has brought since the latest message arrived.
  double backlog_bytes(Picoseconds now) const;

 private:
  std::size_t next_destination();
  std::uint32_t next_size();
  Picoseconds next_arrival(const SendRequest& request);
  std::uint64_t wire_bytes(const SendRequest& request) const;
  Picoseconds share_of_link(double bytes, double share) const;

  const Profile& profile_;
  Destinations destinations_;
  BitRate link_;
  Path path_;
  Random random_;
  PathFinder path_to_;
  std::uint64_t messages_ = 0;
  std::uint64_t shuffle_key_ = 0;
  Picoseconds due_at_;
  Picoseconds offered_at_;
  Picoseconds limited_until_;
  float mean_wire_bytes_ = 0;  // of a message, at the MTU below; 0 until it is needed
  Mtu mean_at_{};
};

}  // namespace verbena::traffic
