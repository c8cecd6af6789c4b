#include "verbena/cosim/replay/recorded_setup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verbena/cosim/formats/settings_toml.hpp"
#include "verbena/cosim/report/checksum.hpp"
#include "verbena/host/bridge/message.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::recording {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxSetupBytes = 2 * TextFile::kMaxBytes;

std::vector<formats::UserFile*> replaceable_files(formats::Scenario& scenario) {
  std::vector<formats::UserFile*> files;
  files.reserve(scenario.blocks.sources.size() + 2 * scenario.firmware.groups.size());
  for (auto& [block, source] : scenario.blocks.sources) {
    files.push_back(&source.file);
  }
  if (!scenario.datapath.source.file.file.empty()) {
    files.push_back(&scenario.datapath.source.file);
  }
  for (formats::PeripheralSettings& peripheral : scenario.peripherals) {
    files.insert(files.end(), {&peripheral.registers, &peripheral.source.file});
  }
  for (formats::FirmwareGroup& group : scenario.firmware.groups) {
    for (std::optional<formats::UserFile>* image : {&group.switch_image, &group.nic_image}) {
      if (image->has_value()) {
        files.push_back(&**image);
      }
    }
  }
  return files;
}

// These keys choose how the recorded fabric is simulated. All others would make another fabric.
bool may_change(const formats::Setting& table) {
  if (table.name == "run") {
    return std::ranges::all_of(
        table.members, [](const formats::Setting& key) { return key.name == "serialize_frames"; });
  }
  return table.name == "blocks" || table.name == "datapath" || table.name == "peripheral" ||
         table.name == "firmware";
}

void check_change(const std::string& assignment) {
  formats::Setting root;
  formats::override_setting(root, assignment);
  for (const formats::Setting& table : root.members) {
    if (!may_change(table)) {
      throw InputError({"--set " + assignment},
                       "a replay needs the recorded fabric; only keys of blocks and firmware, "
                       "of datapath and peripheral, and run.serialize_frames, can be changed");
    }
  }
}

}  // namespace

formats::Scenario Setup::load() {
  const InputCache cache(files_, InputCache::Use::kFill);
  formats::Scenario scenario =
      formats::load_scenario(input_, overrides_, formats::BareTopology::kIdle);
  for (const formats::UserFile* user : replaceable_files(scenario)) {
    references_[user->file] = {fs::absolute(user->file), report::file_checksum(user->file)};
    files_.erase(user->file);
  }
  return scenario;
}

std::vector<std::string> Setup::paths() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size() + references_.size());
  for (const auto& [path, content] : files_) {
    paths.push_back(path);
  }
  for (const auto& [path, reference] : references_) {
    paths.push_back(path);
  }
  return paths;
}

bool Setup::uses(const std::string& path) const {
  return std::ranges::any_of(paths(), [&](const std::string& input) {
    std::error_code absent;
    return fs::equivalent(path, input, absent);
  });
}

std::string Setup::digest() const {
  std::string all = bridge::join_words({input_}) + bridge::join_words(overrides_);
  for (const auto& [path, content] : files_) {
    all.append(path).append(content);
  }
  for (const auto& [path, reference] : references_) {
    all += reference.digest;
  }
  return report::checksum(all);
}

void Setup::write(File& file) const {
  file.add({.kind = EntryKind::kCommandLine,
            .body = bridge::join_words({input_}) + bridge::join_words(overrides_)});
  for (const auto& [path, content] : files_) {
    for (std::size_t at = 0; at <= content.size(); at += kPieceBytes) {
      file.add({.kind = EntryKind::kTextFile,
                .body = bridge::join_words({path, content.substr(at, kPieceBytes)})});
    }
  }
  for (const auto& [path, reference] : references_) {
    file.add({.kind = EntryKind::kReference,
              .body = bridge::join_words({path, reference.absolute_path, reference.digest})});
  }
  file.flush();
}

Setup::Setup(Reader& reader) : recording_(reader.name()) {
  while (start_.kind != EntryKind::kStart) {
    std::optional<Entry> entry = reader.next();
    if (!entry) {
      throw InputError(
          {recording_},
          "was cut short before its fabric had started, so there is nothing to replay");
    }
    try {
      take(std::move(*entry));
    } catch (const bridge::BridgeError& error) {
      throw InputError({recording_}, std::string("is damaged: ") + error.what());
    }
  }
}

void Setup::take(Entry entry) {
  constexpr std::size_t kOverheadBytes = 256;
  file_bytes_ += entry.body.size() + kOverheadBytes;
  if (file_bytes_ > kMaxSetupBytes) {
    throw InputError({recording_}, fmt::format("its files are larger than the limit of {} GiB",
                                               kMaxSetupBytes >> 30));
  }
  const bridge::Words words =
      is_setup(entry.kind) ? bridge::split_words(entry.body) : bridge::Words{};
  if (entry.kind == EntryKind::kCommandLine && !words.empty()) {
    input_ = words.front();
    overrides_.assign(words.begin() + 1, words.end());
  } else if (entry.kind == EntryKind::kTextFile && words.size() == 2) {
    files_[words[0]] += words[1];
  } else if (entry.kind == EntryKind::kReference && words.size() == 3) {
    references_[words[0]] = {words[1], words[2]};
    files_.try_emplace(words[0]);  // the scenario's reader may check that it is there
  } else if (entry.kind == EntryKind::kStart && words.size() == 1 && !input_.empty()) {
    start_ = std::move(entry);
    start_.body = words.front();
  } else {
    throw bridge::BridgeError("it does not begin with its scenario");
  }
}

// Where it was, or else beside the recording.
std::string Setup::find_again(const Reference& reference) const {
  const fs::path was = reference.absolute_path;
  const fs::path beside = fs::path(recording_).parent_path() / was.filename();
  std::error_code absent;
  return !exists(was, absent) && exists(beside, absent) ? fs::absolute(beside) : was;
}

formats::Scenario Setup::load_again(const std::vector<std::string>& changes) {
  std::ranges::for_each(changes, check_change);
  std::vector<std::string> overrides = overrides_;
  overrides.insert(overrides.end(), changes.begin(), changes.end());
  const InputCache cache(files_, InputCache::Use::kServe);
  formats::Scenario scenario =
      formats::load_scenario(input_, overrides, formats::BareTopology::kIdle);
  for (formats::UserFile* user : replaceable_files(scenario)) {
    const auto known = references_.find(user->file);
    const bool is_new = std::ranges::any_of(changes, [&](const std::string& change) {
      return user->origin.source == "--set " + change;
    });
    if (known == references_.end() || is_new) {
      continue;
    }
    user->file = find_again(known->second);
    if (const std::string digest = report::file_checksum(user->file);
        !digest.empty() && digest != known->second.digest) {
      scenario.warnings.push_back(user->file + ": has changed since the recording was made");
    }
  }
  return scenario;
}

}  // namespace verbena::recording
