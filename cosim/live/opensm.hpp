#pragma once

#include <fstream>
#include <functional>

#include "verbena/cosim/bridge/program_environment.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/host/process/child_process.hpp"

namespace verbena::live {

// The installed OpenSM, run on one of the fabric's hosts.
class OpenSm {
 public:
  using Warn = std::function<void(const std::string&)>;

  OpenSm(const formats::Scenario& scenario, const Environment& environment,
         const std::filesystem::path& home, const std::filesystem::path& log);

  // Reads the new lines of OpenSM's log, and passes errors there to `warn`. Throws if OpenSM has
  // exited or keeps failing its sweeps.
  bool subnet_is_up(const Warn& warn);
  // The routing engine that computed the forwarding tables.
  const std::string& routing() const { return routing_; }

 private:
  void read_line(const std::string& line, const Warn& warn);
  void warn_of_other_engine(const Warn& warn) const;
  std::string advice() const;

  const formats::Scenario& scenario_;
  const formats::ManagerSettings& settings_;
  std::ifstream log_;
  process::ChildProcess process_;
  std::string partial_line_;
  std::string routing_;
  unsigned errors_ = 0;
  unsigned failed_sweeps_ = 0;
  bool up_ = false;
};

}  // namespace verbena::live
