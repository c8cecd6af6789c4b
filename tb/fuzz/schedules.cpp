#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "fuzz.hpp"
#include "support/mock_job_hosts.hpp"
#include "verbena/cosim/formats/schedule_reader.hpp"

namespace verbena::fuzz {
namespace {

// A schedule that loads comes to rest, with each rank either done or able to say why not.
void run_schedule(const std::string& text, std::optional<Picoseconds> start_unit) {
  constexpr std::size_t kHosts = 64;
  std::shared_ptr<const traffic::Schedule> schedule;
  try {
    Warnings warnings;
    schedule = formats::read_schedule({"input", text}, kHosts, start_unit, warnings);
  } catch (const InputError&) {
    return;
  }
  const std::unique_ptr<traffic::JobProgram> program = schedule->make_program();
  auto done = test::MockJobHosts(*program, schedule->rank_count()).run();
  for (const traffic::JobProgram::Wait& wait : program->waits()) {
    require(!done.at(raw(wait.rank)), "a rank that waits is not done, and is named once");
    // The mock loses nothing, so every send and calc that started has ended.
    require(wait.what.starts_with("a message") || wait.what.starts_with("trigger"),
            "a rank at rest waits for a message or a trigger");
    done[raw(wait.rank)] = kNever;
  }
  require(std::ranges::all_of(done, [](const auto& time) { return time.has_value(); }),
          "a rank is done or waits");
}

}  // namespace

// The first word of each format is given, so that no input is spent on the other.
void goal(std::string_view input) {
  run_schedule("num_ranks " + std::string(input), {});
}

void matrix(std::string_view input) {
  const std::uint8_t unit = take_byte(input) % 3;
  run_schedule(
      "Nodes " + std::string(input),
      unit == 0 ? std::nullopt : std::optional(unit == 1 ? Picoseconds{1} : microseconds(1)));
}

}  // namespace verbena::fuzz
