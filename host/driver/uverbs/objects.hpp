#pragma once

#include <set>

#include "verbena/host/driver/uverbs/request.hpp"
#include "verbena/host/driver/uverbs/space_with_holes.hpp"
#include "verbena/host/driver/uverbs/verbs_device.hpp"

// What a program makes through a uverbs file. Each lasts until firmware has destroyed its context.
namespace verbena::driver {

// As the rxe provider's mminfo.
struct Mapping {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t padding = 0;
};

// The memory that a uverbs file can be mapped as.
class RingSpace {
 public:
  struct Ring {
    RingPlace place;
    Mapping mapping;
  };

  RingSpace(std::shared_ptr<HostMemory> memory, std::uint64_t base)
      : memory_(std::move(memory)), base_(base) {}

  // An empty ring with at least this much room. Throws.
  Ring allocate(std::uint32_t entries, std::uint32_t entry_bytes);
  void release(const Mapping& mapping) { free_.emplace(mapping.size, mapping.offset); }

 private:
  std::shared_ptr<HostMemory> memory_;
  std::uint64_t base_;
  std::uint64_t used_ = 0;
  std::multimap<std::uint32_t, std::uint64_t> free_;  // by size, of which there are few
};

// One object's events on one channel.
class EventStream {
 public:
  explicit EventStream(std::shared_ptr<EventFile::Queue> queue = {}) : queue_(std::move(queue)) {}

  void post(std::string record);
  // Takes back those that are unread. libibverbs waits until the rest are acknowledged.
  std::uint32_t finish();

 private:
  std::shared_ptr<EventFile::Queue> queue_;
  std::uint32_t posted_ = 0;
};

struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() { stop_using(); }

  // `other` cannot be destroyed before this.
  void use(std::shared_ptr<Object> other);
  void stop_using();

  unsigned users = 0;
  std::vector<std::shared_ptr<Object>> used;
};

struct Domain final : Object {
  ProtectionDomain number{};
};

// An object that has a context in the NIC.
struct Context : Object, VerbsDevice::Listener {
  Context(VerbsDevice& its_device, ContextKind its_kind)
      : device(its_device), kind(its_kind), number(device.take_number(kind, *this)) {}
  ~Context() override;

  RingSpace::Ring add_ring(const std::shared_ptr<RingSpace>& space, std::uint32_t entries,
                           std::uint32_t entry_bytes);
  void event(std::optional<AsyncEvent> async) override;
  // The program is to hear no more of it, though firmware has yet to destroy it.
  virtual void file_closed();

  VerbsDevice& device;
  ContextKind kind;
  ContextNumber number;
  std::uint64_t user_handle = 0;
  EventStream async_events;
  EventStream completion_events;
  std::shared_ptr<RingSpace> ring_space;
  std::vector<Mapping> rings;
};

template <ContextKind kItsKind>
struct ContextOf : Context {
  explicit ContextOf(VerbsDevice& its_device) : Context(its_device, kItsKind) {}
};

using Cq = ContextOf<ContextKind::kCq>;
using MemoryWindow = ContextOf<ContextKind::kWindow>;
using AddressHandle = ContextOf<ContextKind::kAddress>;

struct MemoryRegion final : ContextOf<ContextKind::kRegion> {
  using ContextOf::ContextOf;

  void file_closed() override { holes.reset(); }

  command::ModifyRegion shape;            // as the NIC has it
  std::unique_ptr<SpaceWithHoles> holes;  // once a part of it has been unmapped
};

constexpr std::uint32_t receive_bytes(std::uint32_t segments) {
  return entries::kBytesOf<entries::ReceiveRequest> +
         segments * entries::kBytesOf<entries::Segment>;
}

struct QueueSize {
  std::uint32_t requests = 0;
  std::uint32_t segments = 0;
};

struct Srq final : ContextOf<ContextKind::kSrq> {
  using ContextOf::ContextOf;

  ProtectionDomain domain{};
  QueueSize size;
};

struct Qp final : ContextOf<ContextKind::kQp> {
  using ContextOf::ContextOf;

  void event(std::optional<AsyncEvent> async) override;
  void file_closed() override;

  std::function<void()> on_error;  // once the NIC has flushed its work
  bool has_srq = false;
  QpType type{};
  ProtectionDomain domain{};
  ContextNumber send_cq{};
  ContextNumber receive_cq{};
  bool signal_all = false;
  bool drain_asked = false;  // it was last moved to SQD
  bool draining = false;
  bool notify_when_drained = false;
  QueueSize sends;
  QueueSize receives;
  std::uint32_t max_inline = 0;
  ib_uverbs_qp_dest path{};  // as it was given, with what the NIC has no use for
  std::set<std::pair<Gid, Lid>> groups;
};

}  // namespace verbena::driver
