#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "verbena/firmware/regs/commands.hpp"
#include "verbena/host/driver/device_state.hpp"
#include "verbena/host/driver/file.hpp"

namespace verbena::driver {

// What a device's uverbs files share: firmware's command queue, the numbers of contexts, and
// events.
class VerbsDevice {
 public:
  // Of each kind of context.
  static constexpr std::uint32_t kMaxContexts = 1 << 17;

  class Listener {
   public:
    // Without `async`, an armed CQ has a new entry.
    virtual void event(std::optional<AsyncEvent> async) = 0;

   protected:
    ~Listener() = default;
  };

  VerbsDevice(Device& device, DeviceState& state);

  // A new address space, whose owner hears of the device's and its ports' events. A reset
  // closes it, and calls `on_reset`.
  AddressSpace open(std::shared_ptr<HostMemory> memory, std::shared_ptr<EventFile::Queue> events,
                    std::function<void()> on_reset);
  void close(AddressSpace space);
  // False after a reset, as well.
  bool is_open(AddressSpace space) const { return spaces_.contains(space); }

  ProtectionDomain new_domain() { return ProtectionDomain{++domains_}; }
  // Unique among all kinds. Throws ENOMEM.
  ContextNumber take_number(ContextKind kind, Listener& listener);
  void free_number(ContextKind kind, ContextNumber number);
  // Null if the number is free.
  const Listener* find(ContextNumber number) const;

  // Calls then(errno, answer) once, later.
  template <class Command, class Then>
  void submit(const Command& request, Then then) {
    wire::Mad mad{};
    command::put(mad, request);
    post(Command::kId, mad, [then = std::move(then)](int error, const wire::Mad& answer) {
      then(error, command::get<Command>(answer));
    });
  }

  void command_arrived(const wire::Mad& answer);
  void event_arrived(const entries::Event& event);
  void chip_was_reset();
  // For parts of the driver, which last as long as this does.
  void add_reset_observer(std::function<void()> observer) {
    reset_observers_.push_back(std::move(observer));
  }

 private:
  using Reply = std::function<void(int, const wire::Mad&)>;

  struct Owner {
    std::shared_ptr<EventFile::Queue> events;
    std::function<void()> on_reset;
  };

  void post(wire::AttributeId id, wire::Mad& mad, Reply reply);
  void report_port_changes();
  void broadcast(AsyncEvent event, PortNumber port);

  Device& device_;
  DeviceState& state_;
  std::map<AddressSpace, Owner> spaces_;
  std::vector<std::function<void()>> reset_observers_;
  std::map<PortNumber, DeviceState::Port> reported_;
  std::unordered_map<ContextNumber, Listener*> listeners_;
  std::array<std::uint32_t, raw(ContextKind::kWindow) + 1> counts_{};
  std::uint32_t domains_ = 0;
  std::uint32_t last_index_ = 0;
  std::uint64_t transactions_ = 0;
  std::map<std::uint64_t, Reply> replies_;  // last, as they hold objects that hold numbers
};

// As Linux's ib_uverbs_async_event_desc.
std::string async_record(std::uint64_t element, AsyncEvent event);

}  // namespace verbena::driver
