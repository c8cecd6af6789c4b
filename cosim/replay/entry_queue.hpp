#pragma once

#include <deque>
#include <exception>
#include <functional>

#include "verbena/cosim/replay/recording_format.hpp"

namespace verbena::recording {

// The entries that a replay has yet to meet. Other firmware may do things in another order, so it
// looks some way ahead.
class EntryQueue {
 public:
  explicit EntryQueue(Reader& reader) : reader_(reader) {}

  // Each is null if there is none. What they point at lasts until a call of take().
  const Entry* front();
  const Entry* find(const std::function<bool(const Entry&)>& wanted);
  Entry take(const Entry* entry);

  // All that can be read has been, and it lacks an end.
  bool is_cut() const { return exhausted_ && !has_end_; }
  // The InputError of the entry at which reading stopped, if one did.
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
