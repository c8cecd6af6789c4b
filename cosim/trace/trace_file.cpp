#include "verbena/cosim/trace/trace_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "verbena/cosim/report/quoting.hpp"

namespace verbena::platform {

TraceFile::TraceFile(const std::filesystem::path& path, std::string_view node_name) : file_(path) {
  constexpr std::array kTrackNames{"Handlers",       "MADs", "Registers",  "Log",   "Doorbells",
                                   "Host registers", "DMA",  "Interrupts", "Errors"};
  const auto named = [](std::string_view name) { return R"("name":)" + report::json_string(name); };
  file_.stream() << R"({"displayTimeUnit":"ns","traceEvents":[)";
  write('M', Track::kHandlers, {}, "process_name", named(node_name));
  for (unsigned track = 1; const char* name : kTrackNames) {
    write('M', static_cast<Track>(track++), {}, "thread_name", named(name));
  }
}

void TraceFile::write(char phase, Track track, Picoseconds time, std::string_view name,
                      std::string_view arguments) {
  constexpr std::int64_t kMicrosecond = microseconds(1).count;
  last_time_ = std::max(last_time_, time);
  file_.stream() << std::exchange(separator_, ",") << '\n'
                 << fmt::format(
                        R"({{"ph":"{}","pid":1,"tid":{},"ts":{}.{:03},"name":{},"args":{{{}}}}})",
                        phase, static_cast<unsigned>(track), time.count / kMicrosecond,
                        time.count % kMicrosecond / 1000, report::json_string(name), arguments);
}

void TraceFile::commit() {
  file_.stream() << "\n]}\n";
  file_.commit();
}

}  // namespace verbena::platform
