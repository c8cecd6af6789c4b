#include "verbena/cosim/replay/entry_queue.hpp"

#include <algorithm>

#include "verbena/host/text/input_error.hpp"

namespace verbena::recording {

bool EntryQueue::read_one() {
  constexpr std::size_t kMostEntries = 16384;
  if (exhausted_ || entries_.size() == kMostEntries || bytes_ > kMaxBodyBytes) {
    return false;
  }
  std::optional<Entry> entry;
  try {
    entry = reader_.next();
  } catch (const InputError&) {
    damage_ = std::current_exception();  // what lies before it still replays
  }
  has_end_ = entry && entry->kind == EntryKind::kEnd;
  exhausted_ = !entry || has_end_;
  if (entry) {
    bytes_ += entry->body.size();
    entries_.push_back(std::move(*entry));
  }
  return entry.has_value();
}

const Entry* EntryQueue::front() {
  return !entries_.empty() || read_one() ? &entries_.front() : nullptr;
}

const Entry* EntryQueue::find(const std::function<bool(const Entry&)>& wanted) {
  for (std::size_t index = 0; index < entries_.size() || read_one(); ++index) {
    if (wanted(entries_[index])) {
      return &entries_[index];
    }
  }
  return nullptr;
}

Entry EntryQueue::take(const Entry* entry) {
  const auto place =
      std::ranges::find_if(entries_, [&](const Entry& each) { return &each == entry; });
  Entry taken = std::move(*place);
  entries_.erase(place);
  bytes_ -= taken.body.size();
  ++taken_;
  return taken;
}

}  // namespace verbena::recording
