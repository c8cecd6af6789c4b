#pragma once

#include <bitset>
#include <deque>
#include <map>
#include <mutex>
#include <tuple>

#include "verbena/host/preload/device_file.hpp"

namespace verbena::preload {

// The program's side of a umad file. It checks a write as Linux would, so that it need not wait
// for the simulator, and holds the MADs that have arrived.
class UmadFile final : public DeviceFile {
 public:
  using DeviceFile::DeviceFile;

  std::size_t read(std::span<char> buffer) override;
  void write(std::string_view data) override;
  void ioctl(std::uint32_t request, void* argument) override;

 private:
  // The agent, the class, and the program's half of the transaction id.
  using Transaction = std::tuple<std::uint32_t, std::uint8_t, std::uint32_t>;

  static Transaction transaction_of(std::string_view record);
  void data_arrived(std::string record) override;
  void connection_lost() override;

  std::mutex mutex_;
  std::bitset<32> agents_;
  std::deque<std::string> arrived_;
  // The headers of requests without an answer, which time out here if the simulator dies.
  std::map<Transaction, std::string> unanswered_;
  bool lost_ = false;
};

}  // namespace verbena::preload
