#pragma once

#include <cstdint>
#include <vector>

#include "verbena/cosim/bridge/clock_holds.hpp"
#include "verbena/cosim/bridge/program_io.hpp"
#include "verbena/cosim/bridge/server.hpp"
#include "verbena/host/bridge/process_memory.hpp"

namespace verbena::live {

// DMA to a live program: directly if the kernel lets us access its memory, and otherwise by
// messages over the bridge. It also updates the clock that a program under `--clock sim` reads.
class ProgramMemory final : public ClientMemory {
 public:
  ProgramMemory(Server& server, ClientId client, ClockHolds& holds)
      : server_(server), client_(std::move(client)), holds_(holds) {}

  // Enables direct access if the offer allows it; until then DMA uses the bridge. After close(),
  // every DMA fails.
  void accept(const bridge::MemoryOffer& offer) override;
  void file_closed(bridge::FileId file) override;
  void close() override;

  bool read(std::uint64_t address, wire::Bytes data) override;
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) override;

  void set_post_time(Picoseconds time) override;
  void program_is_busy_until(Picoseconds time) override { busy_until_ = time; }
  void program_always_polls() override { always_polls_ = true; }
  void program_posted() override;
  void program_is_idle(std::uint32_t notices_seen) override;
  void program_is_woken() override;
  void program_is_blocked(bool blocked) override;
  void program_sleeps() override;

 private:
  bool copy_to(std::uint64_t address, wire::ConstBytes data);
  std::optional<bridge::Message> ask(bridge::Kind kind, std::string body);
  void show_time();
  void count_notice();
  void hold_clock();
  void wake_if_asleep();
  bool spins_on_memory();

  Server& server_;
  ClientId client_;
  ClockHolds& holds_;
  std::optional<pid_t> process_;
  bool open_ = true;
  bool offered_ = false;
  std::vector<std::uint8_t> burst_;  // of writes that the next one continues
  std::optional<bridge::ProcessMemory> direct_;
  std::uint64_t clock_ = 0;
  std::uint64_t notices_ = 0;
  Picoseconds busy_until_;
  Picoseconds shown_at_;
  Picoseconds leaps_shown_;
  Picoseconds hidden_;
  bool has_posted_ = false;
  bool owes_answer_ = false;
  unsigned unprompted_posts_ = 0;
  bool is_write_target_ = false;
  bool has_kept_silent_ = false;
  bool always_polls_ = false;
  unsigned blocked_calls_ = 0;
  bool sleeps_ = false;
  bool has_news_ = false;  // since its last Wake
};

}  // namespace verbena::live
