#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "bench.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_rtl.hpp"

namespace verbena::tb {
namespace {

using blocks::mask_of;
using blocks::VlArbiter;
using blocks::VlMask;
using regs::port::Arbitration;

constexpr unsigned kEntries = VlArbiter::kTableEntries;
constexpr unsigned kLow = 0;
constexpr unsigned kHigh = 1;
constexpr unsigned kSl2VlWords = regs::port::Sl2Vl::kCount;
constexpr VlMask kDataVls = 0x7FFF;
constexpr unsigned kWordsPerWeight = 16;
constexpr unsigned kWordsPerLimit = 1024;
constexpr unsigned kMostWords = 0x7FFF;

// The scoreboard knows what was written and what was granted, but not whose turn it is.
class Bench {
 public:
  explicit Bench(Run& run) : run_(run) { reset(); }

  void reset() {
    arbiter_ = blocks::make_vl_arbiter_rtl(run_.core);
    sl2vl_ = {};
    entries_ = {};
    served_ = {};
    limit_ = 0;
    high_words_ = 0;
  }

  void exercise_sl2vl() {
    // Neighbouring inputs, so that look-ups meet earlier writes.
    const unsigned first = run_.chance(0.3) ? kSl2VlWords - 8 : draw(0, kSl2VlWords - 8);
    for (unsigned step = 0; step < 60; ++step) {
      const unsigned index = run_.chance(0.8) ? first + draw(0, 7) : draw(0, kSl2VlWords - 1);
      const auto vls = static_cast<std::uint32_t>(run_.random());
      if (run_.chance(0.25)) {
        arbiter_->write_sl2vl(index, vls);
        sl2vl_[index] = vls;
      } else if (run_.chance(0.08)) {
        arbiter_->write_sl2vl_for_all_inputs(index % 2, vls);
        for (unsigned word = index % 2; word < kSl2VlWords; word += 2) {
          sl2vl_[word] = vls;
        }
      } else {
        Run::expect(arbiter_->read_sl2vl(index) == sl2vl_[index], "SL2VL reads as last written");
        const unsigned nibble = draw(0, 7);
        const Vl vl = arbiter_->map(static_cast<PortNumber>(index / 2),
                                    static_cast<Sl>(index % 2 * 8 + nibble));
        Run::expect(raw(vl) == (sl2vl_[index] >> nibble * 4 & 0xFU), "an SL maps as written");
      }
    }
  }

  // Any ready VLs and lengths, with writes in mid-turn.
  void exercise_anything() {
    VlMask ready = 0;
    for (unsigned step = 0; step < 300; ++step) {
      if (run_.chance(0.1)) {
        ready = draw_ready();
      }
      if (run_.chance(0.03)) {
        write_entry(draw(kLow, kHigh) * kEntries + draw_place(), draw_entry(0, 15));
      } else if (run_.chance(0.01)) {
        write_limit(draw_limit());
      } else if (run_.chance(0.05)) {
        // On a chip the clock also runs while there is no work.
        run_.core.settle();
        run_.core.tick();
      }
      send(ready, draw_words());
    }
    const unsigned index = draw(0, 2 * kEntries - 1);
    Run::expect(arbiter_->read_entry(index).encode() == entries_[index].encode(),
                "an entry reads as last written");
    Run::expect(arbiter_->read_high_limit() == limit_, "the high limit reads as last written");
  }

  // With one table and one length, a round gives each entry its weight, rounded up to packets.
  void exercise_shares() {
    const unsigned table = draw(kLow, kHigh);
    fill(1 - table, 15, 15);
    fill(table, 0, 15);
    const VlMask ready = draw_ready();
    const unsigned words = run_.chance(0.5) ? 256 : draw(200, 1100);
    std::array<unsigned, 16> due{};
    for (unsigned place = 0; place < kEntries; ++place) {
      const Arbitration entry = entries_[table * kEntries + place];
      if ((ready & mask_of(entry.vl)) != 0) {
        due[raw(entry.vl)] += (entry.weight * kWordsPerWeight + words - 1) / words;
      }
    }
    const unsigned packets = std::accumulate(due.begin(), due.end(), 0U);
    for (unsigned round = 0; round < 2; ++round) {
      std::array<unsigned, 16> sent{};
      for (unsigned packet = 0; packet < packets; ++packet) {
        ++sent[raw(send(ready, words).value_or(Vl{15}))];
      }
      Run::expect(sent == due, "a round shares the link by weight");
    }
  }

  // The tables serve different VLs, so each grant shows which table it came from.
  void exercise_high_limit() {
    fill(kLow, 0, 7);
    fill(kHigh, 8, 14);
    write_limit(draw_limit());
    // Enough, while the low table is idle, to overflow a count of words that does not saturate.
    for (unsigned packet = draw(0, 12); packet > 0; --packet) {
      send(served_[kHigh], kMostWords);
    }
    for (unsigned packet = 0; packet < 150; ++packet) {
      send(run_.chance(0.9) ? kDataVls : draw_ready(), draw_words());
    }
  }

 private:
  unsigned draw(unsigned least, unsigned most) {
    return static_cast<unsigned>(run_.draw(least, most));
  }

  template <std::size_t kCount>
  unsigned pick(const std::array<unsigned, kCount>& choices) {
    return choices[draw(0, kCount - 1)];
  }

  unsigned draw_place() { return pick(std::array{0U, kEntries - 1, draw(0, kEntries - 1)}); }
  unsigned draw_limit() { return pick(std::array{0U, 1U, draw(2, 8), draw(9, 253), 254U, 255U}); }

  // Round lengths end a turn, or reach the limit, exactly.
  unsigned draw_words() {
    if (run_.chance(0.02)) {
      return draw(0, kMostWords);
    }
    return pick(std::array{draw(1, 40), draw(6, 1100), kWordsPerWeight, 512U, kWordsPerLimit});
  }

  VlMask draw_ready() {
    return static_cast<VlMask>(
        pick(std::array<unsigned, 4>{kDataVls, 1U << draw(0, 14), draw(0, kDataVls), draw(0, 7)}));
  }

  Arbitration draw_entry(unsigned least_vl, unsigned most_vl) {
    const unsigned weight = pick(std::array{0U, 1U, draw(2, 8), draw(9, 254), 64U, 255U});
    return {static_cast<std::uint8_t>(weight), static_cast<Vl>(draw(least_vl, most_vl))};
  }

  void fill(unsigned table, unsigned least_vl, unsigned most_vl) {
    const double density = run_.chance(0.3) ? 1 : 0.1;
    for (unsigned place = 0; place < kEntries; ++place) {
      write_entry(table * kEntries + place,
                  run_.chance(density) ? draw_entry(least_vl, most_vl) : Arbitration{});
    }
  }

  void write_entry(unsigned index, Arbitration entry) {
    arbiter_->write_entry(index, entry);
    entries_[index] = entry;
    const unsigned table = index / kEntries;
    served_[table] = 0;
    for (unsigned place = 0; place < kEntries; ++place) {
      const Arbitration other = entries_[table * kEntries + place];
      if (other.weight > 0) {
        served_[table] |= mask_of(other.vl);
      }
    }
  }

  void write_limit(unsigned limit) {
    arbiter_->write_high_limit(static_cast<std::uint8_t>(limit));
    limit_ = limit;
  }

  std::optional<Vl> send(VlMask ready, unsigned words) {
    const unsigned low = ready & served_[kLow];
    const unsigned high = ready & served_[kHigh];
    const std::optional<Vl> vl = arbiter_->grant(ready);
    Run::expect(vl.has_value() == ((low | high) != 0),
                "there is a grant exactly when a ready VL has weight");
    if (!vl) {
      return vl;
    }
    arbiter_->charge(words);

    const bool from_low = (low & mask_of(*vl)) != 0;
    const bool from_high = (high & mask_of(*vl)) != 0;
    Run::expect(from_low || from_high, "the granted VL is ready and has weight");
    if (low != 0 && high != 0 && high_words_) {
      const bool spent = limit_ != VlArbiter::kNoHighLimit &&
                         *high_words_ >= std::max(1U, limit_ * kWordsPerLimit);
      Run::expect(spent ? from_low : from_high,
                  "the high table sends up to its limit, and then the low table once");
    }
    if (!from_high) {
      high_words_ = 0;
    } else if (from_low) {
      high_words_.reset();
    } else if (high_words_) {
      *high_words_ += words;
    }
    return vl;
  }

  Run& run_;
  std::unique_ptr<VlArbiter> arbiter_;
  std::array<std::uint32_t, kSl2VlWords> sl2vl_{};
  std::array<Arbitration, Arbitration::kCount> entries_{};
  std::array<VlMask, 2> served_{};
  unsigned limit_ = 0;
  std::optional<unsigned> high_words_;  // unknown after a grant that either table may have made
};

}  // namespace

void bench_vl_arbiter(Run& run) {
  Bench bench(run);
  for (unsigned episode = 0; episode < 8; ++episode) {
    bench.exercise_anything();
    bench.exercise_sl2vl();
    bench.exercise_shares();
    bench.exercise_high_limit();
    if (run.chance(0.25)) {
      bench.reset();
    }
  }
}

}  // namespace verbena::tb
