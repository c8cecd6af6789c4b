#include <algorithm>
#include <bitset>
#include <map>
#include <vector>

#include "bench.hpp"
#include "verbena/rtl_models/blocks/mft/mft_rtl.hpp"

namespace verbena::tb {
namespace {

using blocks::Mft;

constexpr unsigned kOperations = 300;
constexpr unsigned kFirstLid = raw(kFirstMulticastLid);

// One switch. The scoreboard knows groups and their members, and nothing of the table's layout.
class MftBench {
 public:
  MftBench(Run& run, unsigned port_count)
      : run_(run), port_count_(port_count), table_(blocks::make_mft_rtl(run.core, port_count)) {
    // Neighbours, and entries one address bit apart, are those that a wrong address confuses.
    const unsigned base = draw(0, Mft::kEntries - 2);
    entries_ = {0, Mft::kEntries - 1, base, base + 1, base ^ 1U << draw(0, 11)};
  }

  void exercise() {
    for (unsigned step = 0; step < kOperations; ++step) {
      const unsigned entry = entries_[run_.draw(0, entries_.size() - 1)];
      if (run_.chance(0.45)) {
        write(entry, draw_position());
      } else if (run_.chance(0.4)) {
        read(entry, draw_position());
      } else if (run_.chance(0.8)) {
        lookup(kFirstLid + entry);
      } else {
        lookup(draw(0, 15) * Mft::kEntries + entry);  // mostly outside the table
      }
    }
    for (const unsigned entry : entries_) {
      lookup(kFirstLid + entry);
    }
  }

 private:
  unsigned draw(unsigned least, unsigned most) {
    return static_cast<unsigned>(run_.draw(least, most));
  }

  unsigned draw_position() {
    const unsigned last = port_count_ / 16;
    return run_.chance(0.4) ? std::min(draw(last, last + 1), 15U)
                            : draw(0, run_.chance(0.7) ? last : 15);
  }

  void write(unsigned entry, unsigned position) {
    const unsigned ports = run_.chance(0.3) ? 0xFFFF * draw(0, 1) : draw(0, 0xFFFF);
    table_->write(16 * entry + position, static_cast<std::uint16_t>(ports));
    for (unsigned bit = 0; bit < 16 && 16 * position + bit <= port_count_; ++bit) {
      members_[kFirstLid + entry][16 * position + bit] = (ports >> bit & 1) != 0;
    }
  }

  void read(unsigned entry, unsigned position) {
    Run::expect(table_->read(16 * entry + position) == slice(members_[kFirstLid + entry], position),
                "a position reads as last written, less the ports that the switch lacks");
  }

  void lookup(unsigned lid) {
    const unsigned input = run_.chance(0.2) ? port_count_ * draw(0, 1) : draw(0, port_count_);
    const auto mask = table_->lookup(static_cast<Lid>(lid), static_cast<PortNumber>(input));
    auto copies = members_[lid];
    copies.reset(input);
    for (unsigned position = 0; position < mask.size(); ++position) {
      Run::expect(mask[position] == slice(copies, position),
                  "a packet goes to the members of its group, but not back");
    }
  }

  static std::uint16_t slice(const std::bitset<256>& ports, unsigned position) {
    return static_cast<std::uint16_t>(
        (ports >> 16UL * position & std::bitset<256>(0xFFFF)).to_ulong());
  }

  Run& run_;
  unsigned port_count_;
  std::unique_ptr<Mft> table_;
  std::vector<unsigned> entries_;
  std::map<unsigned, std::bitset<256>> members_;  // by LID
};

}  // namespace

void bench_mft(Run& run) {
  std::vector<unsigned> port_counts{1, kMaxPorts, static_cast<unsigned>(run.draw(1, kMaxPorts))};
  for (unsigned boundary = 16; boundary < kMaxPorts; boundary += 16) {
    port_counts.insert(port_counts.end(), {boundary - 1, boundary, boundary + 1});
  }
  for (const unsigned port_count : port_counts) {
    MftBench(run, port_count).exercise();
  }
}

}  // namespace verbena::tb
