#pragma once

#include <optional>
#include <systemc>

#include "my_function.hpp"
#include "ud_engine.hpp"
#include "verbena/rtl_models/chip/link_layer.hpp"

// A NIC with Verbena's host interface and UD queue pairs. It obeys the verbs commands itself, and
// passes MADs and all other commands to the node's firmware.
class MyNic final : public sc_core::sc_module, private MyFunction::Core {
 public:
  SC_HAS_PROCESS(MyNic);

  MyNic(const sc_core::sc_module_name& name, verbena::chip::LinkLayer& links, verbena::Guid guid);

  MyFunction function;

 private:
  using Queue = MyFunction::Queue;

  bool ring_doorbell(verbena::ContextNumber qp) override { return engine_.ring_doorbell(qp); }
  bool arm(verbena::ContextNumber cq, bool solicited_only) override {
    return engine_.arm(cq, solicited_only);
  }
  void reset() override;

  void run();
  // Each is false if it found nothing to do.
  bool serve_firmware();
  bool serve_queue(Queue queue);
  bool serve_verbs_command();

  verbena::chip::LinkLayer& links_;
  UdEngine engine_{function, links_};
  // Replies go in order, so a verbs command waits for those that firmware has yet to answer.
  std::optional<verbena::chip::MadDescriptor> verbs_command_;
  unsigned commands_in_firmware_ = 0;
};
