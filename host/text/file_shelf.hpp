#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace verbena {

// The contents of text files, by the paths under which they were read.
using FileCopies = std::map<std::string, std::string>;

// While one lives, TextFile::read() goes through it. So input can be read again later, elsewhere.
class FileShelf {
 public:
  enum class Use : bool {
    kFill,  // with each file that is read
    kServe  // in place of the disk
  };

  FileShelf(FileCopies& copies, Use use);
  ~FileShelf();
  FileShelf(const FileShelf&) = delete;
  FileShelf& operator=(const FileShelf&) = delete;

  // For a reader that chooses among places. A shelf that serves answers for the disk.
  static bool has_file(const std::filesystem::path& path);

 private:
  friend class TextFile;

  static const std::string* find(const std::string& path);
  static void keep(const std::string& path, const std::string& content);

  FileCopies& copies_;
  Use use_;
  FileShelf* outer_;
};

}  // namespace verbena
