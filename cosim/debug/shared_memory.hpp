#pragma once

#include <sys/mman.h>

#include <new>

namespace verbena::debug {

// An object that this process shares with those that it forks later. It must have no pointers to
// the heap.
template <class Object>
class SharedMemory {
 public:
  SharedMemory() {
    void* const memory =
        mmap(nullptr, sizeof(Object), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      throw std::bad_alloc();
    }
    object_ = new (memory) Object;
  }
  ~SharedMemory() { munmap(object_, sizeof(Object)); }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  Object* operator->() const { return object_; }

 private:
  Object* object_;
};

}  // namespace verbena::debug
