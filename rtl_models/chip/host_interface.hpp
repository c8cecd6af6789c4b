#pragma once

#include "verbena/rtl_models/chip/mailbox.hpp"
#include "verbena/rtl_models/pcie/function.hpp"

namespace verbena::chip {

class Chip;

// Joins a chip to its PCIe function. Commands and MADs pass between their message queues and the
// mailbox; doorbells and work requests go to the NIC's engines.
class HostInterface final : private pcie::Function::Core {
 public:
  explicit HostInterface(Chip& chip);

  pcie::Function& function() { return function_; }

  // False if a MAD's address is out of range.
  bool to_firmware(const MadDescriptor& descriptor);
  // Firmware has sent this to the host.
  void deliver(const MadDescriptor& descriptor);
  void mailbox_has_room();

  // A function level reset ends when firmware, between two commands, says so. Only then is it
  // certain that no command from before the reset will still create a context or be answered.
  void reset_asked() override;
  bool is_resetting() const { return is_resetting_; }
  void finish_reset();
  void power_cycle();

 private:
  regs::bar::Features features() const override;
  Guid node_guid() const override;
  bool is_ready() const override { return !is_resetting_; }
  bool ring_doorbell(ContextNumber qp, std::uint32_t requests) override;
  bool arm(ContextNumber cq, bool solicited_only) override;

  bool has_room(entries::Queue queue) override;
  std::uint32_t payload_in(entries::Queue queue, wire::ConstBytes body) override;
  bool take(entries::Queue queue, const entries::Entry& entry, wire::ConstBytes body) override;

  void report_refusal(const wire::Mad& reply);

  Chip& chip_;
  pcie::Function function_;
  bool is_resetting_ = false;
  bool waits_for_mailbox_ = false;
  bool has_asked_for_driver_ = false;
};

}  // namespace verbena::chip
