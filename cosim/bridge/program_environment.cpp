#include "verbena/cosim/bridge/program_environment.hpp"

#include <cstdlib>
#include <stdexcept>

#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::live {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAsanOption = "verify_asan_link_order=0:";

// The variable's list, with `item` at its end unless it is there already.
std::string list_with(std::string list, const std::string& item) {
  if ((':' + list + ':').find(':' + item + ':') == std::string::npos) {
    list.append(list.empty() ? "" : ":").append(item);
  }
  return list;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Where Verbena is installed or built. The running program may be a user's and lie elsewhere, but
// it has loaded Verilator's runtime from lib/verbena.
fs::path prefix() {
  return rtl::verilator_runtime().parent_path().parent_path().parent_path();
}

}  // namespace

fs::path helper_folder() {
  return prefix() / "lib/verbena";
}

Environment fabric_environment(const fs::path& fabric) {
  return {{bridge::kFabricVariable, fabric},
          {"PATH", list_with(list_with(variable("PATH"), prefix() / "bin"), "/usr/sbin")}};
}

Environment host_environment(const fs::path& fabric, const std::string& host,
                             const fs::path& host_folder) {
  fs::path preload = helper_folder() / "libverbena-preload.so";
  if (!fs::exists(preload)) {
    throw std::runtime_error(preload.string() + " is missing");
  }
  // LD_PRELOAD has no way to quote these.
  if (preload.string().find_first_of(" :") != std::string::npos) {
    const fs::path link = host_folder / preload.filename();
    std::error_code exists;
    fs::create_symlink(preload, link, exists);
    preload = link;
  }
  Environment environment = fabric_environment(fabric);
  environment[bridge::kHostVariable] = host;
  environment["LD_PRELOAD"] = list_with(variable("LD_PRELOAD"), preload);
  // AddressSanitizer would refuse to run behind another preloaded library.
  if (!variable("ASAN_OPTIONS").starts_with(kAsanOption)) {
    environment["ASAN_OPTIONS"] = kAsanOption + variable("ASAN_OPTIONS");
  }
  for (const char* name : {"OSM_TMP_DIR", "OSM_CACHE_DIR"}) {
    if (variable(name).empty()) {
      environment[name] = host_folder;
    }
  }
  return environment;
}

}  // namespace verbena::live
