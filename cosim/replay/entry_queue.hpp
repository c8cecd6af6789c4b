#pragma once

#include <deque>
#include <exception>
#include <functional>

#include "verbena/cosim/replay/recording_format.hpp"

namespace verbena::recording {

// The recorded entries that a replay has not yet consumed. Different firmware may produce the same
// outputs in another order, so find() searches a bounded window ahead.
class EntryQueue {
 public:
  explicit EntryQueue(Reader& reader) : reader_(reader) {}

  // Each returns null if there is no such entry. The pointer is valid until the next take().
  const Entry* front();
  const Entry* find(const std::function<bool(const Entry&)>& wanted);
  Entry take(const Entry* entry);

  // True if the recording was read to its last whole entry and has no end entry.
  bool is_cut() const { return exhausted_ && !has_end_; }
  // The InputError for the damaged entry at which reading stopped, or null.
  std::exception_ptr damage() const { return damage_; }
  std::uint64_t taken() const { return taken_; }

 private:
  bool read_one();

  Reader& reader_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
  std::uint64_t taken_ = 0;
  bool exhausted_ = false;
  bool has_end_ = false;
  std::exception_ptr damage_;
};

}  // namespace verbena::recording
