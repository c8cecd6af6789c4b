#include "verbena/cosim/platform/peripheral_registers.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "verbena/cosim/report/checksum.hpp"
#include "verbena/host/process/child_process.hpp"
#include "verbena/rtl_models/rtl/library.hpp"
#include "verbena/rtl_models/rtl/verilate.hpp"

namespace verbena::platform {
namespace {

namespace fs = std::filesystem;

fs::path generated_folder(const formats::UserFile& description) {
  const fs::path generator = rtl::installed_rtl_folder().parent_path() / "generator/peripheral.py";
  fs::path folder =
      rtl::cache_folder() /
      fmt::format("registers-{}",
                  report::checksum(fmt::format(
                      "{} {} {}", report::file_checksum(description.file), generator.string(),
                      last_write_time(generator).time_since_epoch().count())));
  if (exists(folder)) {
    return folder;
  }
  const fs::path draft = fmt::format("{}.{}", folder.string(), getpid());
  create_directories(draft);
  process::ChildProcess tool({generator, "--out", draft, "--", description.file}, {},
                             process::ChildProcess::Role::kBuildTool, draft / "log");
  tool.wait();
  std::string complaint;
  std::getline(std::ifstream(draft / "log") >> std::ws, complaint, '\0');
  // Another run may have got there first.
  if (std::error_code taken; tool.exit_status() == 0) {
    fs::rename(draft, folder, taken);
  }
  remove_all(draft);
  if (tool.exit_status() != 0) {
    throw InputError(description.origin, complaint.substr(0, complaint.find_last_not_of('\n') + 1));
  }
  return folder;
}

}  // namespace

PeripheralRegisters::PeripheralRegisters(const formats::UserFile& description) {
  const fs::path folder = generated_folder(description);
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == ".json") {
      read_catalog(file);
    } else if (file.extension() == ".sv") {
      package_ = file;
    }
  }
}

void PeripheralRegisters::read_catalog(const fs::path& file) {
  const auto catalog = nlohmann::json::parse(std::ifstream(file));
  const auto name_of = [this](const nlohmann::json& entry) {
    return names_.emplace_back(entry.at("name")).c_str();
  };
  for (const nlohmann::json& reg : catalog.at("registers")) {
    std::vector<regs::catalog::Field>& fields = fields_.emplace_back();
    for (const nlohmann::json& field : reg.at("fields")) {
      fields.push_back(
          {name_of(field), field.at("lsb"), field.at("width"), field.at("legal_codes")});
    }
    registers_.push_back({name_of(reg), reg.at("offset"), reg.at("width"), reg.at("count"),
                          reg.at("readable"), reg.at("writable"), fields});
  }
  for (const nlohmann::json& memory : catalog.at("memories")) {
    memories_.push_back({name_of(memory), memory.at("offset"), memory.at("size"),
                         memory.at("readable"), memory.at("writable")});
  }
  block_ = {
      name_of(catalog), {catalog.at("base"), catalog.at("size"), 1}, false, registers_, memories_};
}

}  // namespace verbena::platform
