#include "verbena/cosim/trace/lcov_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verbena/cosim/platform/cores.hpp"
#include "verbena/cosim/report/output_file.hpp"

namespace verbena::platform {
namespace {

namespace fs = std::filesystem;

// Our own sources are named as they lie under /usr, or as they did where Verbena was built.
fs::path find_source(const std::string& recorded) {
  const std::string path = fs::path(recorded).lexically_normal();
  const std::size_t ours = path.rfind("/firmware/");
  std::error_code absent;
  if (ours != std::string::npos && (path.starts_with("/usr/share/") || !fs::exists(path, absent))) {
    const fs::path installed = firmware_source_root() / ("verbena" + path.substr(ours));
    if (fs::exists(installed, absent)) {
      return fs::canonical(installed, absent);
    }
  }
  return fs::exists(path, absent) ? fs::canonical(path, absent) : fs::path(path);
}

bool is_system_header(const std::string& path) {
  return (path.starts_with("/usr/include/") && !path.starts_with("/usr/include/verbena/")) ||
         path.starts_with("/usr/lib/");
}

// One file may be recorded under several names.
cpu::LineCoverage by_real_path(const cpu::LineCoverage& coverage) {
  cpu::LineCoverage merged;
  for (const auto& [recorded, part] : coverage) {
    if (const std::string path = find_source(recorded); !is_system_header(path)) {
      merged[path].functions.insert(part.functions.begin(), part.functions.end());
      for (const auto& [line, count] : part.lines) {
        merged[path].lines[line] += count;
      }
    }
  }
  return merged;
}

void write_record(const std::string& path, const cpu::FileCoverage& file, std::ostream& out) {
  out << "TN:\nSF:" << path << '\n';
  for (const auto& [name, function] : file.functions) {
    out << fmt::format("FN:{},{}\n", function.line, name);
  }
  for (const auto& [name, function] : file.functions) {
    out << fmt::format("FNDA:{},{}\n", function.calls, name);
  }
  out << fmt::format("FNF:{}\nFNH:{}\n", file.functions.size(),
                     std::ranges::count_if(file.functions,
                                           [](const auto& each) { return each.second.calls > 0; }));
  for (const auto& [line, count] : file.lines) {
    out << fmt::format("DA:{},{}\n", line, count);
  }
  out << fmt::format(
      "LF:{}\nLH:{}\nend_of_record\n", file.lines.size(),
      std::ranges::count_if(file.lines, [](const auto& each) { return each.second > 0; }));
}

}  // namespace

void write_lcov_file(const cpu::LineCoverage& coverage, const fs::path& file) {
  report::write_whole_file(file, [&](std::ostream& out) {
    for (const auto& [path, part] : by_real_path(coverage)) {
      write_record(path, part, out);
    }
  });
}

}  // namespace verbena::platform
