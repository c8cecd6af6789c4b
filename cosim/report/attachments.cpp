#include "verbena/cosim/report/attachments.hpp"

#include <fmt/core.h>

#include <array>
#include <fstream>
#include <string_view>
#include <utility>

#include "verbena/cosim/report/file_stamp.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::report {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

// Each line is a file's stamp and its name.
constexpr const char* kListName = ".verbena-files";
constexpr const char* kUnknownStamp = "?";

std::string start_of(const fs::path& file) {
  std::array<char, 128> start{};
  std::ifstream stream(file, std::ios::binary);
  return {start.data(), static_cast<std::size_t>(stream.read(start.data(), start.size()).gcount())};
}

bool is_capture_name(std::string_view name) {
  if (!name.ends_with(".pcap")) {
    return false;
  }
  name.remove_suffix(".pcap"sv.size());
  const std::size_t dash = name.find_last_not_of("0123456789_");
  return name == "tap" || (dash < name.size() - 1 && name[dash] == '-');  // NODE-PORT
}

// By its name and its first bytes.
bool looks_like_attachment(const fs::path& file) {
  const std::string name = file.filename().string();
  const auto starts_with = [&](std::string_view head) { return start_of(file).starts_with(head); };
  return (is_capture_name(name) && starts_with("\x4d\x3c\xb2\xa1")) ||
         (name.ends_with(".fst") && starts_with("\0\0\0\0\0\0\0\x01\x49"sv)) ||
         (name.ends_with(".trace.json") && starts_with(R"({"displayTimeUnit":"ns")")) ||
         (name.ends_with(".profile.csv") && starts_with("share,time_ns,instructions,")) ||
         (name == "opensm.log" && start_of(file).find("OpenSM") != std::string::npos);
}

// Results that do not name their scenario are from a release that kept no list.
bool has_results_without_list(const fs::path& folder) {
  return !file_stamp(folder / "results.json").empty() &&
         start_of(folder / "results.json").starts_with("{\n  \"format\": 1,\n  \"fabric\"");
}

fs::path unused_subfolder(const fs::path& folder) {
  fs::path subfolder = folder / "earlier";
  for (unsigned number = 2; fs::exists(fs::symlink_status(subfolder)); ++number) {
    subfolder = folder / fmt::format("earlier-{}", number);
  }
  return subfolder;
}

}  // namespace

Attachments::Attachments(fs::path folder, const std::vector<std::string>& names)
    : folder_(std::move(folder)) {
  for (const std::string& name : names) {
    stamps_before_[name] = stamp_of(name);
  }
  std::map<std::string, std::string> listed;
  std::ifstream list(folder_ / kListName);
  for (std::string stamp, name; list >> stamp && std::getline(list >> std::ws, name);) {
    listed[name] = stamp;
  }
  const bool has_unlisted = has_results_without_list(folder_);
  std::error_code unreadable;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_, unreadable)) {
    const std::string name = file.path().filename().string();
    const auto entry = listed.find(name);
    const std::string stamp = entry != listed.end() || has_unlisted ? stamp_of(name) : "";
    // A listed file has another stamp if the user has replaced it, or has copied the folder.
    const bool surely_ours = entry != listed.end() && entry->second == stamp;
    if (!stamp.empty() && (surely_ours || looks_like_attachment(file))) {
      earlier_[name] = {stamp, surely_ours};
    }
  }
}

Attachments::~Attachments() {
  try {
    write_list();
  } catch (const std::exception&) {
    // Either remove_earlier() has written it, or the error that ended the run is the one to tell.
  }
}

// Empty for a symbolic link, which is the user's.
std::string Attachments::stamp_of(const std::string& name) const {
  std::error_code absent;
  return fs::is_symlink(folder_ / name, absent) ? "" : file_stamp(folder_ / name);
}

std::optional<fs::path> Attachments::remove_earlier() {
  std::optional<fs::path> aside;
  try {
    for (const auto& [name, file] : earlier_) {
      if (stamp_of(name) != file.stamp) {
        continue;  // written during this run
      }
      if (file.surely_ours) {
        fs::remove(folder_ / name);
        continue;
      }
      if (!aside) {
        fs::create_directory(aside.emplace(unused_subfolder(folder_)));
      }
      fs::rename(folder_ / name, *aside / name);
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError({error.path1().string()},
                     "cannot clear away an earlier run's file: " + error.code().message());
  }
  write_list();
  return aside;
}

void Attachments::write_list() const {
  std::string lines;
  for (const auto& [name, file] : earlier_) {
    if (stamp_of(name) == file.stamp) {
      lines += fmt::format("{} {}\n", file.surely_ours ? file.stamp : kUnknownStamp, name);
    }
  }
  for (const auto& [name, before] : stamps_before_) {
    if (const std::string stamp = stamp_of(name); !stamp.empty() && stamp != before) {
      lines += fmt::format("{} {}\n", stamp, name);
    }
  }
  if (lines.empty()) {
    fs::remove(folder_ / kListName);
  } else {
    write_whole_file(folder_ / kListName, [&](std::ostream& out) { out << lines; });
  }
}

}  // namespace verbena::report
