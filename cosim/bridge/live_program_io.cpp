#include "verbena/cosim/bridge/live_program_io.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <fstream>

namespace verbena::live {

namespace fs = std::filesystem;

LiveProgramIo::~LiveProgramIo() {
  if (inotify_ >= 0) {
    close(inotify_);
  }
}

fs::path LiveProgramIo::folder_of(const Machine& machine) const {
  fs::path folder = folder_ / machine.folder();
  create_directories(folder);
  return folder;
}

void LiveProgramIo::update_sysfs(const Machine& machine, const bridge::SysfsFiles& files) {
  const auto [entry, is_new] = sysfs_.try_emplace(machine.folder(), folder_ / machine.folder());
  entry->second.update(files);
  if (is_new) {
    watch_descriptions(machine, entry->second);
  }
}

// A shell's redirection and stdio write past the preload's hooks, so the file itself is watched.
// If the user has no inotify instance left, it stays read-only, and a write fails.
void LiveProgramIo::watch_descriptions(const Machine& machine, bridge::SysfsFolder& sysfs) {
  if (inotify_ < 0) {
    inotify_ = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    server_.watch(inotify_);
  }
  for (const formats::NodeIndex node : machine.nodes()) {
    const std::string folder = "sys/class/infiniband/" + machine.device_name(node);
    if (!exists(sysfs.root() / folder / "node_desc")) {
      continue;  // a user's own PCIe function, which our driver does not know
    }
    if (const int watch =
            inotify_add_watch(inotify_, (sysfs.root() / folder).c_str(), IN_CLOSE_WRITE);
        watch >= 0) {
      watched_[watch] = {node, &sysfs, folder + "/node_desc"};
      sysfs.make_writable(folder + "/node_desc");
    }
  }
}

std::vector<LiveProgramIo::NewDescription> LiveProgramIo::take_new_descriptions() {
  std::vector<NewDescription> found;
  if (!server_.was_readable(inotify_)) {
    return found;
  }
  std::array<char, 4096> buffer{};
  const ssize_t size = read(inotify_, buffer.data(), buffer.size());
  for (std::string_view rest(buffer.data(), std::max<ssize_t>(size, 0)); !rest.empty();) {
    const auto event =
        bridge::take_structure<std::array<std::uint32_t, sizeof(inotify_event) / 4>>(rest);
    const auto [watch, mask, cookie, name_bytes] = event;
    const auto device = watched_.find(static_cast<int>(watch));
    if (device != watched_.end() && rest.starts_with("node_desc")) {
      std::string text;
      std::getline(std::ifstream(device->second.sysfs->root() / device->second.file), text);
      device->second.sysfs->forget(device->second.file);
      found.push_back({device->second.node, text});
    }
    rest.remove_prefix(name_bytes);
  }
  return found;
}

}  // namespace verbena::live
