#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace verbena::chip {

// A queue that, unlike std::deque, allocates nothing while empty or in a steady state. What is
// popped stays in its slot until that is used again.
template <class Item>
class Ring {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  Item& operator[](std::size_t index) { return slots_[(head_ + index) & mask_]; }
  Item& front() { return (*this)[0]; }
  const Item& front() const { return slots_[head_ & mask_]; }
  Item& back() { return (*this)[size_ - 1]; }

  void push_back(Item item) {
    make_room();
    (*this)[size_++] = std::move(item);
  }
  void push_front(Item item) {
    make_room();
    --head_;
    ++size_;
    front() = std::move(item);
  }
  void pop_front() {
    ++head_;
    --size_;
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }

 private:
  friend struct NicPrefetcher;

  void make_room() {
    if (size_ == slots_.size()) {
      std::rotate(slots_.begin(), slots_.begin() + static_cast<std::ptrdiff_t>(head_ & mask_),
                  slots_.end());
      slots_.resize(std::max<std::size_t>(1, 2 * size_));
      head_ = 0;
      mask_ = slots_.size() - 1;
    }
  }

  std::vector<Item> slots_;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  std::size_t mask_ = 0;
};

}  // namespace verbena::chip
