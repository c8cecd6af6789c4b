#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <utility>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::platform {

// Where one sender's messages end in its TCP streams, and when each arrived at the sender. A stream
// has no packets to label, so the receivers' meters look that up here. Nothing else does.
// Senders and receivers may run on different threads, so they change it only through reports.
class MessageLedger {
 public:
  // A connection, by its receiver and the sender's port.
  using Key = std::pair<Lid, TcpPort>;

  // One connection's bytes that have yet to arrive.
  class Account {
    friend MessageLedger;

    struct Entry {
      std::uint32_t bytes;
      Picoseconds offered_at;
    };

    std::list<Entry> entries_;
    std::optional<Key> key_;
  };

  // That have arrived, or were lost with their connection.
  std::uint64_t settled_bytes() const { return settled_bytes_; }

  // `offered_at` is that of the message that these bytes complete; kNever if they complete none.
  static void written(Account& account, std::uint32_t bytes, Picoseconds offered_at) {
    account.entries_.push_back({bytes, offered_at});
  }

  void open(Account& account, Key key) { accounts_[account.key_.emplace(key)] = &account; }

  // Its connection has failed.
  void close(Account& account) {
    for (const Account::Entry& entry : account.entries_) {
      settled_bytes_ += entry.bytes;
    }
    if (account.key_) {
      accounts_.erase(*account.key_);
    }
    account = {};
  }

  // Calls completed(offered_at) for each message that ends in these bytes.
  template <class Completed>
  void arrived(Key key, std::uint32_t bytes, Completed completed) {
    const auto found = accounts_.find(key);
    if (found == accounts_.end()) {
      return;
    }
    for (std::list<Account::Entry>& entries = found->second->entries_;
         bytes > 0 && !entries.empty();) {
      Account::Entry& entry = entries.front();
      const std::uint32_t part = std::min(bytes, entry.bytes);
      bytes -= part;
      settled_bytes_ += part;
      entry.bytes -= part;
      if (entry.bytes > 0) {
        return;
      }
      if (entry.offered_at != kNever) {
        completed(entry.offered_at);
      }
      entries.pop_front();
    }
  }

 private:
  std::map<Key, Account*> accounts_;
  std::uint64_t settled_bytes_ = 0;
};

}  // namespace verbena::platform
