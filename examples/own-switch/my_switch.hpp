#pragma once

#include <tlm_utils/peq_with_get.h>

#include <systemc>

#include "my_switch_agent.hpp"
#include "verbena/rtl_models/chip/link_layer.hpp"

// A store-and-forward switch. A packet that has come in whole passes a lookup pipeline, and then
// joins the queue of its output.
class MySwitch : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(MySwitch);

  MySwitch(const sc_core::sc_module_name& name, verbena::chip::LinkLayer& links);

  MySwitchAgent& agent() { return agent_; }

 private:
  void receive();
  void forward();
  void unicast(verbena::sim::Packet& packet);
  void multicast(verbena::sim::Packet& packet);

  verbena::chip::LinkLayer& links_;
  MySwitchAgent agent_;
  tlm_utils::peq_with_get<verbena::sim::Packet> pipeline_{"pipeline"};
};
