#include "verbena/cosim/trace/node_trace.hpp"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "verbena/cosim/report/quoting.hpp"

namespace verbena::platform {
namespace {

void write_profile(const cpu::RiscvCpu& core, const std::filesystem::path& file) {
  const std::vector<cpu::FunctionCost> functions = core.profile();
  Picoseconds total;
  for (const cpu::FunctionCost& function : functions) {
    total += function.time;
  }
  report::write_whole_file(file, [&](std::ostream& out) {
    out << "share,time_ns,instructions,function\n";
    for (const auto& [name, instructions, time] : functions) {
      out << fmt::format("{:.4f},{},{},{}\n", time.in_nanoseconds() / total.in_nanoseconds(),
                         time.count / sim::kCycle.count, instructions, report::csv_text(name));
    }
  });
}

}  // namespace

NodeTrace::NodeTrace(Platform& platform, NodeIndex node, std::filesystem::path stem)
    : stem_(std::move(stem)),
      core_(platform.riscv_core(node)),
      file_(stem_.string() + ".trace.json", platform.topology()[node].name),
      firmware_(platform, node, file_),
      bus_(platform, node, file_) {
  if (core_ != nullptr) {
    core_->start_profile();
  }
}

void NodeTrace::finish() {
  firmware_.finish();
  file_.commit();
  if (core_ != nullptr) {
    write_profile(*core_, stem_.string() + ".profile.csv");
  }
}

}  // namespace verbena::platform
