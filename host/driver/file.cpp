#include "verbena/host/driver/file.hpp"

#include <cerrno>

namespace verbena::driver {

void File::write(wire::ConstBytes /*data*/) {
  throw FileError(EINVAL);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): overrides keep it
void File::command(wire::ConstBytes /*data*/, Descriptor /*channel*/, Done /*done*/) {
  throw FileError(EINVAL);
}

std::string File::read() {
  throw FileError(EINVAL);
}

void File::ioctl(std::uint32_t /*request*/, wire::Bytes /*argument*/) {
  throw FileError(ENOTTY);
}

EventFile::EventFile(Process& process, Descriptor descriptor) {
  queue_->set_readable = [&process, descriptor](bool readable) {
    process.set_readable(descriptor, readable);
  };
}

std::string EventFile::read() {
  if (queue_->events.empty()) {
    throw FileError(queue_->ended ? EIO : EAGAIN);
  }
  std::string record = std::move(queue_->events.front().record);
  queue_->events.pop_front();
  queue_->update_readable();
  return record;
}

void EventFile::Queue::post(Event event) {
  if (set_readable) {
    events.push_back(std::move(event));
    set_readable(true);
  }
}

std::size_t EventFile::Queue::withdraw(const void* source) {
  const std::size_t count =
      std::erase_if(events, [source](const Event& event) { return event.source == source; });
  update_readable();
  return count;
}

void EventFile::Queue::end() {
  ended = true;
  update_readable();
}

void EventFile::Queue::update_readable() const {
  if (set_readable) {
    set_readable(ended || !events.empty());
  }
}

}  // namespace verbena::driver
