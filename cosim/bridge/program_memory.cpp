#include "verbena/cosim/bridge/program_memory.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace verbena::live {
namespace {

using namespace bridge;
using namespace std::chrono_literals;

template <class Value>
wire::ConstBytes bytes_of_value(const Value& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

}  // namespace

void ProgramMemory::accept(const MemoryOffer& offer) {
  if (!open_) {
    return;
  }
  if (!std::exchange(offered_, true)) {
    process_ = server_.process_of(client_);
    if (process_ && offer.probe != 0 && !direct_.emplace(*process_).reaches(offer)) {
      direct_.reset();
    }
  }
  if (clock_ == 0 && offer.clock != 0) {
    clock_ = offer.clock;
    holds_.add_user();
    show_time();
  }
}

void ProgramMemory::file_closed(FileId file) {
  if (direct_) {
    direct_->file_closed(file);
  }
  server_.tell_dma_helper(client_, {{.kind = Kind::kClose, .file = file}});
}

void ProgramMemory::close() {
  if (std::exchange(clock_, 0) != 0) {
    holds_.release(this);
    holds_.take_expiry(this);
    holds_.remove_user();
  }
  open_ = false;
  direct_.reset();
}

bool ProgramMemory::read(std::uint64_t address, wire::Bytes data) {
  if (!open_ || data.empty()) {
    return open_;
  }
  if (direct_) {
    return direct_->read(address, data);
  }
  const auto answer = ask(Kind::kDmaRead, bytes_of_structure(MemoryRange{address, data.size()}));
  if (!answer || answer->body.size() != data.size()) {
    return false;
  }
  std::ranges::copy(answer->bytes(), data.begin());
  return true;
}

bool ProgramMemory::write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) {
  constexpr std::size_t kBurstBytes = std::size_t{64} * 1024;
  if (purpose == Purpose::kContinued || !burst_.empty()) {
    burst_.reserve(kBurstBytes);
    burst_.insert(burst_.end(), data.begin(), data.end());
    if (purpose == Purpose::kContinued) {
      return true;
    }
    const std::vector<std::uint8_t> whole = std::exchange(burst_, {});
    return write(address + data.size() - whole.size(), whole, purpose);
  }
  if (clock_ == 0 || purpose == Purpose::kOther) {
    const bool written = copy_to(address, data);
    if (purpose != Purpose::kOther) {
      wake_if_asleep();
    }
    return written;
  }
  show_time();
  const bool written = copy_to(address, data);
  is_write_target_ = is_write_target_ || purpose == Purpose::kRemoteWrite;
  // Even one that spins may need its send's completion before it answers what came earlier.
  owes_answer_ = owes_answer_ || purpose != Purpose::kSendCompletion;
  if (owes_answer_ || !spins_on_memory()) {
    count_notice();
  }
  wake_if_asleep();
  return written;
}

bool ProgramMemory::copy_to(std::uint64_t address, wire::ConstBytes data) {
  if (!open_ || data.empty()) {
    return open_;
  }
  if (direct_) {
    return direct_->write(address, data, Purpose::kOther);
  }
  return ask(Kind::kDmaWrite,
             bytes_of_structure(MemoryRange{address, data.size()}).append(data.begin(), data.end()))
      .has_value();
}

std::optional<Message> ProgramMemory::ask(Kind kind, std::string body) {
  const auto began = std::chrono::steady_clock::now();
  std::optional<Message> answer = server_.dma(client_, {{.kind = kind}, std::move(body)});
  if (std::chrono::steady_clock::now() - began > 10ms) {
    holds_.note_stall();
  }
  if (!answer) {
    close();
  }
  return answer && answer->value == 0 ? std::move(answer) : std::nullopt;
}

void ProgramMemory::set_post_time(Picoseconds time) {
  if (clock_ != 0) {
    copy_to(clock_ + offsetof(SharedClock, post_picoseconds), bytes_of_value(time.count));
  }
}

void ProgramMemory::show_time() {
  shown_at_ = std::max(holds_.now(), busy_until_);
  leaps_shown_ = holds_.leaps();
  copy_to(clock_ + offsetof(SharedClock, picoseconds), bytes_of_value((shown_at_ - hidden_).count));
}

void ProgramMemory::count_notice() {
  if (copy_to(clock_ + offsetof(SharedClock, notices), bytes_of_value(++notices_))) {
    hold_clock();
  }
}

// A program that waits for an RDMA write by watching its buffer makes no call that could tell us
// that it is idle. Once it has shown that, it holds the clock only from a message until its answer.
bool ProgramMemory::spins_on_memory() {
  has_kept_silent_ = holds_.take_expiry(this) || has_kept_silent_;
  return has_kept_silent_ && is_write_target_;
}

// The program read its clock before it posted. What passed while it was setting up, or while the
// fabric only waited for timers, is no part of what it measures from there.
void ProgramMemory::program_posted() {
  const bool is_answer = std::exchange(owes_answer_, false);
  if (clock_ != 0) {
    const Picoseconds unseen = std::exchange(has_posted_, true)
                                   ? holds_.leaps() - leaps_shown_
                                   : std::max(holds_.now() - shown_at_, Picoseconds{});
    hidden_ += unseen;
    leaps_shown_ = holds_.leaps();
    // A long run of posts that answer nothing is a stream, whose sender polls for completions.
    constexpr unsigned kLongRun = 16;
    unprompted_posts_ = is_answer ? 0 : unprompted_posts_ + 1;
    if (unprompted_posts_ == kLongRun) {
      has_kept_silent_ = false;
    }
    if (spins_on_memory()) {
      holds_.release(this);
    } else {
      hold_clock();
    }
  }
}

void ProgramMemory::program_is_idle(std::uint32_t notices_seen) {
  if (clock_ != 0 && notices_seen == static_cast<std::uint32_t>(notices_)) {
    holds_.release(this);
  }
}

void ProgramMemory::program_is_woken() {
  if (clock_ != 0) {
    show_time();
    count_notice();
  }
  wake_if_asleep();
}

// A command needs simulated time to end. A hold during one could last for ever, as the program's
// other threads may spin until the caller lets go of a lock.
void ProgramMemory::hold_clock() {
  if (blocked_calls_ == 0) {
    holds_.hold(this, process_, always_polls_);
  }
}

// Before its first post a program is setting up, and nothing that it measures has begun.
void ProgramMemory::program_is_blocked(bool blocked) {
  blocked_calls_ += blocked ? 1 : -1;
  if (clock_ != 0 && blocked) {
    holds_.release(this);
  } else if (clock_ != 0 && has_posted_ && !spins_on_memory()) {
    count_notice();
  }
}

// What landed since its last Wake may have come after its last poll, so it must then poll again.
void ProgramMemory::program_sleeps() {
  sleeps_ = true;
  if (has_news_) {
    wake_if_asleep();
  }
}

void ProgramMemory::wake_if_asleep() {
  has_news_ = !std::exchange(sleeps_, false);
  if (!has_news_) {
    server_.send(client_, {{.kind = Kind::kWake}});
  }
}

}  // namespace verbena::live
