#pragma once

#include <filesystem>
#include <fstream>
#include <functional>

// All throw InputError, as it is the user's choice of place that fails.
namespace verbena::report {

// Makes the folder if need be, and checks that it can be written to.
void prepare_output_folder(const std::filesystem::path& folder);

// A file that appears whole, when it is committed, or not at all. An older one stays until then.
class WholeFile {
 public:
  explicit WholeFile(std::filesystem::path path);
  ~WholeFile();

  std::ostream& stream() { return stream_; }
  void commit();

 private:
  [[noreturn]] void fail(std::error_code error) const;

  std::filesystem::path path_;
  std::filesystem::path draft_;
  std::ofstream stream_;
};

void write_whole_file(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);

}  // namespace verbena::report
