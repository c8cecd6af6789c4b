#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::driver {

// A failed system call. The text, if any, is for the user.
class FileError : public std::runtime_error {
 public:
  explicit FileError(int error_number, const std::string& text = {})
      : std::runtime_error(text), number(error_number) {}

  int number;
};

// As the program knows it.
enum class Descriptor : std::uint32_t {};

class File;

// The program that has a file open. It outlasts its files. Nothing here calls back into them.
class Process {
 public:
  static constexpr std::uint64_t kMappableBytes = verbena::kMappableBytes;

  // It may be used for as long as it is held; once the program has gone, every access fails.
  virtual std::shared_ptr<HostMemory> memory() = 0;
  // It posts this many requests in one call. Returns when it will have done so, which may be past.
  virtual Picoseconds post(std::uint32_t /*requests*/) { return {}; }
  // Null if that is no open device file.
  virtual File* file(Descriptor descriptor) = 0;
  // For umad files, whose records wait in the program.
  virtual void deliver(Descriptor descriptor, std::string record) = 0;
  // For the others: whether poll() finds it readable. Repeats cost nothing.
  virtual void set_readable(Descriptor descriptor, bool readable) = 0;
  // A QP of that uverbs file is in error, so from now on a receive needs a doorbell to be flushed.
  virtual void qp_failed(Descriptor /*descriptor*/, std::uint32_t /*handle*/) {}

 protected:
  ~Process() = default;
};

// What a command ends with.
struct Outcome {
  int error = 0;
  // Unless there is an error, the response is copied to this address in the program.
  std::uint64_t response_address = 0;
  std::string response;
};

// An open file of /dev/infiniband, with Linux's structures. Its calls throw FileError, and must
// check all that they are given.
class File {
 public:
  using Done = std::function<void(const Outcome&)>;

  virtual ~File() = default;

  // A write() for which the program does not wait: a MAD, or a doorbell.
  virtual void write(wire::ConstBytes data);
  // Any other write(). Unless it throws it calls `done` once, now or later; that is safe at any
  // time. For a command that makes an event channel, the program has opened an EventFile as
  // `channel`. A program whose descriptor blocks takes EAGAIN as a reason to wait until it is
  // readable.
  virtual void command(wire::ConstBytes data, Descriptor channel, Done done);
  // One record, or EAGAIN.
  virtual std::string read();
  virtual void ioctl(std::uint32_t request, wire::Bytes argument);
};

// A completion channel, or a device's asynchronous events.
class EventFile final : public File {
 public:
  // Those who post events share it, as it may outlast the file.
  struct Queue {
    struct Event {
      std::string record;
      const void* source;  // by which unread events are counted and taken back
    };

    void post(Event event);
    // Returns how many there were.
    std::size_t withdraw(const void* source);
    // No more events will come. Once those here are read, a read fails with EIO, as in Linux.
    void end();
    void update_readable() const;

    std::deque<Event> events;
    bool ended = false;
    std::function<void(bool)> set_readable;  // empty once the file has closed
  };

  EventFile(Process& process, Descriptor descriptor);
  ~EventFile() override { queue_->set_readable = {}; }

  const std::shared_ptr<Queue>& queue() const { return queue_; }
  std::string read() override;

 private:
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace verbena::driver
