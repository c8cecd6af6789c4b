#include "verbena/cosim/analysis/qos/smp_port.hpp"

#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace verbena::qos_tools {
namespace {

int whole_milliseconds(Picoseconds time) {
  return static_cast<int>(time.count / milliseconds(1).count);
}

int unless_failed(int result, const char* what) {
  return result >= 0 ? result : throw std::system_error(-result, std::generic_category(), what);
}

}  // namespace

SmpPort::SmpPort(const std::string& adapter, PortNumber port)
    : device_(unless_failed(umad_open_port(adapter.empty() ? nullptr : adapter.c_str(), raw(port)),
                            "cannot open an InfiniBand port (for a simulated one, run this "
                            "through `verbena exec`)")),
      agent_(
          unless_failed(umad_register(device_, raw(wire::MadClass::kDirectedRoute), 1, 0, nullptr),
                        "cannot register for MADs")),
      buffer_(umad_size() + wire::kMadBytes) {}

SmpPort::~SmpPort() {
  umad_close_port(device_);
}

void SmpPort::send(wire::ConstBytes mad, const wire::MadAddress& to) {
  std::ranges::fill(buffer_, 0);
  std::ranges::copy(mad, static_cast<std::uint8_t*>(umad_get_mad(buffer_.data())));
  umad_set_addr(buffer_.data(), raw(to.lid), 0, 0, 0);
  // Linux must have given a request up before the queue repeats it. One that it refuses, as it does
  // a route through a dead port, is as good as lost.
  umad_send(device_, agent_, buffer_.data(), static_cast<int>(mad.size()),
            whole_milliseconds(sm::SmpQueue::kTimeout) * 9 / 10, 0);
}

Picoseconds SmpPort::now() const {
  const std::chrono::nanoseconds open_for = std::chrono::steady_clock::now() - opened_;
  return nanoseconds(open_for.count());
}

void SmpPort::serve(sm::SmpQueue& queue) {
  const Picoseconds wait = std::min(wake_time_ - now(), sm::SmpQueue::kTimeout);
  if (wait <= Picoseconds{}) {
    wake_time_ = kNever;
    return queue.wake();
  }
  int length = wire::kMadBytes;
  errno = 0;
  const int result = umad_recv(device_, buffer_.data(), &length, whole_milliseconds(wait) + 1);
  if (result == -ETIMEDOUT || (result < 0 && (errno == EINTR || errno == EAGAIN))) {
    return;
  }
  unless_failed(result, "cannot receive a MAD");
  if (umad_status(buffer_.data()) == 0) {
    wire::Mad mad{};
    std::copy_n(static_cast<const std::uint8_t*>(umad_get_mad(buffer_.data())), mad.size(),
                mad.begin());
    queue.receive(mad);
  }
}

}  // namespace verbena::qos_tools
