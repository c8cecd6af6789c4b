#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "verbena/host/bridge/channel.hpp"
#include "verbena/host/bridge/sysfs_folder.hpp"
#include "verbena/host/preload/own_memory.hpp"

namespace verbena::preload {

// Takes what the simulator sends for one open file. Calls come from any thread, one at a time.
class Inbox {
 public:
  virtual void data_arrived(std::string data) = 0;
  virtual void readability_changed(bool readable) = 0;
  // Returns what is to be written to the file in answer. Only a uverbs file gets this call.
  virtual std::string qp_failed(std::uint32_t /*handle*/) { return {}; }
  virtual void connection_lost() = 0;
  // Brings the descriptor up to date: see FabricConnection::defers_readability().
  virtual void show_readability() = 0;
  // This one may come at any time.
  virtual bool is_readable() const = 0;

 protected:
  ~Inbox() = default;
};

// This process's place on a simulated host, shared by its threads. A thread of its own listens
// for as long as the process lives, so it is never destroyed. Calls throw BridgeError.
class FabricConnection {
 public:
  // To the fabric and host that the environment names. See start_dma_helper() for `dma_helper`.
  explicit FabricConnection(const char* dma_helper = "verbena-dma");

  // The folder that stands for the host's root.
  const std::filesystem::path& root() const { return root_; }

  // In host byte order.
  std::uint32_t host_address() const { return host_address_; }

  // Opens this process's memory to the simulator or to a DMA helper, and sets the offer's probe.
  // The offer must stay in place until it has been answered.
  void prepare_dma(bridge::MemoryOffer& offer);

  void add_file(bridge::FileId file, Inbox& inbox);
  void remove_file(bridge::FileId file);

  bridge::Message call(bridge::Message message);
  void send(const bridge::Message& message);
  // As poll() of one device. Meanwhile the caller listens in place of the connection's own thread,
  // which saves a change of thread for each message.
  int poll(pollfd& device, int timeout_ms);
  // True if the file has become readable for a poll() that is under way. The caller will most
  // likely read at once, so the file's descriptor need not show it until Inbox::show_readability().
  bool defers_readability(bridge::FileId file) const { return polled_file_ == file; }
  // Sleeps until the NIC has written a completion or data for this process, or for so long. True in
  // the first case, and now and then without cause.
  bool sleep_until_news(std::int64_t longest_ns);
  // For when the process exits: waits until the simulator has all that was sent.
  void leave();
  // For the very end of the process, as valgrind counts a running thread's memory as lost. No call
  // is answered after this.
  void end_listener();

 private:
  class StandIn;

  static constexpr bridge::FileId kNoFile{UINT32_MAX};

  FabricConnection(const bridge::FabricAddress& address, const char* dma_helper);

  void attach(bool remote);
  void listen();
  void rest_while_replaced(std::unique_lock<std::mutex>& lock);
  bool answer_poll(pollfd& device, unsigned own_stand_ins);
  void show_deferred_readability();
  int poll_on_the_wall(pollfd& device, int timeout_ms);
  int time_left_after_halt(int timeout_ms);
  void wake_sleepers();
  void take_arrivals();
  void take(bridge::Message message);
  void fail(const std::string& cause);

  std::thread listener_;
  std::mutex mutex_;
  std::condition_variable replied_;
  bridge::Channel channel_;
  std::map<bridge::CallId, bridge::Message> replies_;
  std::map<bridge::FileId, Inbox*> files_;
  std::condition_variable listener_wanted_;
  unsigned calls_waiting_ = 0;
  unsigned stand_ins_ = 0;
  bool recently_replaced_ = false;
  bool listener_rests_ = false;
  bool listener_parked_ = false;
  std::atomic<bridge::FileId> polled_file_ = kNoFile;
  bridge::FileId deferred_file_ = kNoFile;
  bool unconfirmed_sends_ = false;
  std::string failure_;
  std::atomic<bool> failed_ = false;
  std::atomic<std::uint32_t> awaits_wake_ = 0;  // a futex
  std::atomic<bool> may_halt_ = true;
  std::filesystem::path root_;
  std::uint32_t host_address_ = 0;
  OwnMemory memory_;
  const char* dma_helper_;
  std::once_flag helper_started_;
  std::optional<bridge::SysfsFolder> mirror_;  // when the simulator is on another machine
};

}  // namespace verbena::preload
