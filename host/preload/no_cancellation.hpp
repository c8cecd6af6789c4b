#pragma once

#include <pthread.h>

namespace verbena::preload {

// OpenSM cancels its receiving thread, which must not happen inside ZeroMQ or under a lock.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~NoCancellation() { pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = 0;
};

}  // namespace verbena::preload
