#include "verbena/cosim/bridge/fabric_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

namespace fs = std::filesystem;

// A descriptor that holds the folder's lock, or -1.
int lock(const fs::path& folder, int flags) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0 && flock(descriptor, LOCK_EX | flags) != 0) {
    close(descriptor);
    return -1;
  }
  return descriptor;
}

// Those of simulators that were killed.
void remove_abandoned(const fs::path& runtime) {
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(runtime)) {
    const bool is_fabric = !entry.path().filename().string().starts_with('.');
    if (const int held = is_fabric ? lock(entry, LOCK_NB) : -1; held >= 0) {
      fs::remove_all(entry, gone);
      close(held);
    }
  }
}

}  // namespace

FabricFolder::FabricFolder(const std::string& name) {
  const Origin origin{"--name " + name};
  const auto allowed = [](char c) {
    return text::is_letter(c) || text::is_digit(c) || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || name.front() == '.' || !std::ranges::all_of(name, allowed)) {
    throw InputError(origin, "a name has letters, digits, -, _ and ., and starts with no dot");
  }
  const fs::path runtime = bridge::runtime_folder();
  path_ = runtime / name;
  bridge::local_endpoint(path_);  // it may be too long

  const int turn = lock(runtime, 0);
  remove_abandoned(runtime);
  std::error_code failure;
  if (fs::create_directory(path_, failure)) {
    fs::permissions(path_, fs::perms::owner_all);
    lock_ = lock(path_, LOCK_NB);
  }
  close(turn);
  if (lock_ < 0) {
    throw InputError(origin, failure ? failure.message() : "a fabric of that name is already up");
  }
}

FabricFolder::~FabricFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  close(lock_);
}

std::string FabricFolder::private_name() {
  return "pid-" + std::to_string(getpid());
}

}  // namespace verbena::live
