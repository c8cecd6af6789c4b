#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <utility>

namespace verbena::chip {

// A circular buffer that grows when it is full, where Boost's would overwrite. Unlike std::deque,
// it allocates nothing while it is empty or in a steady state.
template <class Item>
class Ring : private boost::circular_buffer<Item> {
  using Buffer = boost::circular_buffer<Item>;

 public:
  using Buffer::operator[], Buffer::back, Buffer::clear, Buffer::empty, Buffer::front,
      Buffer::pop_back, Buffer::pop_front, Buffer::size;

  void push_back(Item item) {
    make_room();
    Buffer::push_back(std::move(item));
  }
  void push_front(Item item) {
    make_room();
    Buffer::push_front(std::move(item));
  }

  // Where push_back() will most likely write, for a prefetcher.
  const Item* next_slot() const {
    const auto [first, count] = this->is_linearized() ? this->array_one() : this->array_two();
    return first + count;
  }

 private:
  void make_room() {
    if (this->full()) [[unlikely]] {
      this->set_capacity(std::max<std::size_t>(1, 2 * size()));
    }
  }
};

}  // namespace verbena::chip
