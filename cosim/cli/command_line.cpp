#include "verbena/cosim/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/cli/huge_pages.hpp"
#include "verbena/cosim/cli/self_description.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::cli {
namespace {

using namespace std::string_view_literals;
using Words = std::vector<std::string>;

void add_input(CLI::App& command, InputArguments& arguments,
               const char* about =
                   "A scenario (.toml), a topology file, or a generator such as star:hosts=8") {
  command.add_option("INPUT", arguments.input, about)->required();
  command.add_option("--set", arguments.overrides, "Sets a scenario key")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_output_options(CLI::App& command, RunArguments& arguments) {
  command.add_option("--out", arguments.out, "Where results.json, captures and waves go")
      ->type_name("DIR");
  command.add_option("--capture", arguments.captures, "Writes a port's packets to a pcap file")
      ->type_name("NODE:PORT")
      ->allow_extra_args(false);
  command.add_option("--wave", arguments.waves, "Writes a node's RTL signals to an FST file")
      ->type_name("NODE")
      ->allow_extra_args(false);
  command
      .add_option("--trace", arguments.traces,
                  "Writes what a node's firmware and bus do, for Perfetto")
      ->type_name("NODE")
      ->allow_extra_args(false);
  command.add_option("--console", arguments.consoles, "Shows a node's UART and log lines")
      ->type_name("NODE")
      ->allow_extra_args(false);
  command.add_option("--coverage", arguments.coverage, "Writes the line coverage of its firmware")
      ->type_name("NODE")
      ->allow_extra_args(false);
  CLI::Option* gdb = command.add_option("--gdb", arguments.gdb, "Serves a node's core to GDB")
                         ->type_name("NODE")
                         ->allow_extra_args(false);
  command.add_option("--gdb-listen", arguments.gdb_listen, "A port on loopback, or a unix socket")
      ->type_name("PORT|PATH")
      ->allow_extra_args(false)
      ->needs(gdb);
}

void add_manager(CLI::App& command, InputArguments& arguments) {
  command
      .add_option_function<std::string>(
          "--sm",
          [&arguments](const std::string& kind) {
            arguments.overrides.push_back("sm.manager=" + kind);
          },
          "The subnet manager")
      ->check(CLI::IsMember({"builtin", "opensm", "none"}));
}

void add_run_options(CLI::App& command, RunArguments& arguments) {
  add_input(command, arguments);
  add_manager(command, arguments);
  add_output_options(command, arguments);
}

void add_fabric(CLI::App& command, std::string& fabric) {
  command.add_option("--name", fabric, "The fabric, or its ticket (default: $VERBENA_FABRIC)")
      ->type_name("NAME");
}

void add_run(CLI::App& app, const AttachModules& attach_modules, ExitStatus& status) {
  const auto arguments = std::make_shared<RunArguments>();
  arguments->attach_modules = attach_modules;
  CLI::App& command = *app.add_subcommand("run", "Brings a fabric up and runs its flows");
  add_run_options(command, *arguments);
  command.callback([arguments, &status] {
    put_heap_on_huge_pages();
    status = run(*arguments);
  });
}

void add_up(CLI::App& app, const Words& program, const AttachModules& attach_modules,
            ExitStatus& status) {
  const auto arguments = std::make_shared<UpArguments>();
  arguments->attach_modules = attach_modules;
  CLI::App& command = *app.add_subcommand("up", "Keeps a fabric live for host programs");
  add_run_options(command, *arguments);
  command.add_option("--name", arguments->name, "By which exec and ctl find it")->type_name("NAME");
  command.add_option("--listen", arguments->listen, "Also takes TCP connections, with CURVE keys")
      ->type_name("[ADDRESS:]PORT");
  command
      .add_option("--record", arguments->record, "Keeps all that comes from outside, for replay")
      ->type_name("FILE");
  command.footer("With `-- COMMAND...` at the end, runs that and then shuts the fabric down.");
  command.callback([arguments, &program, &status] {
    arguments->command = program;
    put_heap_on_huge_pages();
    status = up(*arguments);
  });
}

void add_replay(CLI::App& app, const AttachModules& attach_modules, ExitStatus& status) {
  const auto arguments = std::make_shared<ReplayArguments>();
  arguments->attach_modules = attach_modules;
  CLI::App& command =
      *app.add_subcommand("replay", "Repeats a recorded live run without its host programs");
  command.add_option("FILE", arguments->input, "From `verbena up --record`")->required();
  command.add_option("--set", arguments->overrides, "Sets a key of [blocks] or [firmware]")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--until", arguments->until, "Stops at this simulated time, from power-on")
      ->type_name("TIME");
  command.add_flag("--exact", arguments->exact, "Takes a difference in timing for a divergence");
  add_output_options(command, *arguments);
  command.callback([arguments, &status] {
    put_heap_on_huge_pages();
    status = replay(*arguments);
  });
}

void add_sweep(CLI::App& app, ExitStatus& status) {
  const auto arguments = std::make_shared<SweepArguments>();
  CLI::App& command = *app.add_subcommand("sweep", "Runs every combination and gathers one table");
  add_input(command, *arguments);
  command.add_option("--vary", arguments->variations, "A scenario key and its values")
      ->type_name("KEY=A,B,...")
      ->allow_extra_args(false);
  command.add_option("--seeds", arguments->seeds, "Runs for each combination (default: 5)")
      ->type_name("COUNT")
      ->check(CLI::Range(1U, 10'000U));
  command.add_option("--out", arguments->out, "Where the runs and tables go (default: sweep)")
      ->type_name("DIR");
  command.add_option("--jobs", arguments->jobs, "Runs at a time (default: one for each core)")
      ->type_name("COUNT")
      ->check(CLI::Range(1U, 100'000U));
  CLI::Option* slurm = command.add_flag("--slurm", arguments->slurm, "Submits a Slurm job array");
  command.add_option("--sshlogin", arguments->logins, "Runs there, as in GNU parallel")
      ->type_name("HOSTS")
      ->allow_extra_args(false)
      ->excludes(slurm);
  command.add_option("--sbatch", arguments->sbatch_options, "For sbatch, as in --sbatch=--mem=2G")
      ->type_name("OPTION")
      ->allow_extra_args(false)
      ->needs(slurm);
  command.add_flag("--no-wait", arguments->no_wait, "Ends once Slurm has the job")->needs(slurm);
  command.add_flag("--gather", arguments->gather, "Starts nothing, and gathers what is done");
  command.footer("The same command resumes a sweep that was interrupted.");
  command.callback([arguments, &status] { status = run_sweep(*arguments); });
}

// For the scripts that a sweep writes.
void add_sweep_run(CLI::App& app, const AttachModules& attach_modules, ExitStatus& status) {
  const auto arguments = std::make_shared<SweepRunArguments>();
  arguments->attach_modules = attach_modules;
  CLI::App& command = *app.add_subcommand("sweep-run")->group("");
  add_input(command, *arguments);
  command.add_option("--point", arguments->point)->required();
  command.add_option("--seed", arguments->seed)->required();
  command.add_option("--out", arguments->out)->required();
  command.callback([arguments, &status] {
    put_heap_on_huge_pages();
    status = run_for_sweep(*arguments);
  });
}

void add_clock(CLI::App& command, std::string& clock) {
  command.add_option("--clock", clock, "The time that its clocks show (default: wall)")
      ->check(CLI::IsMember({"wall", "sim"}));
}

// For a command that ends with another program's command line, with or without `--` before it.
void take_program(CLI::App& command, const Words& after_dashes, Words& program,
                  std::function<void()> run) {
  command.footer("The program and its arguments follow `--`.");
  command.prefix_command();
  command.callback([&command, &after_dashes, &program, run = std::move(run)] {
    program = command.remaining();
    if (!program.empty() && program.front().starts_with('-')) {
      throw CLI::ExtrasError(program);
    }
    if (!program.empty() && !after_dashes.empty()) {
      program.emplace_back("--");
    }
    program.insert(program.end(), after_dashes.begin(), after_dashes.end());
    if (program.empty()) {
      throw CLI::RequiredError("A program to run");
    }
    run();
  });
}

void add_exec(CLI::App& app, const Words& program) {
  const auto arguments = std::make_shared<ExecArguments>();
  CLI::App& command = *app.add_subcommand("exec", "Runs a program on a simulated host");
  add_fabric(command, arguments->fabric);
  command.add_option("--host", arguments->host, "Default: $SIM_HOST, else the first host")
      ->type_name("NODE");
  add_clock(command, arguments->clock);
  command.add_option("--dma", arguments->dma, "How the NIC reaches its memory (default: auto)")
      ->check(CLI::IsMember({"auto", "bridge"}));
  command
      .add_option("--device", arguments->device, "The kind of device that it sees (default: ib)")
      ->check(CLI::IsMember({"ib", "iwarp"}));
  command
      .add_option(
          "--network", arguments->network,
          "Whose TCP and UDP ports it uses: its host's own, or this machine's (default: own)")
      ->check(CLI::IsMember({"own", "shared"}));
  take_program(command, program, arguments->command, [arguments] { exec(*arguments); });
}

void add_mpirun(CLI::App& app, const Words& program, ExitStatus& status) {
  const auto arguments = std::make_shared<MpirunArguments>();
  CLI::App& command = *app.add_subcommand("mpirun", "Runs an MPI job on a live fabric");
  add_fabric(command, arguments->fabric);
  command.add_option("--hosts", arguments->hosts, "Such as h[0-7] (default: all)")
      ->type_name("LIST");
  command.add_option("-n", arguments->ranks, "Default: one on each host")
      ->type_name("RANKS")
      ->check(CLI::Range(1U, 4096U));
  add_clock(command, arguments->clock);
  command.add_option("--launcher", arguments->launcher, "Open MPI's or MPICH's (default: mpirun)")
      ->type_name("PROGRAM");
  take_program(command, program, arguments->command,
               [arguments, &status] { status = mpirun(*arguments); });
}

void add_ctl(CLI::App& app, ExitStatus& status) {
  const auto arguments = std::make_shared<CtlArguments>();
  const auto values = std::make_shared<std::array<std::string, 4>>();
  CLI::App& command = *app.add_subcommand("ctl", "Acts on a live fabric");
  add_fabric(command, arguments->fabric);
  command.add_flag("--json", arguments->json, "Prints the answer as JSON");
  command.require_subcommand(1);
  const auto verb = [&](const char* name, const char* about, std::size_t value_count = 0) {
    return command.add_subcommand(name, about)->fallthrough()->callback([=, &status] {
      arguments->words = {name};
      arguments->words.insert(arguments->words.end(), values->begin(),
                              values->begin() + value_count);
      status = ctl(*arguments);
    });
  };
  auto& [first, second, third, fourth] = *values;

  verb("status", "Shows the time, the links and the programs");
  CLI::App* link = verb("link", "Pulls a cable, or plugs it in again", 2);
  link->add_option("ACTION", first)->required()->check(CLI::IsMember({"up", "down"}));
  link->add_option("WHERE", second, "NODE:PORT, or NODE for all its cables")->required();
  CLI::App* errors = verb("errors", "Shows ports' errors, or has a port receive some", 4);
  CLI::Option* where = errors->add_option("WHERE", first, "NODE:PORT, or NODE for all its ports");
  errors->add_option("--bits", second, "The bit error rate")->type_name("RATE")->needs(where);
  CLI::Option* mads = errors->add_option("--mads", third, "The share of MADs lost")
                          ->type_name("SHARE")
                          ->needs(where);
  errors->add_option("--attribute", fourth, "Loses only requests for this")
      ->type_name("ID")
      ->needs(mads);
  verb("reset", "Power-cycles a node", 1)->add_option("NODE", first)->required();
  verb("pause", "Stops simulated time");
  verb("step", "Lets so much time pass, then pauses", 1)->add_option("TIME", first)->required();
  verb("resume", "Lets time pass again");
  CLI::App* regs = verb("regs", "Shows a chip's registers", 2);
  regs->add_option("WHERE", first, "NODE, or NODE:PORT for one port's")->required();
  regs->add_option("NAME", second, "A register, a block or a glob");
  verb("objects", "Lists a host's queue pairs, completion queues and regions", 1)
      ->add_option("HOST", first)
      ->required();
  verb("gdb", "Opens a node's RISC-V core to GDB, and prints the address", 1)
      ->add_option("NODE", first)
      ->required();
  const auto rest = std::make_shared<std::vector<std::string>>();
  CLI::App* tcb = verb("tcb", "Lists a host's TCP connections, or shows or sets one's fields");
  tcb->add_option("HOST", first)->required();
  CLI::Option* tid = tcb->add_option("TID", second);
  tcb->add_option("FIELDS", *rest, "Names or globs to show, or NAME=VALUE to set");
  tcb->callback([=, &status] {
    arguments->words = {"tcb", values->at(0)};
    if (tid->count() > 0) {
      arguments->words.push_back(values->at(1));
    }
    arguments->words.insert(arguments->words.end(), rest->begin(), rest->end());
    status = ctl(*arguments);
  });
  verb("script", "Runs commands of ibsim's console", 1)
      ->add_option("FILE", first, "- for standard input")
      ->required();
  verb("stop", "Shuts the fabric down");
}

void add_topo(CLI::App& app, ExitStatus& status) {
  const auto arguments = std::make_shared<TopoArguments>();
  CLI::App& command = *app.add_subcommand("topo", "Checks, summarises or converts a topology");
  add_input(command, *arguments);
  command.add_flag("--json", arguments->json, "Prints the summary as JSON");
  command
      .add_option_function<std::string>(
          "--node-name-map",
          [arguments](const std::string& file) {
            arguments->overrides.push_back("fabric.node_names=" + report::json_string(file));
          },
          "Renames nodes by their GUIDs")
      ->type_name("FILE");
  CLI::Option* write =
      command.add_option("--write", arguments->write, "Writes it as ibnetdiscover would")
          ->type_name("[FILE]")
          ->expected(0, 1);
  command.callback([arguments, write, &status] {
    if (write->count() > 0 && arguments->write.value_or("").empty()) {
      arguments->write = "-";
    }
    status = topo(*arguments);
  });
}

void add_audit(CLI::App& app, ExitStatus& status) {
  const auto arguments = std::make_shared<AuditArguments>();
  CLI::App& command =
      *app.add_subcommand("audit", "Finds faults in a topology and its routes, without traffic");
  add_input(command, *arguments);
  command.add_flag("--json", arguments->json, "Prints the findings and rates as JSON");
  command.callback([arguments, &status] { status = run_audit(*arguments); });
}

void add_partitions(CLI::App& command, QosArguments& arguments) {
  command.add_option("--partitions", arguments.partitions, "A partitions.conf")->type_name("FILE");
}

void add_qos_input(CLI::App& command, QosArguments& arguments, const char* about) {
  add_input(command, arguments, about);
  add_manager(command, arguments);
  CLI::Option* topology =
      command.add_option("--topology", arguments.topology, "The fabric, if INPUT is a policy")
          ->type_name("FILE|GENERATOR");
  command.add_option("--policy", arguments.policy, "The policy, if INPUT is a fabric")
      ->type_name("FILE")
      ->excludes(topology);
  add_partitions(command, arguments);
  command.add_option("--config", arguments.config, "An opensm.conf")->type_name("FILE");
}

void add_qos_check(CLI::App& qos, ExitStatus& status) {
  const auto arguments = std::make_shared<QosCheckArguments>();
  CLI::App& command = *qos.add_subcommand("check", "Finds errors and likely mistakes");
  add_qos_input(command, *arguments, "A policy, or a scenario (.toml)");
  command.add_flag("--strict", arguments->strict, "Fails on warnings too");
  command.callback([arguments, &status] { status = qos_check(*arguments); });
}

void add_qos_explain(CLI::App& qos, ExitStatus& status) {
  const auto arguments = std::make_shared<QosExplainArguments>();
  CLI::App& command =
      *qos.add_subcommand("explain", "Shows a path's rule and level, and each hop's VL and share");
  add_qos_input(command, *arguments, "A scenario (.toml), a topology file or a generator");
  command.add_option("SOURCE", arguments->source, "A host")->required();
  command.add_option("DESTINATION", arguments->destination, "Another")->required();
  command.add_option("--service-id", arguments->service_id, "Of the path query")->type_name("ID");
  command.add_option("--qos-class", arguments->qos_class, "Likewise")->type_name("CLASS");
  command.add_option("--pkey", arguments->pkey, "Likewise")->type_name("PKEY");
  command.add_option("--sl", arguments->sl, "For a sender that sets its own")
      ->check(CLI::Range(0U, 15U));
  command.add_flag("--json", arguments->json, "Prints the answer as JSON");
  command.footer("Without the options of a query, it explains each flow between the two hosts.");
  command.callback([arguments, &status] { status = qos_explain(*arguments); });
}

void add_qos_apply(CLI::App& qos, ExitStatus& status) {
  const auto arguments = std::make_shared<QosApplyArguments>();
  CLI::App& command = *qos.add_subcommand(
      "apply", "Programs a policy's scopes on this host's subnet, beside its manager");
  command.add_option("POLICY", arguments->input, "A qos-policy.conf")->required();
  add_partitions(command, *arguments);
  command.add_option("--ca", arguments->adapter, "The adapter to use, as ibstat names it")
      ->type_name("NAME");
  command.add_option("--port", arguments->port, "Its port; by default the first that is up")
      ->check(CLI::Range(0U, 254U));
  command.add_flag("--dry-run", arguments->dry_run, "Lists each scope's ports, and writes nothing");
  command.callback([arguments, &status] { status = qos_apply(*arguments); });
}

void add_qos(CLI::App& app, ExitStatus& status) {
  CLI::App& qos = *app.add_subcommand("qos", "Works with QoS policy files");
  qos.require_subcommand(1);
  add_qos_check(qos, status);
  add_qos_explain(qos, status);
  add_qos_apply(qos, status);
}

ExitStatus dispatch(int argc, char** argv, const AttachModules& attach_modules) {
  CLI::App app("A virtual platform for InfiniBand fabrics.", "verbena");
  app.set_version_flag("--version", "verbena " VERBENA_VERSION);
  app.require_subcommand(1);
  ExitStatus status = ExitStatus::kSuccess;
  // What follows `--` is another program's command line.
  char** const end = argv + argc;
  const bool runs_program =
      argc > 1 && (argv[1] == "up"sv || argv[1] == "exec"sv || argv[1] == "mpirun"sv);
  char** const dashes = runs_program ? std::find(argv, end, "--"sv) : end;
  const Words program(dashes == end ? end : dashes + 1, end);
  add_run(app, attach_modules, status);
  add_up(app, program, attach_modules, status);
  add_exec(app, program);
  add_mpirun(app, program, status);
  add_ctl(app, status);
  add_replay(app, attach_modules, status);
  add_sweep(app, status);
  add_sweep_run(app, attach_modules, status);
  add_topo(app, status);
  add_audit(app, status);
  add_qos(app, status);
  app.add_subcommand("man-page")->group("")->callback([&app] { std::cout << man_page(app); });
  if (argc > 2 && argv[1] == "complete"sv) {  // its words may be anything, so it is not parsed
    std::cout << CLI::detail::join(completions(app, Words(argv + 2, end)), "\n");
    return status;
  }
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kSuccess : ExitStatus::kBadInput;
  }
  return status;
}

ExitStatus dispatch_and_tell_errors(int argc, char** argv, const AttachModules& attach_modules) {
  try {
    return dispatch(argc, argv, attach_modules);
  } catch (const InputError& error) {
    std::cerr << error.what() << '\n';
    return ExitStatus::kBadInput;
  } catch (const std::exception& error) {
    std::cerr << "verbena: " << error.what() << '\n';
    return ExitStatus::kFailure;
  }
}

}  // namespace

int run_command_line(int argc, char** argv, const AttachModules& attach_modules) {
  const ExitStatus status = dispatch_and_tell_errors(argc, argv, attach_modules);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    std::cerr << "verbena: cannot write to standard output\n";
    return static_cast<int>(ExitStatus::kBadInput);
  }
  return static_cast<int>(status);
}

}  // namespace verbena::cli
