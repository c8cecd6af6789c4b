#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "verbena/host/bridge/message.hpp"

namespace verbena::bridge {

// Contents by path, such as "sys/class/infiniband_mad/abi_version".
using SysfsFiles = std::map<std::string, std::string>;

std::string encode(const SysfsFiles& files);
// Throws BridgeError if a path leads out of the folder.
SysfsFiles decode_sysfs(std::string_view body);

// A real folder that stands for a host's /sys and /dev.
class SysfsFolder {
 public:
  explicit SysfsFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path& root() const { return root_; }
  // Writes those that changed, each whole or not at all. Throws filesystem_error.
  // Files are read-only, as most of sysfs is.
  void update(const SysfsFiles& files);
  void make_writable(const std::string& name);
  // A program has written to that file, so the next update replaces it in any case.
  void forget(const std::string& name) { written_.at(name).clear(); }

 private:
  std::filesystem::path root_;
  SysfsFiles written_;
  std::set<std::string> writable_;
};

}  // namespace verbena::bridge
