#include <array>
#include <bitset>
#include <map>

#include "bench.hpp"
#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_rtl.hpp"

namespace verbena::tb {
namespace {

using blocks::TcbMemory;

constexpr unsigned kRounds = 8;
constexpr unsigned kAccesses = 1000;
constexpr unsigned kBits = 32 * TcbMemory::kWords;

// From power-on. The scoreboard holds an entry as one long number, and has no pipeline.
class TcbMemoryBench {
 public:
  explicit TcbMemoryBench(Run& run) : run_(run), memory_(blocks::make_tcb_memory_rtl(run.core)) {}

  void exercise() {
    // So few entries that most operations meet a hazard, and one bit apart to test the comparators.
    for (unsigned step = 0; step < kAccesses; ++step) {
      if (step % 50 == 0) {
        const std::uint64_t base =
            run_.chance(0.3) ? 0xFFFF * run_.draw(0, 1) : run_.draw(0, 0xFFFF);
        for (Tid& tid : crowd_) {
          tid = static_cast<Tid>(base ^ 1UL << run_.draw(0, 15));
        }
        crowd_[0] = static_cast<Tid>(base);
      }
      const Tid tid = crowd_[run_.chance(0.3) ? 0 : run_.draw(0, crowd_.size() - 1)];
      if (run_.chance(0.7)) {
        update(tid);
      } else if (run_.chance(0.3)) {
        write(tid);
      } else {
        read(tid);
      }
    }
    for (const auto& [tid, bits] : entries_) {
      read(tid);
    }
  }

 private:
  using Bits = std::bitset<kBits>;

  std::uint64_t draw_mask() {
    switch (run_.draw(0, 4)) {
      case 0:
        return run_.chance(0.8) ? ~0UL : 0;
      case 1:
        return 1UL << run_.draw(0, 63);
      case 2: {
        const std::uint64_t field = ~0UL >> run_.draw(32, 63);
        return field << run_.draw(0, 31);
      }
      default:
        return run_.random();
    }
  }

  void update(Tid tid) {
    const auto word =
        static_cast<unsigned>(run_.chance(0.2) ? 31 * run_.draw(0, 1) : run_.draw(0, 31));
    const std::uint64_t mask = draw_mask();
    const std::uint64_t value = run_.random();
    memory_->update(tid, word, mask, value);
    const std::size_t shift = 32UL * word;
    entries_[tid] = (entries_[tid] & ~(Bits(mask) << shift)) | Bits(mask & value) << shift;
  }

  void write(Tid tid) {
    TcbMemory::Entry entry;
    for (std::uint32_t& word : entry) {
      word = static_cast<std::uint32_t>(run_.random());
    }
    memory_->write(tid, entry);
    entries_[tid] = joined(entry);
  }

  void read(Tid tid) {
    Run::expect(joined(memory_->read(tid)) == entries_[tid],
                "a read sees every earlier write and the masked bits of every earlier update");
  }

  static Bits joined(const TcbMemory::Entry& entry) {
    Bits bits;
    for (std::size_t word = 0; word < entry.size(); ++word) {
      bits |= Bits(entry[word]) << 32 * word;
    }
    return bits;
  }

  Run& run_;
  std::unique_ptr<TcbMemory> memory_;
  std::array<Tid, 3> crowd_{};
  std::map<Tid, Bits> entries_;
};

}  // namespace

void bench_tcb_memory(Run& run) {
  for (unsigned round = 0; round < kRounds; ++round) {
    TcbMemoryBench(run).exercise();
  }
}

}  // namespace verbena::tb
