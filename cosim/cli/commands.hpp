#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/cli/command_line.hpp"
#include "verbena/host/process/child_process.hpp"

// The subcommands. Each throws InputError on bad input.
namespace verbena::cli {

// A command that runs another passes on any status of that.
enum class ExitStatus : std::uint8_t { kSuccess, kFailure, kBadInput };

struct InputArguments {
  std::string input;
  std::vector<std::string> overrides;
};

struct RunArguments : InputArguments {
  std::optional<std::string> out;
  std::vector<std::string> captures;
  std::vector<std::string> waves;
  std::vector<std::string> traces;
  std::vector<std::string> consoles;
  std::vector<std::string> coverage;
  std::vector<std::string> gdb;
  std::vector<std::string> gdb_listen;
  AttachModules attach_modules;
  std::optional<unsigned> cores;                // see platform::RunOptions
  std::function<void()> before_saving = [] {};  // it may throw, to keep the results from `out`
};

struct TopoArguments : InputArguments {
  bool json = false;
  std::optional<std::string> write;
};

struct AuditArguments : InputArguments {
  bool json = false;
};

struct UpArguments : RunArguments {
  std::optional<std::string> name;
  std::optional<std::string> listen;
  std::optional<std::string> record;
  std::vector<std::string> command;
};

// Its input is a recording.
struct ReplayArguments : RunArguments {
  std::optional<std::string> until;
  bool exact = false;
};

struct SweepArguments : InputArguments {
  std::vector<std::string> variations;
  unsigned seeds = 5;
  std::string out = "sweep";
  std::optional<unsigned> jobs;
  std::vector<std::string> logins;
  bool slurm = false;
  std::vector<std::string> sbatch_options;
  bool no_wait = false;
  bool gather = false;
};

// One run of a sweep.
struct SweepRunArguments : InputArguments {
  std::string point;  // the digest that its results are filed under
  std::uint64_t seed = 0;
  std::string out;
  AttachModules attach_modules;
};

struct ExecArguments {
  std::string fabric;
  std::string host;
  std::string clock;
  std::string dma;
  std::string device;
  std::string network;
  std::vector<std::string> command;
};

struct MpirunArguments {
  std::string fabric;
  std::string hosts;
  std::optional<unsigned> ranks;
  std::string clock;
  std::string launcher = "mpirun";
  std::vector<std::string> command;
};

struct CtlArguments {
  std::string fabric;
  bool json = false;
  std::vector<std::string> words;  // as the simulator takes them, or "script" and a file
};

// Its input is a fabric, or else a policy.
struct QosArguments : InputArguments {
  std::optional<std::string> topology;
  std::optional<std::string> policy;
  std::optional<std::string> partitions;
  std::optional<std::string> config;
};

struct QosCheckArguments : QosArguments {
  bool strict = false;
};

struct QosExplainArguments : QosArguments {
  std::string source;
  std::string destination;
  std::optional<std::string> service_id;
  std::optional<std::string> qos_class;
  std::optional<std::string> pkey;
  std::optional<unsigned> sl;
  bool json = false;
};

struct QosApplyArguments : QosArguments {
  std::string adapter;
  unsigned port = 0;
  bool dry_run = false;
};

ExitStatus qos_check(const QosCheckArguments& arguments);
ExitStatus qos_explain(const QosExplainArguments& arguments);
ExitStatus qos_apply(const QosApplyArguments& arguments);
ExitStatus up(const UpArguments& arguments);
[[noreturn]] void exec(const ExecArguments& arguments);
// The variables that put a program on the host.
process::Environment environment_for(const ExecArguments& arguments);
ExitStatus mpirun(const MpirunArguments& arguments);
ExitStatus ctl(const CtlArguments& arguments);
ExitStatus replay(const ReplayArguments& arguments);
ExitStatus run(const RunArguments& arguments);
ExitStatus run_audit(const AuditArguments& arguments);
ExitStatus run_sweep(const SweepArguments& arguments);
ExitStatus run_for_sweep(const SweepRunArguments& arguments);
ExitStatus topo(const TopoArguments& arguments);

}  // namespace verbena::cli
