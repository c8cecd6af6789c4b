#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace verbena::platform {

// Short-lived records with ids that fit an event's argument. A record never moves, and its id is
// used again once it has been removed.
template <class Id, class Record>
class SlotPool {
 public:
  Id add(const Record& record) {
    if (free_.empty()) {
      records_.push_back(record);
      return static_cast<Id>(records_.size() - 1);
    }
    const Id id = free_.back();
    free_.pop_back();
    (*this)[id] = record;
    return id;
  }
  void remove(Id id) { free_.push_back(id); }
  Record take(Id id) {
    remove(id);
    return (*this)[id];
  }

  Record& operator[](Id id) { return records_[static_cast<std::size_t>(id)]; }

 private:
  std::deque<Record> records_;
  std::vector<Id> free_;
};

}  // namespace verbena::platform
