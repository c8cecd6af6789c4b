#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "verbena/cosim/bridge/program_io.hpp"
#include "verbena/cosim/formats/hardware.hpp"
#include "verbena/host/driver/device.hpp"

namespace verbena::live {

// The processor of a program that runs under `--clock sim`. It posts one request after another, and
// notices a completion or an RDMA write some time after that has landed. It stands in front of the
// program's memory to see those land, in a replay as in a live run.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
class ProgramCpu final : public HostMemory {
 public:
  ProgramCpu(std::shared_ptr<ClientMemory> memory, const driver::Device& clock,
             const formats::HostSettings& times)
      : memory_(std::move(memory)), clock_(clock), times_(times) {}

  // Until this is called, the program takes no time.
  void start(bool is_mpi) {
    is_timed_ = true;
    if (is_mpi) {
      times_.post_time = times_.mpi_post_time;
      times_.poll_time = times_.mpi_poll_time;
      copy_rate_ = times_.mpi_copy_rate;
      memory_->program_always_polls();
    }
    memory_->set_post_time(times_.post_time);
  }

  // When a post of this many requests, in one call, rings its doorbell.
  Picoseconds post(std::uint32_t requests) {
    // Most of a post's time goes to its barrier and its doorbell, which a list pays only once.
    constexpr std::int64_t kRequestsInAPostsTime = 8;
    const Picoseconds further{times_.post_time.count * (std::max(requests, 1U) - 1) /
                              kRequestsInAPostsTime};
    busy_until_ = std::max(busy_until_, clock_.now());
    return busy_until_ += is_timed_ ? times_.post_time + further : Picoseconds{};
  }

  // `copied_bytes` are those of a message that the program copies out of its receive buffer.
  void notice(std::uint32_t copied_bytes = 0) {
    if (is_timed_) {
      busy_until_ = std::max(busy_until_, clock_.now() + times_.poll_time);
      busy_until_ += copy_rate_ ? copy_rate_->time_for(copied_bytes) : Picoseconds{};
      memory_->program_is_busy_until(busy_until_);
    }
  }

  bool read(std::uint64_t address, wire::Bytes data) override {
    return memory_->read(address, data);
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) override {
    if (purpose != Purpose::kOther && purpose != Purpose::kContinued) {
      notice(purpose == Purpose::kReceiveCompletion ? last_entry_.length : 0);
    } else if (copy_rate_ && data.size() == entries::kBytesOf<entries::Completion>) {
      // A completion's entry is the last write before the one that makes it visible.
      last_entry_ = entries::load<entries::Completion>(data);
    }
    return memory_->write(address, data, purpose);
  }

 private:
  std::shared_ptr<ClientMemory> memory_;
  const driver::Device& clock_;
  formats::HostSettings times_;
  std::optional<BitRate> copy_rate_;
  entries::Completion last_entry_;
  Picoseconds busy_until_;
  bool is_timed_ = false;
};

}  // namespace verbena::live
