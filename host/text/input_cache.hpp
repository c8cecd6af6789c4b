#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace verbena {

// The contents of text files, by the paths under which they were read.
using FileCopies = std::map<std::string, std::string>;

// Intercepts TextFile::read() and TextStream while it exists. A recording fills one with the
// scenario's files, and its replay serves them from one, so that it does not need the originals.
class InputCache {
 public:
  enum class Use : bool {
    kFill,  // with each file that is read
    kServe  // in place of the disk
  };

  InputCache(FileCopies& copies, Use use);
  ~InputCache();
  InputCache(const InputCache&) = delete;
  InputCache& operator=(const InputCache&) = delete;

  // Whether the file exists: in the cache if one is serving, and otherwise on the disk.
  static bool has_file(const std::filesystem::path& path);

 private:
  friend class TextFile;
  friend class TextStream;

  static const std::string* find(const std::string& path);
  static void keep(const std::string& path, const std::string& content);
  // An empty copy for the caller to append to, or null if no cache is being filled.
  static std::string* start_copy(const std::string& path);

  FileCopies& copies_;
  Use use_;
  InputCache* outer_;
};

}  // namespace verbena
