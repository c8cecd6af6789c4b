#include "my_switch_agent.hpp"

#include <algorithm>
#include <string_view>

#include "verbena/firmware/wire/smp_attributes.hpp"

using namespace verbena;
using wire::MadStatus;

PortNumber MySwitchAgent::output_for(Lid dlid) const {
  return dlid <= top_ ? table_[raw(dlid)] : kNoPort;
}

void MySwitchAgent::reset() {
  table_.fill(kNoPort);
  top_ = kNoLid;
}

MadStatus MySwitchAgent::answer(const Request& request, const StandardAgent& standard) {
  switch (raw(request.attribute())) {
    case raw(wire::node_description::kId):
      if (request.is_set()) {
        return MadStatus::kUnsupportedAttribute;
      }
      std::ranges::copy(std::string_view("My own switch"), request.answer().begin());
      return MadStatus::kOk;
    case raw(wire::switch_info::kId):
      return switch_info(request, standard);
    case raw(wire::linear_table::kId):
      return linear_table(request, standard);
    default:
      return standard(request);  // PortInfo and the other attributes of the link layer
  }
}

MadStatus MySwitchAgent::switch_info(const Request& request, const StandardAgent& standard) {
  using namespace wire::switch_info;
  if (request.is_set() && raw(kLinearFdbTop.get(request.data())) >= kTableEntries) {
    return MadStatus::kInvalidValue;
  }
  const MadStatus status = standard(request);  // which knows PortStateChange
  top_ = kLinearFdbTop.get(request.data());
  kLinearFdbCap.set(request.data(), kTableEntries);
  return status;
}

MadStatus MySwitchAgent::linear_table(const Request& request, const StandardAgent& standard) {
  using namespace wire::linear_table;
  if (request.modifier() >= kTableEntries / kBlockEntries) {
    return MadStatus::kInvalidValue;
  }
  const unsigned first = request.modifier() * kBlockEntries;
  if (request.is_set()) {
    for (unsigned entry = 0; entry < kBlockEntries; ++entry) {
      table_[first + entry] = kPorts[entry].get(request.data());
    }
    standard(request);  // the link layer routes SMPs by its copy of the table
  }
  for (unsigned entry = 0; entry < kBlockEntries; ++entry) {
    kPorts[entry].set(request.data(), table_[first + entry]);
  }
  return MadStatus::kOk;
}
