#pragma once

#include <set>
#include <utility>

#include "verbena/cosim/replay/recording_format.hpp"
#include "verbena/host/bridge/message.hpp"

namespace verbena::recording {

// What lets a recording of version 1 replay. Its verbs device had fewer capabilities than today's,
// so some of its programs' calls would now get other answers. None of those calls had any effect on
// the fabric, and so a replay skips them and their replies.
class Version1Calls {
 public:
  // Must be shown each message of each client, in order.
  bool is_to_be_skipped(Client client, const bridge::Message& message);

 private:
  std::set<std::pair<Client, bridge::FileId>> uverbs_files_;
};

}  // namespace verbena::recording
