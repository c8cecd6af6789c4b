#include "verbena/cosim/platform/hosts.hpp"

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"
#include "verbena/host/driver/offload/socket.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"
#include "verbena/rtl_models/nic/tcp/card/card.hpp"

namespace verbena::platform {

class Hosts::Host final : public driver::Device,
                          private driver::QueueDevice,
                          private driver::OffloadDevice,
                          private driver::Directory {
 public:
  Host(Platform& platform, NodeIndex node)
      : platform_(platform),
        node_(node),
        chip_(platform.chip(node)),
        calendar_(platform.calendar()) {}

  void post_mad(PortNumber port, const wire::Mad& mad, const wire::MadAddress& to) override {
    ++mads_sent;
    chip_.post_mad(port, mad, to);
  }
  void post_command(PortNumber port, const wire::Mad& command) override {
    chip_.post_command(port, command);
  }
  Picoseconds now() const override { return calendar_.now(); }
  void wake_at(Picoseconds time) override {
    calendar_.at<&driver::MadLayer::wake>(time, &driver.mads);
  }

  void call_at(Picoseconds time, std::function<void()> action) override {
    actions_.emplace(++actions_added_, std::move(action));
    calendar_.at<&Host::act>(time, this, actions_added_);
  }

  driver::QueueDevice* queues() override {
    return platform_.topology()[node_].is_switch() ? nullptr : this;
  }
  driver::OffloadDevice* offload() override {
    return platform_.topology()[node_].is_switch() ? nullptr : this;
  }

  driver::Driver driver{*this, *this};
  std::uint64_t mads_sent = 0;

 private:
  void act(std::uint64_t action) { actions_.extract(action).mapped()(); }

  void map_memory(AddressSpace space, std::shared_ptr<HostMemory> memory) override {
    queues_ = &platform_.nic(node_).host_queues();
    queues_->set_event_handler(
        [this](const QueueEvent& event) { driver.verbs.event_arrived(event); });
    queues_->map(space, std::move(memory));
  }
  void unmap_memory(AddressSpace space) override { queues_->unmap(space); }
  void ring_doorbell(ContextNumber qp) override { queues_->ring_doorbell(qp); }
  void arm(ContextNumber cq, bool solicited_only) override { queues_->arm(cq, solicited_only); }

  Settings settings() const override {
    const formats::OffloadSettings& all = platform_.scenario().offload;
    const bool has_tap = all.tap && all.tap->host == node_;
    return {has_tap ? std::optional(all.tap->address) : std::nullopt,
            has_tap ? all.tap->mtu : 0,
            all.receive_buffer,
            all.markers,
            all.crc,
            platform_.scenario().fabric.mtu};
  }
  void post(wire::ConstBytes work_request) override { card().host().post(work_request); }
  void set_response_handler(ResponseHandler handler) override {
    card().host().set_response_handler(std::move(handler));
  }
  void map_pages(AddressSpace space, std::shared_ptr<HostMemory> memory) override {
    card().placement().map(space, std::move(memory));
  }
  void unmap_pages(AddressSpace space) override { card().placement().unmap(space); }
  offload::Card& card() { return platform_.nic(node_).card(); }

  Entry self() const override { return entry_of(node_); }

  std::optional<Entry> find(Ipv4Address address) const override {
    constexpr Ipv4Address kLocalHost{0x7F00'0001};
    const std::uint32_t index = raw(address) - raw(address_of(NodeIndex{0}));
    if (address == kLocalHost) {
      return self();
    }
    const auto& nodes = platform_.topology().nodes;
    return index < nodes.size() && nodes[index].type == NodeType::kAdapter
               ? std::optional(entry_of(NodeIndex{index}))
               : std::nullopt;
  }

  Entry entry_of(NodeIndex node) const {
    const PortRef port{node,
                       platform_.topology()[node].first_cabled_port().value_or(PortNumber{1})};
    return {address_of(node), port.port, platform_.peek<regs::port::PortGuid>(port).value};
  }

  Platform& platform_;
  NodeIndex node_;
  std::map<std::uint64_t, std::function<void()>> actions_;
  std::uint64_t actions_added_ = 0;
  chip::Chip& chip_;
  sim::Calendar& calendar_;
  chip::HostQueues* queues_ = nullptr;  // once some memory has been mapped
};

Hosts::Hosts(Platform& platform) : platform_(platform), hosts_(platform.topology().nodes.size()) {
  for (std::uint32_t index = 0; index < hosts_.size(); ++index) {
    const NodeIndex node{index};
    platform.chip(node).set_mad_handler([this, node](const chip::MadDescriptor& descriptor) {
      const PortNumber port =
          platform_.topology()[node].is_switch() ? kManagementPort : descriptor.port;
      if (descriptor.command && command::is_command(wire::mad::kAttribute.get(descriptor.mad))) {
        driver(node).verbs.command_arrived(descriptor.mad);
      } else if (descriptor.command) {
        driver(node).state.command_arrived(port, descriptor.mad);
      } else {
        driver(node).receive_mad(port, descriptor.mad, descriptor.peer);
      }
    });
  }
}

Hosts::~Hosts() = default;

driver::Driver& Hosts::driver(NodeIndex node) {
  std::unique_ptr<Host>& host = hosts_[raw(node)];
  if (!host) {
    host = std::make_unique<Host>(platform_, node);
  }
  return host->driver;
}

void Hosts::chip_was_reset(NodeIndex node) {
  driver(node).verbs.chip_was_reset();
  driver(node).state.chip_was_reset();
  if (driver(node).offload) {
    driver(node).offload->chip_was_reset();
  }
}

std::uint64_t Hosts::mads_sent(NodeIndex node) const {
  return hosts_[raw(node)] ? hosts_[raw(node)]->mads_sent : 0;
}

std::size_t Hosts::agent_count() const {
  std::size_t count = 0;
  for (const std::unique_ptr<Host>& host : hosts_) {
    count += host ? host->driver.mads.agent_count() : 0;
  }
  return count;
}

std::size_t Hosts::unfinished_mad_count() const {
  std::size_t count = 0;
  for (const std::unique_ptr<Host>& host : hosts_) {
    count += host ? host->driver.mads.unfinished_count() : 0;
  }
  return count;
}

}  // namespace verbena::platform
