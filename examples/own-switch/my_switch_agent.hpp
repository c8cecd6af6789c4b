#pragma once

#include <array>

#include "verbena/cosim/platform/module_agent.hpp"

// The switch's subnet management agent, and the linear forwarding table that a manager fills
// through it.
class MySwitchAgent final : public verbena::platform::ModuleAgent {
 public:
  // kNoPort if there is no route.
  verbena::PortNumber output_for(verbena::Lid dlid) const;

 private:
  using Request = verbena::firmware::SmpRequest;

  static constexpr unsigned kTableEntries = 1024;

  void reset() override;
  verbena::wire::MadStatus answer(const Request& request, const StandardAgent& standard) override;
  verbena::wire::MadStatus switch_info(const Request& request, const StandardAgent& standard);
  verbena::wire::MadStatus linear_table(const Request& request, const StandardAgent& standard);

  std::array<verbena::PortNumber, kTableEntries> table_{};
  verbena::Lid top_ = verbena::kNoLid;  // LinearFDBTop
};
