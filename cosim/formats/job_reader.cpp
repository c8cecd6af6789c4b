#include "verbena/cosim/formats/job_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/cosim/formats/scenario_traffic.hpp"
#include "verbena/cosim/formats/schedule_reader.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/warnings.hpp"
#include "verbena/host/workload/collective_plan.hpp"

namespace verbena::formats {
namespace {

using traffic::Algorithm;
using traffic::Operation;

// A NIC has 2,048 message channels, and flows may take half of them.
constexpr unsigned kMaxJobsPerHost = 1024;
constexpr std::int64_t kMaxRepeats = 1'000'000'000;
constexpr Picoseconds kMostCompute = milliseconds(3'600'000);  // the longest run

// For an enumeration that counts up to `last`.
template <class Enum>
Enum named_value(const Setting& setting, Enum last) {
  std::vector<std::string_view> names;
  for (unsigned value = 0; value <= raw(last); ++value) {
    names.push_back(name_of(static_cast<Enum>(value)));
  }
  return static_cast<Enum>(setting.one_of(names));
}

// Setting::bytes() ends at 4 GiB.
std::uint64_t buffer_size(const Setting& setting) {
  constexpr double kLargest = 0x1p40;
  constexpr double kRoundingError = 1e-3;
  const std::optional<double> bytes = parse_bytes(setting.text);
  if (!bytes || *bytes < 1 || *bytes > kLargest ||
      std::abs(*bytes - std::round(*bytes)) > kRoundingError) {
    setting.reject("a whole number of bytes from 1B to 1024GiB");
  }
  return std::llround(*bytes);
}

Algorithm algorithm_for(Operation operation, const Setting* setting) {
  const std::vector<Algorithm> fitting = algorithms_for(operation);
  if (setting == nullptr) {
    return fitting.front();
  }
  const Algorithm chosen = named_value(*setting, Algorithm::kPairwise);
  if (std::ranges::find(fitting, chosen) == fitting.end()) {
    std::vector<std::string_view> names;
    names.reserve(fitting.size());
    for (const Algorithm algorithm : fitting) {
      names.push_back(name_of(algorithm));
    }
    setting->reject(fmt::format("{} for {}", fmt::join(names, " or "), name_of(operation)));
  }
  return chosen;
}

// The keys that say what a job does. Each is null if it is not there.
struct WorkKeys {
  explicit WorkKeys(TableReader& keys)
      : collective(keys.find("collective")),
        algorithm(keys.find("algorithm")),
        size(keys.find("size")),
        repeat(keys.find("repeat")),
        compute(keys.find("compute")),
        schedule(keys.find("schedule")),
        start_unit(keys.find("start_unit")) {}

  const Setting* collective;
  const Setting* algorithm;
  const Setting* size;
  const Setting* repeat;
  const Setting* compute;
  const Setting* schedule;
  const Setting* start_unit;
};

traffic::Collective read_collective(const Setting& table, const WorkKeys& keys,
                                    Warnings& warnings) {
  if (keys.start_unit != nullptr) {
    keys.start_unit->fail("is for a schedule, and this job is a collective");
  }
  traffic::Collective collective{named_value(*keys.collective, Operation::kBarrier)};
  collective.algorithm = algorithm_for(collective.operation, keys.algorithm);
  if (collective.operation != Operation::kBarrier) {
    if (keys.size == nullptr) {
      table.fail("needs a size, such as \"64MiB\": that of a rank's whole buffer");
    }
    collective.bytes = buffer_size(*keys.size);
  } else if (keys.size != nullptr) {
    warn(warnings, keys.size->origin, keys.size->key + " has no effect on a barrier");
  }
  if (keys.repeat != nullptr) {
    collective.repeat = static_cast<std::uint32_t>(keys.repeat->integer(1, kMaxRepeats));
  }
  if (keys.compute != nullptr) {
    collective.compute = keys.compute->time("0", "1h");
    if (collective.compute.count > kMostCompute.count / collective.repeat) {
      keys.compute->fail("adds up to more than an hour over all the repeats");
    }
    if (collective.repeat == 1 && collective.compute > Picoseconds{}) {
      warn(warnings, keys.compute->origin,
           keys.compute->key + " lies between repeats, and has no effect with only one");
    }
  }
  return collective;
}

// Its ranks take the first of the job's hosts.
void read_job_schedule(const WorkKeys& keys, Job& job, Warnings& warnings) {
  for (const Setting* key :
       {keys.collective, keys.algorithm, keys.size, keys.repeat, keys.compute}) {
    if (key != nullptr) {
      key->fail("cannot go with a schedule, which says all that the job does");
    }
  }
  std::optional<Picoseconds> start_unit;
  if (keys.start_unit != nullptr) {
    start_unit =
        keys.start_unit->choice<Picoseconds>({{"us", microseconds(1)}, {"ps", Picoseconds{1}}});
  }
  job.schedule = read_schedule(TextStream(keys.schedule->path(), keys.schedule->origin),
                               job.hosts.size(), start_unit, warnings);
  job.hosts.resize(job.schedule->rank_count());
}

void read_job(const Setting& table, const NodeNames& names, Scenario& scenario) {
  if (table.kind != Setting::Kind::kTable) {
    table.fail("needs a job's name before it, as in [job.train]");
  }
  if (std::ranges::find(scenario.flows, table.name, &Flow::name) != scenario.flows.end()) {
    table.fail("has the name of a flow; findings could not tell the two apart");
  }
  Job job{.name = table.name, .flow = scenario.flows.size()};
  Flow carrier{.name = table.name, .origin = table.origin, .carries_job = true};
  carrier.profile.transport = Transport::kRc;
  carrier.profile.message_bytes = {bytes_of(scenario.fabric.mtu)};

  TableReader keys(&table);
  const Setting* hosts = keys.find("hosts");
  const WorkKeys work(keys);
  keys.read("start", job.start, &Setting::time, "0", "1h");
  read_service_keys(keys, carrier.profile, scenario.warnings);
  keys.finish();

  job.hosts = hosts_of(hosts, names, scenario.topology);
  if (work.schedule != nullptr) {
    read_job_schedule(work, job, scenario.warnings);
  } else if (work.collective == nullptr) {
    table.fail("needs a collective, such as \"allreduce\", or a schedule");
  } else if (job.hosts.size() < 2) {
    table.fail("needs at least two hosts");
  } else {
    job.collective = read_collective(table, work, scenario.warnings);
  }
  carrier.from = carrier.to = job.hosts;
  scenario.flows.push_back(std::move(carrier));
  scenario.jobs.push_back(std::move(job));
}

}  // namespace

void read_jobs(const Setting* jobs, const NodeNames& names, Scenario& scenario) {
  std::vector<unsigned> jobs_on(scenario.topology.nodes.size());
  for (const Setting& table : named_tables(jobs)) {
    read_job(table, names, scenario);
    for (const NodeIndex host : scenario.jobs.back().hosts) {
      if (++jobs_on[raw(host)] > kMaxJobsPerHost) {
        table.fail(fmt::format("is one too many for {}: a host runs at most {} jobs",
                               text::quote(scenario.topology[host].name), kMaxJobsPerHost));
      }
    }
  }
}

void read_servers(const Setting* table, Scenario& scenario) {
  TableReader keys(table);
  const Setting* interconnect = keys.read("interconnect", scenario.servers.interconnect,
                                          &Setting::bit_rate, "1Gb/s", "1000Tb/s");
  keys.finish();
  const auto has_several = [](const Server& server) { return server.adapters.size() > 1; };
  if (interconnect != nullptr && std::ranges::none_of(scenario.topology.servers, has_several)) {
    warn(scenario.warnings, interconnect->origin,
         interconnect->key + " has no effect, as no server has several adapters");
  }
}

}  // namespace verbena::formats
