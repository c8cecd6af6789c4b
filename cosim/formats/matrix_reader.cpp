#include "verbena/cosim/formats/matrix_reader.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "verbena/cosim/formats/label_table.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

// The grammar is that of ConnectionMatrix::load() in htsim, but looser about case and blanks.
class MatrixReader {
 public:
  MatrixReader(ScheduleScanner& scanner, std::size_t hosts, std::optional<Picoseconds> start_unit,
               Warnings& warnings)
      : in_(scanner), hosts_(hosts), start_unit_(start_unit), warnings_(warnings) {}

  traffic::ConnectionMatrix read() {
    do {
      read_line();
      if (!in_.at_line_end()) {
        in_.fail_expecting("the end of the line");
      }
    } while (in_.next_line());
    require_header();
    check_count(*promised_connections_, matrix_.connections.size(), "connections");
    if (promised_triggers_) {
      check_count(*promised_triggers_, defined_triggers_, "triggers");
    }
    link_triggers();
    return std::move(matrix_);
  }

 private:
  using Connection = traffic::ConnectionMatrix::Connection;
  using Trigger = traffic::ConnectionMatrix::Trigger;
  static constexpr std::uint32_t kNone = traffic::ConnectionMatrix::kNone;

  struct Promise {
    std::uint64_t count;
    std::size_t line;
  };
  struct TriggerPlace {
    std::uint32_t line;  // of its definition, or until then of its first use
    bool is_defined;
  };

  void read_line() {
    if (in_.skip_keyword("nodes")) {
      refuse_repeat(matrix_.nodes != 0, "Nodes");
      matrix_.nodes = in_.rank_count(hosts_);
    } else if (in_.skip_keyword("connections")) {
      refuse_repeat(promised_connections_.has_value(), "Connections");
      promised_connections_ = {in_.number("the number of connections", kMaxScheduleItems),
                               in_.line()};
    } else if (in_.skip_keyword("triggers")) {
      refuse_repeat(promised_triggers_.has_value(), "Triggers");
      promised_triggers_ = {in_.number("the number of triggers", kMaxScheduleItems), in_.line()};
    } else if (in_.skip_keyword("failures")) {
      in_.number("the number of failures", UINT64_MAX);
    } else if (in_.skip_keyword("failure")) {
      in_.fail(
          "a failure names a switch of htsim's own fat tree; delete it, and describe the fault in "
          "a [fault] table of the scenario");
    } else if (in_.skip_keyword("trigger")) {
      read_trigger();
    } else {
      read_connection();
    }
  }

  void refuse_repeat(bool is_repeat, std::string_view keyword) const {
    if (is_repeat) {
      in_.fail(fmt::format("{} is given twice", keyword));
    }
  }

  void require_header() const {
    if (matrix_.nodes == 0 || !promised_connections_) {
      in_.fail("a matrix must begin with \"Nodes N\" and \"Connections N\"");
    }
  }

  void read_connection() {
    require_header();
    Connection connection{.from = traffic::Rank{in_.rank(matrix_.nodes)}};
    if (!in_.skip("->")) {
      in_.fail_expecting("\"->\"");
    }
    connection.to = traffic::Rank{in_.rank(matrix_.nodes)};
    bool has_start = false;
    while (!in_.at_line_end()) {
      if (in_.skip_keyword("start")) {
        connection.start = read_start();
        has_start = true;
      } else {
        read_attribute(connection);
      }
    }
    if (has_start == (connection.trigger != kNone)) {
      in_.fail("a connection needs either a start or a trigger");
    }
    if (connection.bytes == 0) {
      in_.fail(
          "a connection needs a size above 0; without one htsim sends for ever, as a [flow] table "
          "does here");
    }
    if (matrix_.connections.size() == kMaxScheduleItems) {
      in_.fail(fmt::format("a matrix has at most {} connections", kMaxScheduleItems));
    }
    matrix_.connections.push_back(connection);
  }

  void read_attribute(Connection& connection) {
    if (in_.skip_keyword("size")) {
      connection.bytes = in_.number("a size", kMaxScheduledBytes);
    } else if (in_.skip_keyword("id")) {
      in_.number("an id", UINT64_MAX);
    } else if (in_.skip_keyword("trigger")) {
      connection.trigger = read_trigger_id();
    } else if (in_.skip_keyword("send_done_trigger")) {
      connection.send_done_trigger = read_trigger_id();
    } else if (in_.skip_keyword("recv_done_trigger")) {
      connection.recv_done_trigger = read_trigger_id();
    } else if (in_.skip_keyword("prio")) {
      in_.number("a priority", UINT64_MAX);
      if (!std::exchange(warned_of_priorities_, true)) {
        warn(warnings_, in_.origin(in_.line()),
             "prio has no effect: all connections use the job's SL");
      }
    } else if (!in_.skip_keyword("addon")) {  // which htsim reads and never uses
      in_.fail_expecting("id, start, size, trigger, send_done_trigger, recv_done_trigger or prio");
    }
  }

  Picoseconds read_start() {
    const std::string_view written = in_.word();
    double start = 0;
    const auto [end, error] = std::from_chars(written.begin(), written.end(), start);
    if (error != std::errc{} || end != written.end() || !std::isfinite(start) || start < 0) {
      in_.fail("expected a start time of 0 or more, not " + text::quote(written));
    }
    if (start != 0 && !start_unit_) {
      in_.fail(fmt::format(
          "the start {} is ambiguous: Broadcom's htsim counts picoseconds, and the Ultra Ethernet "
          "fork microseconds; set the job's start_unit to \"ps\" or \"us\"",
          text::quote(written)));
    }
    const double time = start * static_cast<double>(start_unit_.value_or(Picoseconds{}).count);
    if (time / 1e3 > static_cast<double>(kMaxScheduledNanoseconds)) {
      in_.fail(fmt::format("the start {} is later than the limit of a day; is start_unit right?",
                           text::quote(written)));
    }
    return {std::llround(time)};
  }

  // Its index, or kNone for the id 0, which means no trigger in htsim.
  std::uint32_t read_trigger_id() {
    const auto id = static_cast<std::uint32_t>(in_.number("a trigger's id", UINT32_MAX));
    if (id == 0) {
      return kNone;
    }
    const std::uint32_t index = trigger_ids_.number_of(std::to_string(id));
    if (index == kMaxScheduleItems) {
      in_.fail(fmt::format("a matrix has at most {} triggers", kMaxScheduleItems));
    }
    if (index == matrix_.triggers.size()) {
      matrix_.triggers.push_back({.id = id});
      places_.push_back({static_cast<std::uint32_t>(in_.line()), false});
    }
    return index;
  }

  void read_trigger() {
    std::uint32_t index = kNone;
    std::uint32_t count = 0;
    int types = 0;
    bool is_multishot = false;
    bool is_barrier = false;
    while (!in_.at_line_end()) {
      if (in_.skip_keyword("id")) {
        index = read_trigger_id();
      } else if (in_.skip_keyword("count")) {
        count = static_cast<std::uint32_t>(in_.number("a count", UINT32_MAX));
      } else if (in_.skip_keyword("oneshot")) {
        ++types;
      } else if (in_.skip_keyword("multishot")) {
        ++types;
        is_multishot = true;
      } else if (in_.skip_keyword("barrier")) {
        ++types;
        is_barrier = true;
      } else {
        in_.fail_expecting("id, oneshot, multishot, barrier or count");
      }
    }
    if (index == kNone || types != 1) {
      in_.fail("a trigger needs an id above 0, and one of oneshot, multishot and barrier");
    }
    if (is_barrier && count == 0) {
      in_.fail("a barrier needs a count above 0");
    }
    Trigger& trigger = matrix_.triggers[index];
    if (places_[index].is_defined) {
      in_.fail(fmt::format("trigger {} is already on line {}", trigger.id, places_[index].line));
    }
    trigger.count = is_barrier ? count : 1;
    trigger.is_multishot = is_multishot;
    places_[index] = {static_cast<std::uint32_t>(in_.line()), true};
    ++defined_triggers_;
  }

  void check_count(const Promise& promise, std::size_t found, std::string_view what) const {
    if (found != promise.count) {
      throw InputError(
          in_.origin(promise.line),
          fmt::format("the header promises {} {}, but the file has {}{}", promise.count, what,
                      found, found < promise.count ? "; was it cut short?" : ""));
    }
  }

  void link_triggers() {
    for (std::size_t index = 0; index < places_.size(); ++index) {
      if (!places_[index].is_defined) {
        throw InputError(in_.origin(places_[index].line),
                         fmt::format("trigger {0} is unknown: there is no line \"trigger id {0}\"",
                                     matrix_.triggers[index].id));
      }
    }
    for (auto index = static_cast<std::uint32_t>(matrix_.connections.size()); index-- > 0;) {
      Connection& connection = matrix_.connections[index];
      if (connection.trigger != kNone) {
        connection.next_of_trigger =
            std::exchange(matrix_.triggers[connection.trigger].first_connection, index);
      }
    }
  }

  ScheduleScanner& in_;
  std::size_t hosts_;
  std::optional<Picoseconds> start_unit_;
  Warnings& warnings_;
  traffic::ConnectionMatrix matrix_;
  std::optional<Promise> promised_connections_;
  std::optional<Promise> promised_triggers_;
  LabelTable trigger_ids_;
  std::deque<TriggerPlace> places_;  // by trigger
  std::size_t defined_triggers_ = 0;
  bool warned_of_priorities_ = false;
};

}  // namespace

traffic::ConnectionMatrix read_matrix(ScheduleScanner& scanner, std::size_t hosts,
                                      std::optional<Picoseconds> start_unit, Warnings& warnings) {
  return MatrixReader(scanner, hosts, start_unit, warnings).read();
}

}  // namespace verbena::formats
