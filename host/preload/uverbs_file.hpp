#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/preload/device_file.hpp"

namespace verbena::preload {

// The program's side of a uverbs file. Its descriptor is a sparse memfd, in which the provider maps
// the rings that the driver places there.
class UverbsFile final : public DeviceFile, public std::enable_shared_from_this<UverbsFile> {
 public:
  enum class QpHandle : std::uint32_t {};

  // Where to ask for the mapping of a ring. The kernel chooses another place if that one is taken.
  static void* address_for_ring(int descriptor, off_t offset);

  explicit UverbsFile(FabricConnection& connection);

  void open(const std::string& name) override;
  void write(std::string_view data) override;
  // ENOTTY makes libibverbs use write().
  void ioctl(std::uint32_t /*request*/, void* /*argument*/) override { fail_with(ENOTTY); }

  // True once the NIC was reset or the simulator has gone. No completion comes after that.
  bool is_dead() const { return dead_; }
  // The provider rings no doorbell for a receive, but a queue pair in error must flush it. So we
  // ring for the queue pairs that the program has moved out of RTS, or has seen fail.
  void receive_posted(QpHandle qp);
  void completion_failed(Qpn qp);

 private:
  struct SendRing {
    off_t producer_offset = 0;  // in this file
    std::uint32_t index_mask = 0;
    std::uint32_t producer = 0;  // at the last doorbell
  };

  // The driver makes this file readable when the NIC was reset.
  void readability_changed(bool /*readable*/) override { dead_ = true; }
  void connection_lost() override;

  void post_send(std::string_view command);
  void ring_doorbell(std::string_view command);
  void run_with_new_channel(std::string_view command);
  void create_qp(std::string_view command);
  void modify_qp(std::string_view command);
  void destroy_qp(std::string_view command);
  // These two need the mutex held.
  void start_flushing(QpHandle qp);
  void ring_for_flush(QpHandle qp);

  std::atomic<bool> dead_ = false;
  std::atomic<bool> has_made_qp_ = false;
  std::mutex mutex_;  // also keeps a doorbell from following its queue pair's destruction
  std::map<QpHandle, Qpn> numbers_;
  std::map<Qpn, QpHandle> handles_;
  std::map<QpHandle, SendRing> send_rings_;
  std::set<QpHandle> flushing_;
};

}  // namespace verbena::preload
