#include "verbena/cosim/bridge/program_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cstddef>

namespace verbena::live {
namespace {

using namespace bridge;
using namespace std::chrono_literals;

// The whole simulation waits meanwhile, so a program gets only one such chance.
constexpr auto kLongestDma = 3s;

template <class Value>
wire::ConstBytes bytes_of_value(const Value& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

iovec remote(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

void ProgramMemory::accept(const MemoryOffer& offer) {
  if (!open_ || std::exchange(offered_, true)) {
    return;
  }
  process_ = server_.process_of(client_);
  direct_ = process_ && offer.probe != 0;
  std::array<std::uint8_t, sizeof offer> found{};
  direct_ = direct_ && read(offer.probe, found) && std::ranges::equal(found, bytes_of_value(offer));
  clock_ = offer.clock;
  if (clock_ != 0) {
    holds_.add_user();
    show_time();
  }
}

void ProgramMemory::close() {
  if (std::exchange(clock_, 0) != 0) {
    holds_.release(this);
    holds_.remove_user();
  }
  open_ = false;
}

bool ProgramMemory::read(std::uint64_t address, wire::Bytes data) {
  if (!open_ || data.empty()) {
    return open_;
  }
  if (direct_) {
    const iovec here{data.data(), data.size()};
    const iovec there = remote(address, data.size());
    return process_vm_readv(*process_, &here, 1, &there, 1, 0) == std::ssize(data);
  }
  const auto answer = ask(Kind::kDmaRead, bytes_of_structure(MemoryRange{address, data.size()}));
  if (!answer || answer->body.size() != data.size()) {
    return false;
  }
  std::ranges::copy(answer->bytes(), data.begin());
  return true;
}

bool ProgramMemory::write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) {
  if (clock_ == 0 || purpose == Purpose::kOther) {
    return copy_to(address, data);
  }
  show_time();
  const bool written = copy_to(address, data);
  // A program may need its send's completion before it answers what came earlier.
  owes_answer_ = owes_answer_ || purpose != Purpose::kSendCompletion;
  if (owes_answer_) {
    count_notice();
  }
  return written;
}

bool ProgramMemory::copy_to(std::uint64_t address, wire::ConstBytes data) {
  if (!open_ || data.empty()) {
    return open_;
  }
  if (direct_) {
    const iovec here{const_cast<std::uint8_t*>(data.data()), data.size()};
    const iovec there = remote(address, data.size());
    return process_vm_writev(*process_, &here, 1, &there, 1, 0) == std::ssize(data);
  }
  return ask(Kind::kDmaWrite,
             bytes_of_structure(MemoryRange{address, data.size()}).append(data.begin(), data.end()))
      .has_value();
}

std::optional<Message> ProgramMemory::ask(Kind kind, std::string body) {
  server_.send(client_, {{.kind = kind}, std::move(body)});
  std::optional<Message> answer = server_.await(client_, Kind::kDmaDone, kLongestDma);
  if (!answer) {
    close();
  }
  return answer && answer->value == 0 ? std::move(answer) : std::nullopt;
}

void ProgramMemory::show_time() {
  shown_at_ = holds_.now();
  leaps_shown_ = holds_.leaps();
  copy_to(clock_ + offsetof(SharedClock, picoseconds), bytes_of_value((shown_at_ - hidden_).count));
}

void ProgramMemory::count_notice() {
  if (copy_to(clock_ + offsetof(SharedClock, notices), bytes_of_value(++notices_))) {
    holds_.hold(this, process_);
  }
}

// The program read its clock before it posted. What passed while it was setting up, or while the
// fabric only waited for timers, is no part of what it measures from there.
void ProgramMemory::program_posted() {
  owes_answer_ = false;
  if (clock_ != 0) {
    const Picoseconds unseen =
        std::exchange(has_posted_, true) ? holds_.leaps() - leaps_shown_ : holds_.now() - shown_at_;
    hidden_ += unseen;
    leaps_shown_ = holds_.leaps();
    holds_.release(this);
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
}

}  // namespace verbena::live
