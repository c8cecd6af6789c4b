#pragma once

#include <filesystem>
#include <string>

namespace verbena::live {

// A live fabric's folder under the user's runtime folder. It holds the fabric's socket and each
// host's sysfs.
class FabricFolder {
 public:
  // Throws InputError if the name is invalid, or a running fabric has it.
  explicit FabricFolder(const std::string& name);
  // Deletes the folder.
  ~FabricFolder();
  FabricFolder(const FabricFolder&) = delete;
  FabricFolder& operator=(const FabricFolder&) = delete;

  // A generated name, for a fabric that only its own child processes need to find.
  static std::string private_name();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace verbena::live
