#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace verbena::report {

// The captures, waves, traces, profiles and logs that lie beside the results in an output folder.
// A list in the folder tells a later run which files Verbena wrote.
class Attachments {
 public:
  // Before the run. `names` are the files that it may write.
  Attachments(std::filesystem::path folder, const std::vector<std::string>& names);
  // Lists what the run wrote, also if it failed.
  ~Attachments();
  Attachments(const Attachments&) = delete;
  Attachments& operator=(const Attachments&) = delete;

  // Deletes those of earlier runs. One that may be the user's own is moved to a new subfolder
  // instead, which is then returned. Throws InputError.
  std::optional<std::filesystem::path> remove_earlier();

 private:
  struct EarlierFile {
    std::string stamp;
    bool surely_ours = false;
  };

  std::string stamp_of(const std::string& name) const;
  void write_list() const;

  std::filesystem::path folder_;
  std::map<std::string, std::string> stamps_before_;  // of the files that this run may write
  std::map<std::string, EarlierFile> earlier_;
};

}  // namespace verbena::report
