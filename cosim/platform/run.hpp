#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::platform {

struct CaptureRequest {
  formats::PortRef port;
  std::filesystem::path file;
};

// None of these changes a result.
struct RunOptions {
  std::vector<CaptureRequest> captures;
  std::function<void(double share_done)> progress = [](double) {};
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

// Builds the platform, brings the subnet up and runs the flows. Once in a process.
report::Results run(const formats::Scenario& scenario, const RunOptions& options = {});

}  // namespace verbena::platform
