#include <cerrno>
#include <cmath>
#include <fstream>

#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/cli/outputs.hpp"
#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/cosim/replay/recorded_setup.hpp"
#include "verbena/cosim/replay/replay.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::cli {
namespace {

using End = recording::ReplayOutcome::End;

Picoseconds until_of(const std::optional<std::string>& word) {
  if (!word) {
    return kNever;
  }
  const std::optional<double> time = formats::parse_picoseconds(*word);
  if (!time || *time < 0) {
    throw InputError({"--until"}, "must be a time such as 1.5ms, not " + text::quote(*word));
  }
  return *time < static_cast<double>(kNever.count) ? Picoseconds{std::llround(*time)} : kNever;
}

std::ifstream open_recording(const std::string& path) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
    throw InputError({path}, "is a folder, not a file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError({path}, "cannot be read: " + std::generic_category().message(errno));
  }
  return file;
}

const char* ending_of(const recording::ReplayOutcome& outcome) {
  switch (outcome.end) {
    case End::kWhole:
      return "the end of the recording";
    case End::kCutShort:
      return outcome.damage ? "the last entry before the damage"
                            : "the last whole entry: the recording was cut short";
    case End::kPastCut:
      return "past the last whole entry: the recording was cut short";
    case End::kUntil:
      return "the time that --until gave";
    case End::kFailed:
      return "where the run ended";
    case End::kDiverged:
      break;
  }
  return "where it diverged";
}

void print_outcome(const recording::ReplayOutcome& outcome, Picoseconds now) {
  fmt::print("Replayed {} to {}, {}.\n", report::counted(outcome.entries, "entry", "entries"),
             recording::exact_time(now), ending_of(outcome));
  if (!outcome.timing.empty()) {
    fmt::print("Timing first differed {}\n", outcome.timing);
  }
  if (!outcome.divergence.empty()) {
    fmt::print("Diverged {}\n", outcome.divergence);
  } else {
    fmt::print("The programs got what was recorded, {}.\n",
               outcome.timing.empty() ? "at the same times" : "and only the times differ");
  }
}

}  // namespace

ExitStatus replay(const ReplayArguments& arguments) {
  const recording::ReplayOptions how{until_of(arguments.until), arguments.exact};
  std::ifstream file = open_recording(arguments.input);
  recording::Reader reader(file, arguments.input);
  recording::Setup setup(reader);
  const formats::Scenario scenario = with_warnings_shown(setup.load_again(arguments.overrides));
  Outputs outputs(arguments, scenario);
  if (std::error_code absent; !std::filesystem::is_regular_file(arguments.input, absent)) {
    outputs.forbid_going_back("its recording is not a file that can be read again");
  }
  platform::RunOptions options = outputs.options();
  options.needs_one_thread = true;
  platform::Session session(scenario, options);
  report::Results results;
  const recording::ReplayOutcome outcome =
      recording::replay(session, reader, setup.start(), how, [&] { results = session.finish(); });
  print_outcome(outcome, session.now());
  if (outcome.end == End::kDiverged) {
    results.findings.push_back({"replay-divergence", "Diverged " + outcome.divergence});
  }
  outputs.save(results);
  std::fflush(stdout);
  if (outcome.damage) {
    std::rethrow_exception(outcome.damage);
  }
  return tell_endings(session.platform()) || outcome.end == End::kDiverged ? ExitStatus::kFailure
                                                                           : ExitStatus::kSuccess;
}

}  // namespace verbena::cli
