#include "verbena/cosim/sweep/point_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verbena/cosim/platform/rtl_libraries.hpp"
#include "verbena/cosim/replay/recorded_setup.hpp"
#include "verbena/cosim/report/checksum.hpp"
#include "verbena/cosim/report/file_stamp.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::sweep {
namespace {

using Paths = std::vector<std::filesystem::path>;

// The program, and the libraries, RTL blocks and firmware images that it loads.
Paths build_files() {
  Paths files;
  const std::filesystem::path libraries = rtl::installed_rtl_folder().parent_path();
  for (const std::filesystem::path& folder :
       {libraries, libraries / "rtl", libraries / "firmware"}) {
    std::error_code absent;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, absent)) {
      if (file.extension() == ".so" || file.extension() == ".elf") {
        files.push_back(file);
      }
    }
  }
  std::ranges::sort(files);
  files.emplace_back("/proc/self/exe");
  return files;
}

// An opensm.conf names more files for OpenSM to read, as in "root_guid_file roots.txt".
Paths opensm_files(const formats::ManagerSettings& manager) {
  Paths files;
  if (manager.kind != formats::Manager::kOpenSm || manager.config_file.empty()) {
    return files;
  }
  const TextFile config = TextFile::read(manager.config_file);
  for (const TextFile::Line& line : config.lines()) {
    const std::string_view option = line.text.substr(0, line.text.find('#'));
    const std::string_view key = option.substr(0, option.find_first_of(" \t"));
    std::string_view value = text::trim(option.substr(key.size()));
    if (value.size() >= 2 && (value.front() == '"' || value.front() == '\'')) {
      value = value.substr(1, value.size() - 2);
    }
    if (key != "log_file" && key != "event_db_dump_file" &&
        key != "perfmgr_dump_file") {  // outputs
      files.emplace_back(value);
    }
  }
  return files;
}

}  // namespace

PointInputs::PointInputs(const std::string& input, const std::vector<std::string>& overrides,
                         ChecksumCache& checksums) {
  recording::Setup setup(input, overrides);
  const formats::Scenario scenario = setup.load();
  first_seed_ = scenario.run.seed;
  scenario_digest_ = setup.digest();
  const std::vector<std::string> named = setup.paths();
  std::string all = scenario_digest_;
  for (const Paths& files :
       {Paths(named.begin(), named.end()), platform::RtlLibraries(scenario).source_files(),
        opensm_files(scenario.manager), build_files()}) {
    for (const std::filesystem::path& file : files) {
      // The stamp comes first, so that every edit changes either it or the checksum.
      stamps_.try_emplace(file, report::file_stamp(file));
      const auto [known, is_new] = checksums.try_emplace(file);
      if (is_new) {
        known->second = report::file_checksum(file);
      }
      all += known->second + ' ';
    }
  }
  digest_ = report::checksum(all);
}

bool PointInputs::were_touched() const {
  return std::ranges::any_of(
      stamps_, [](const auto& file) { return report::file_stamp(file.first) != file.second; });
}

}  // namespace verbena::sweep
