#pragma once

#include <filesystem>
#include <string>

namespace verbena::live {

// A live fabric's place in the user's runtime folder: its socket, and its hosts' files.
class FabricFolder {
 public:
  // Throws InputError if that is no name, or that of a fabric which is up.
  explicit FabricFolder(const std::string& name);
  // Removes it.
  ~FabricFolder();
  FabricFolder(const FabricFolder&) = delete;
  FabricFolder& operator=(const FabricFolder&) = delete;

  // For a fabric that only its own children need to find.
  static std::string private_name();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace verbena::live
