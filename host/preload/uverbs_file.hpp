#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "verbena/host/preload/device_file.hpp"
#include "verbena/host/preload/registered_memory.hpp"
#include "verbena/host/preload/stale_completions.hpp"

namespace verbena::preload {

// The program's side of a uverbs file. Its descriptor is a sparse memfd, in which the provider maps
// the rings that the driver places there.
class UverbsFile final : public DeviceFile, public std::enable_shared_from_this<UverbsFile> {
 public:
  enum class QpHandle : std::uint32_t {};

  // Where to ask for the mapping of a ring. The kernel chooses another place if that one is taken.
  static void* address_for_ring(int descriptor, off_t offset);

  explicit UverbsFile(FabricConnection& connection);
  ~UverbsFile() override;

  void open(const std::string& name) override;
  void write(std::string_view data) override;
  // ENOTTY makes libibverbs use write().
  void ioctl(std::uint32_t /*request*/, void* /*argument*/) override { fail_with(ENOTTY); }

  // True once the NIC was reset or the simulator has gone. No completion comes after that.
  bool is_dead() const { return dead_; }
  // False until the QP has reached RTS or its error state. Linux then refuses a send with EINVAL.
  bool takes_sends(QpHandle qp);
  // The provider rings no doorbell for a receive, but a queue pair in error must flush it. So we
  // ring for those that the driver has said are in error.
  void receive_posted(QpHandle qp);

 private:
  struct Qp {
    off_t producer_offset = 0;  // of its send ring, in this file
    std::uint32_t index_mask = 0;
    std::uint32_t producer = 0;  // at the last doorbell
    bool takes_sends = false;
    std::uint32_t number = 0;
    std::array<std::uint32_t, 2> cqs{};  // their handles
  };
  struct Region {
    MemorySpan span;
    bool is_writable = false;
  };

  // The driver makes this file readable when the NIC was reset.
  void readability_changed(bool /*readable*/) override { dead_ = true; }
  std::string qp_failed(std::uint32_t handle) override;
  void connection_lost() override;

  void post_send(std::string_view command);
  void run_with_new_channel(std::string_view command);
  void create_cq(std::string_view command);
  void resize_cq(std::string_view command);
  void destroy_cq(std::string_view command);
  void create_qp(std::string_view command);
  void modify_qp(std::string_view command);
  void destroy_qp(std::string_view command);
  void register_region(std::string_view command);
  void register_region_again(std::string_view command);
  void deregister_region(std::string_view command);
  void add_region(std::uint32_t handle, const Region& region);
  void remove_region(std::uint32_t handle);

  bool is_iwarp_ = false;
  std::atomic<bool> dead_ = false;
  std::atomic<bool> has_made_qp_ = false;
  std::mutex mutex_;  // never held during a call, as the connection's listener takes it too
  std::map<std::uint32_t, mminfo> cq_rings_;  // by handle
  std::map<QpHandle, Qp> qps_;
  std::set<QpHandle> failed_;
  std::map<std::uint32_t, Region> regions_;  // by handle
};

}  // namespace verbena::preload
