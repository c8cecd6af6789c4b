#include "verbena/cosim/sweep/launchers.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/host/process/child_process.hpp"
#include "verbena/host/process/signals.hpp"
#include "verbena/host/process/usable_cores.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::sweep {
namespace {

using Command = std::vector<std::string>;

// Slurm's default MaxArraySize allows no more, so the tasks of a longer sweep do several runs.
constexpr std::size_t kMostArrayTasks = 1000;

constexpr const char* kCoresVariable = "VERBENA_CORES_OF_RUN";

struct Ending {
  int status = 0;
  std::optional<int> signal;
};

Ending run_tool(const Command& command, std::string_view package,
                const process::Environment& environment = {}) {
  const process::Signals signals;
  process::ChildProcess tool(command, environment, process::ChildProcess::Role::kCommand);
  Ending ending;
  while (!tool.exit_status()) {
    pollfd watched{signals.descriptor(), POLLIN};
    poll(&watched, 1, -1);
    if (const auto signal = signals.take()) {
      ending.signal = signal;
      tool.signal(SIGTERM);
    }
  }
  ending.status = *tool.exit_status();
  if (ending.status == process::kNotFound) {
    throw InputError({"sweep"}, fmt::format("this needs Debian's package {}", package));
  }
  return ending;
}

std::filesystem::path array_script(const SweepFolder& folder) {
  return folder.path() / "array.sh";
}

std::string job_name(const SweepFolder& folder) {
  return fmt::format("verbena-{:x}", std::filesystem::hash_value(folder.path()));
}

}  // namespace

// A run on another machine inherits nothing from the sweep, and so takes one core.
unsigned cores_of_this_run() {
  for (const char* variable : {kCoresVariable, "SLURM_CPUS_PER_TASK"}) {
    if (const char* cores = std::getenv(variable)) {
      return std::max(1U, static_cast<unsigned>(std::strtoul(cores, nullptr, 10)));
    }
  }
  return 1;
}

std::optional<int> run_on_parallel(const SweepFolder& folder, std::size_t runs,
                                   const LaunchOptions& options) {
  // The waits let a run remove its drafts. A failed run is no reason to stop the others.
  Command command{"parallel", "--arg-file", folder.pending_list(), "--termseq", "TERM,1000,KILL,25",
                  "--halt",   "never"};
  if (options.jobs) {
    command.insert(command.end(), {"--jobs", std::to_string(*options.jobs)});
  }
  for (const std::string& login : options.logins) {
    command.insert(command.end(), {"--sshlogin", login});
  }
  if (isatty(STDERR_FILENO) != 0) {
    command.emplace_back("--bar");
  }
  command.emplace_back("sh");
  // Runs side by side use the cores better than threads do, so threads get only what runs leave.
  const std::size_t cores = process::usable_cores();
  const std::size_t at_once = std::min<std::size_t>(runs, options.jobs.value_or(cores));
  return run_tool(command, "parallel", {{kCoresVariable, std::to_string(cores / at_once)}}).signal;
}

std::optional<int> run_on_slurm(const SweepFolder& folder, std::size_t runs,
                                const LaunchOptions& options) {
  const std::size_t tasks = std::min(runs, kMostArrayTasks);
  report::write_whole_file(array_script(folder), [&](std::ostream& out) {
    out << fmt::format(
        "#!/bin/sh\nawk \"(NR - 1) % {} == $SLURM_ARRAY_TASK_ID\" {} |\n"
        "  while IFS= read -r run; do sh \"$run\" </dev/null || :; done\n",
        tasks, report::shell_word(folder.pending_list().string()));
  });
  // With --wait, only this tells a job that was refused from one that failed.
  const std::filesystem::path log = folder.path() / "slurm.txt";
  remove(log);
  Command command{"sbatch", "--open-mode=append", "--output="};
  for (const char c : log.native()) {
    command.back().append(c == '%' ? 2 : 1, c);  // one starts a pattern
  }
  command.insert(command.end(), options.sbatch_options.begin(), options.sbatch_options.end());
  command.push_back("--job-name=" + job_name(folder));
  command.push_back(fmt::format("--array=0-{}{}", tasks - 1,
                                options.jobs ? fmt::format("%{}", *options.jobs) : ""));
  if (options.wait) {
    command.emplace_back("--wait");
  }
  command.push_back(array_script(folder));
  const Ending ending = run_tool(command, "slurm-client");
  if (ending.signal && *ending.signal != SIGHUP) {  // the jobs outlive a lost terminal
    const Command cancel{"scancel", fmt::format("--user={}", getuid()),
                         "--name=" + job_name(folder)};
    if (run_tool(cancel, "slurm-client").status != 0) {
      fmt::print(stderr, "warning: scancel failed, so the job {} goes on\n", job_name(folder));
    }
  } else if (!ending.signal && ending.status != 0 && !exists(log)) {
    throw InputError({"--slurm"}, "Slurm did not run the job");
  }
  return ending.signal;
}

bool is_in_slurm(const SweepFolder& folder) {
  if (!exists(array_script(folder))) {
    return false;
  }
  const report::Draft jobs(folder.path() / "squeue.txt");
  const int status = run_tool({"sh", "-c", R"(exec squeue --me --noheader --name="$1" >"$2")", "sh",
                               job_name(folder), jobs.path()},
                              "slurm-client")
                         .status;
  if (status != 0) {
    throw InputError({"squeue"},
                     fmt::format("failed with status {}, so Slurm may still have jobs for this "
                                 "folder; if you know that it has none, delete {}",
                                 status, array_script(folder).string()));
  }
  return file_size(jobs.path()) > 0;
}

}  // namespace verbena::sweep
