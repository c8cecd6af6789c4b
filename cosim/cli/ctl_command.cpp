#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <iostream>
#include <thread>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/cli/connect.hpp"
#include "verbena/cosim/debug/gdb_requests.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::cli {
namespace {

class Controller {
 public:
  explicit Controller(const CtlArguments& arguments)
      : channel_(find_fabric(arguments.fabric)), json_(arguments.json) {}

  void run(const bridge::Words& words) {
    if (words.front() == "script") {
      run_script(words.at(1), {"script"}, 0);
    } else if (words.front() == "stop") {
      stop();
    } else {
      ask(words);
    }
  }

  ExitStatus status() const { return status_; }

 private:
  void ask(const bridge::Words& words) {
    const bridge::Message reply =
        channel_.call({{.kind = bridge::Kind::kControl}, bridge::join_words(words)});
    const bridge::Words answer = bridge::split_words(reply.body);
    if (reply.value != 0) {
      complain(answer.at(0));
    } else {
      fmt::print("{}", json_ && words.front() != "ibsim" ? answer.at(1) + '\n' : answer.at(0));
      std::fflush(stdout);
    }
  }

  // Returns when the simulator has gone, so that its results are written and its name is free.
  void stop() {
    stopped_ = true;
    try {
      ask({"stop"});
      // A command that the fabric runs would wait for itself.
      if (std::getenv(bridge::kFabricVariable) != nullptr) {
        return;
      }
      for (;; channel_.wait()) {
        while (channel_.receive()) {
        }
      }
    } catch (const bridge::BridgeError&) {
      // As asked.
    }
  }

  void run_script(const std::string& path, const Origin& named_at, unsigned depth) {
    constexpr unsigned kDeepest = 8;
    constexpr unsigned kMostFiles = 4096;
    if (depth > kDeepest || ++files_ > kMostFiles) {
      throw InputError(named_at, "scripts run each other too deeply or too often");
    }
    if (path != "-") {
      const TextFile file = TextFile::read(path, named_at);
      for (const TextFile::Line& line : file.lines()) {
        run_line(line.text, file.origin(line), depth);
      }
      return;
    }
    Origin origin{"standard input"};
    for (std::string line; !stopped_ && std::getline(std::cin, line);) {
      ++origin.line;
      run_line(text::trim(TextFile(origin.source, line).content()), origin, depth);
    }
  }

  // As in ibsim, a line that fails does not end its script.
  void run_line(std::string_view line, const Origin& origin, unsigned depth) {
    constexpr std::uint64_t kLongestWait = 86'400;
    text::Scanner scanner(line);
    if (stopped_ || scanner.at_end() || scanner.at("#")) {
      return;
    }
    if (scanner.skip("!")) {
      return run_script(std::string(scanner.rest()), origin, depth + 1);
    }
    const std::string command = text::lower_case(scanner.word());
    if (command == "quit") {
      stop();
    } else if (command != "wait") {
      ask({"ibsim", origin.text(), std::string(line)});
    } else if (const auto seconds = text::parse_c_number(scanner.word());
               seconds && *seconds <= kLongestWait) {
      std::this_thread::sleep_for(std::chrono::seconds(*seconds));
    } else {
      complain(origin.text() + ": Wait takes a whole number of seconds, up to a day");
    }
  }

  void complain(const std::string& text) {
    fmt::print(stderr, "{}\n", text);
    status_ = ExitStatus::kBadInput;
  }

  bridge::Channel channel_;
  bool json_;
  bool stopped_ = false;
  unsigned files_ = 0;
  ExitStatus status_ = ExitStatus::kSuccess;
};

ExitStatus open_to_gdb(const CtlArguments& arguments) {
  const bridge::FabricAddress fabric = find_fabric(arguments.fabric);
  if (!fabric.endpoint.empty()) {
    throw InputError({"ctl gdb"}, "works only on the simulator's own machine");
  }
  const auto invitation = debug::request_gdb_server(fabric.path, arguments.words.at(1));
  if (!invitation) {
    throw InputError({"ctl gdb"},
                     "that fabric has no RISC-V core; start it with --set firmware.cpu=riscv");
  }
  if (arguments.json) {
    fmt::print("{{\"address\": {}, \"command\": {}}}\n", report::json_string(invitation->address),
               report::json_string(invitation->command));
  } else {
    fmt::print(stderr, "Connect with:\n  {}\n", invitation->command);
    fmt::print("{}\n", invitation->address);
  }
  return ExitStatus::kSuccess;
}

}  // namespace

ExitStatus ctl(const CtlArguments& arguments) {
  if (arguments.words.front() == "gdb") {
    return open_to_gdb(arguments);
  }
  Controller controller(arguments);
  controller.run(arguments.words);
  return controller.status();
}

}  // namespace verbena::cli
