#include "verbena/rtl_models/rtl/apb_master.hpp"

#include <fmt/core.h>

#include <utility>

namespace verbena::rtl {
namespace {

constexpr unsigned kMostWaitStates = 65'536;

}  // namespace

ApbMaster::ApbMaster(Core& core, Clock clock)
    : core_(core),
      clock_(std::move(clock)),
      select_(core.contract().find("psel_i")),
      enable_(core.contract().find("penable_i")),
      write_(core.contract().find("pwrite_i")),
      address_(core.contract().find("paddr_i")),
      write_data_(core.contract().find("pwdata_i")),
      strobes_(core.contract().find("pstrb_i")),
      read_data_(core.contract().find("prdata_o")),
      ready_(core.contract().find("pready_o")),
      error_(core.contract().find("pslverr_o")) {}

ApbMaster::Outcome ApbMaster::read(std::uint32_t address, wire::Bytes data) {
  Outcome outcome;
  for (std::size_t done = 0; done < data.size() && outcome.is_answered;) {
    const std::uint32_t word = transfer(address & ~3U, 0, 0, outcome);
    do {
      data[done++] = static_cast<std::uint8_t>(word >> address % 4 * 8);
    } while (++address % 4 != 0 && done < data.size());
  }
  return outcome;
}

ApbMaster::Outcome ApbMaster::write(std::uint32_t address, wire::ConstBytes data) {
  Outcome outcome;
  for (std::size_t done = 0; done < data.size() && outcome.is_answered;) {
    const std::uint32_t word_address = address & ~3U;
    std::uint32_t word = 0;
    unsigned strobes = 0;
    do {
      word |= std::uint32_t{data[done++]} << address % 4 * 8;
      strobes |= 1U << address % 4;
    } while (++address % 4 != 0 && done < data.size());
    transfer(word_address, word, strobes, outcome);
  }
  return outcome;
}

// Without strobes it is a read.
std::uint32_t ApbMaster::transfer(std::uint32_t address, std::uint32_t word, unsigned strobes,
                                  Outcome& outcome) {
  core_.set(select_, 1);
  core_.set(write_, strobes != 0 ? 1 : 0);
  core_.set(address_, address);
  core_.set(write_data_, word);
  core_.set(strobes_, strobes);
  clock_([] {});
  core_.set(enable_, 1);
  bool is_ready = false;
  const std::function<void()> sample = [&] {
    is_ready = core_.get(ready_) != 0;
    word = static_cast<std::uint32_t>(core_.get(read_data_));
    outcome.is_answered = is_ready && core_.get(error_) == 0;
  };
  unsigned waits = 0;
  for (clock_(sample); !is_ready && waits < kMostWaitStates; ++waits) {
    clock_(sample);
  }
  if (!is_ready) {
    core_.fail(fmt::format("pready_o stayed low for {} cycles of an access to {:#x}",
                           kMostWaitStates, address));
  }
  outcome.wait_states += waits;
  core_.set(select_, 0);
  core_.set(enable_, 0);
  return word;
}

}  // namespace verbena::rtl
