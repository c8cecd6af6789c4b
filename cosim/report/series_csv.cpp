#include "verbena/cosim/report/series_csv.hpp"

#include <fmt/format.h>

#include <ostream>

#include "verbena/cosim/report/quoting.hpp"

namespace verbena::report {

void write_series_csv(const Results& results, std::ostream& out) {
  const TimeSeries& series = results.series;
  out << "flow,start_ns,end_ns,goodput_gbps,mean_latency_ns\n";
  for (std::size_t flow = 0; flow < series.flows.size(); ++flow) {
    const std::string name = csv_text(results.flows[flow].name);
    Picoseconds start;
    for (std::size_t index = 0; const FlowBin& bin : series.flows[flow]) {
      const Picoseconds end = series.ends[index++];
      out << fmt::format("{},{},{},{:.6f},{}\n", name, start.in_nanoseconds(), end.in_nanoseconds(),
                         bin.goodput_gbps,
                         bin.mean_latency_ns ? fmt::format("{:.3f}", *bin.mean_latency_ns) : "");
      start = end;
    }
  }
}

}  // namespace verbena::report
