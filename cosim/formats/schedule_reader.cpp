#include "verbena/cosim/formats/schedule_reader.hpp"

#include "verbena/cosim/formats/goal_reader.hpp"
#include "verbena/cosim/formats/matrix_reader.hpp"
#include "verbena/cosim/formats/schedule_scanner.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::formats {

std::shared_ptr<const traffic::Schedule> read_schedule(TextStream file, std::size_t hosts,
                                                       std::optional<Picoseconds> start_unit,
                                                       Warnings& warnings) {
  ScheduleScanner scanner(file);
  if (!scanner.next_line()) {
    throw InputError({file.name()}, "holds no schedule");
  }
  if (scanner.skip_keyword("num_ranks")) {
    if (start_unit) {
      warn(warnings, {file.name()}, "start_unit has no effect on a GOAL schedule");
    }
    return std::make_shared<traffic::GoalSchedule>(read_goal(scanner, hosts, warnings));
  }
  if (scanner.at("nodes") || scanner.at("connections") || scanner.at("triggers") ||
      scanner.at("failures")) {
    return std::make_shared<traffic::ConnectionMatrix>(
        read_matrix(scanner, hosts, start_unit, warnings));
  }
  scanner.fail_expecting(
      R"("num_ranks N", which begins a GOAL schedule, or "Nodes N", which begins an htsim matrix)");
}

}  // namespace verbena::formats
