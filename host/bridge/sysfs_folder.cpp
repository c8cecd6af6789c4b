#include "verbena/host/bridge/sysfs_folder.hpp"

#include <fstream>

namespace verbena::bridge {

namespace fs = std::filesystem;

std::string encode(const SysfsFiles& files) {
  Words words;
  for (const auto& [path, content] : files) {
    words.insert(words.end(), {path, content});
  }
  return join_words(words);
}

SysfsFiles decode_sysfs(std::string_view body) {
  const Words words = split_words(body);
  SysfsFiles files;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    if (words[i].starts_with('/') || words[i].find("..") != std::string::npos) {
      throw BridgeError("a sysfs path leads out of its folder");
    }
    files[words[i]] = words[i + 1];
  }
  return files;
}

void SysfsFolder::update(const SysfsFiles& files) {
  for (const auto& [name, content] : files) {
    const auto [known, is_new] = written_.try_emplace(name, content);
    if (!is_new && known->second == content) {
      continue;
    }
    known->second = content;
    const fs::path path = root_ / name;
    // Nobody reads a file before its first update has ended.
    const fs::path draft = is_new ? path : root_ / "draft";
    if (is_new) {
      fs::create_directories(path.parent_path());
    }
    if (!(std::ofstream(draft) << content << std::flush)) {
      throw fs::filesystem_error("cannot write", draft, {errno, std::generic_category()});
    }
    if (!writable_.contains(name) && !name.starts_with("dev/")) {
      fs::permissions(draft, fs::perms::owner_write, fs::perm_options::remove);
    }
    if (!is_new) {
      fs::rename(draft, path);
    }
  }
}

void SysfsFolder::make_writable(const std::string& name) {
  writable_.insert(name);
  fs::permissions(root_ / name, fs::perms::owner_write, fs::perm_options::add);
}

}  // namespace verbena::bridge
