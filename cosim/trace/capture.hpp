#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "verbena/cosim/report/output_file.hpp"
#include "verbena/rtl_models/link/cabling.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

struct pcap_dumper;

namespace verbena::platform {

// Writes all that crosses one port to a pcap file. InfiniBand goes into the ERF records that
// Wireshark reads, where interface 0 is what the port sends, and 1 what it receives.
class Capture final : public link::LinkTap {
 public:
  enum class Medium : std::uint8_t { kInfiniBand, kEthernet };

  // Throws InputError, as does finish(), if the file cannot be written.
  Capture(const std::filesystem::path& path, const sim::Calendar& calendar,
          Medium medium = Medium::kInfiniBand);
  // A run that ends in an error keeps the frames that led there.
  ~Capture();

  void frame_passed(const sim::LinkFrame& frame, Direction direction, Picoseconds time) override;
  void ethernet_frame_passed(wire::ConstBytes frame);
  void finish();

 private:
  void write_up_to(Picoseconds time);

  report::Draft draft_;
  const sim::Calendar& calendar_;
  std::unique_ptr<pcap_dumper, void (*)(pcap_dumper*)> file_;
  int error_ = 0;  // of the first write that failed
  // Each direction is seen on its sender's thread, and ahead of its time.
  std::mutex mutex_;
  std::multimap<std::pair<Picoseconds, Direction>, std::vector<std::uint8_t>> early_;
};

}  // namespace verbena::platform
