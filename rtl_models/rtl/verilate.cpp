#include "verbena/rtl_models/rtl/verilate.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <verilated_config.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <fstream>
#include <iterator>
#include <map>
#include <regex>
#include <set>

#include "verbena/host/process/child_process.hpp"
#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::rtl {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kShim = R"(
class VerilatedFstC;
static_assert(VERILATOR_VERSION_INTEGER == {version}, "Verbena was built with another Verilator");
#pragma GCC visibility push(default)
extern "C" {{
void* verbena_create(VerilatedContext* context, const char* name, void** pins) {{
  auto* top = new Vblock(context, name);
  {pins}
  return top;
}}
void verbena_evaluate(void* top) {{ static_cast<Vblock*>(top)->eval(); }}
void verbena_trace(void* top, VerilatedFstC* file) {{ {trace} }}
void* verbena_state(void* top, size_t* size) {{
  *size = {state_size};
  return static_cast<Vblock*>(top)->rootp->vlSymsp;
}}
void verbena_destroy(void* top) {{ delete static_cast<Vblock*>(top); }}
}}
)";

Words lines_of(const fs::path& file) {
  Words lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

// A temporary folder in which one block is built. While it exists, terminating signals are blocked,
// so that the running tool is stopped and the folder removed before such a signal takes effect.
class BuildDirectory {
 public:
  explicit BuildDirectory(const fs::path& library)
      : folder_(fs::absolute(library) += fmt::format(".{}.work", getpid())) {
    fs::create_directories(folder_);
    sigemptyset(&ending_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      if (struct sigaction now{};
          sigaction(number, nullptr, &now) == 0 && now.sa_handler != SIG_IGN) {
        sigaddset(&ending_, number);
      }
    }
    sigprocmask(SIG_BLOCK, &ending_, &mask_before_);
  }
  ~BuildDirectory() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  }

  const fs::path& folder() const { return folder_; }

  // Runs a tool to its end, and returns the lines that it printed.
  Words run(const Words& command) const {
    constexpr std::size_t kLinesShown = 30;
    const fs::path log = folder_ / "log";
    process::ChildProcess tool(command, {}, process::ChildProcess::Role::kBuildTool, log);
    const int status = wait_for(tool);
    if (status == process::kNotFound || status == process::kNotExecutable) {
      throw SourceError("building RTL needs " + command[0] + ", which is not installed");
    }
    Words printed = lines_of(log);
    if (status != 0) {
      printed.resize(std::min(printed.size(), kLinesShown));
      throw SourceError(fmt::format("{} refuses it:\n{}", command[0], fmt::join(printed, "\n")));
    }
    return printed;
  }

 private:
  int wait_for(process::ChildProcess& tool) const {
    constexpr timespec kBetweenLooks{.tv_nsec = 10'000'000};
    while (!tool.exit_status()) {
      if (const int number = sigtimedwait(&ending_, nullptr, &kBetweenLooks); number > 0) {
        tool.signal(SIGTERM);
        tool.wait();
        std::raise(number);
        throw SourceError("a signal stopped its build");
      }
    }
    return *tool.exit_status();
  }

  fs::path folder_;
  sigset_t ending_{};
  sigset_t mask_before_{};
};

std::vector<Pin> all_pins(const Contract& contract) {
  std::vector<Pin> pins(contract.pins.begin(), contract.pins.end());
  pins.insert(pins.end(), {{"clk_i", 1}, {"rst_ni", 1}});
  return pins;
}

std::string shape(std::string_view direction, unsigned width) {
  return fmt::format("an {} of {} bit{}", direction, width, width == 1 ? "" : "s");
}

using PortShapes = std::map<std::string, std::string>;

// Verilator's header declares each port as in VL_OUT8(&valid_o,0,0).
PortShapes ports_in(const fs::path& header) {
  const std::regex declaration(R"(VL_(INOUT|IN|OUT)\w*\(\(?&(\w+[^,]*),(-?\d+),(-?\d+))");
  PortShapes found;
  for (const std::string& line : lines_of(header)) {
    std::smatch port;
    if (!std::regex_search(line, port, declaration)) {
      continue;
    }
    const char* direction = port[1] == "INOUT" ? "inout" : port[1] == "OUT" ? "output" : "input";
    found[port[2]] = shape(direction, std::abs(std::stoi(port[3]) - std::stoi(port[4])) + 1);
  }
  return found;
}

void check_ports(const Contract& contract, PortShapes found) {
  std::string faults;
  for (const Pin& pin : all_pins(contract)) {
    const std::string wanted = shape(pin.is_output() ? "output" : "input", pin.width);
    const auto port = found.extract(std::string(pin.name));
    if (!port && !pin.is_optional) {
      faults += fmt::format("\n  {} is missing; it is {}", pin.name, wanted);
    } else if (port && port.mapped() != wanted) {
      faults += fmt::format("\n  {} is {}, and must be {}", pin.name, port.mapped(), wanted);
    }
  }
  for (const auto& [name, unused] : found) {
    faults += fmt::format("\n  {} is no port of this block", name);
  }
  if (!faults.empty()) {
    throw SourceError(fmt::format("its ports are not those in {}:{}", contract.manual, faults));
  }
}

bool has_state_on_heap(const fs::path& header) {
  const std::regex member(
      R"(^\s*(VlUnpacked<)*(std::string|VlQueue|VlAssocArray|VlClassRef)[^(]*;)");
  return std::ranges::any_of(
      lines_of(header), [&](const std::string& line) { return std::regex_search(line, member); });
}

// Writes shim.cc, and run_once.cc with the code that is not worth optimising.
void write_shim(const Recipe& recipe, const PortShapes& ports, const fs::path& folder) {
  std::string includes;
  std::string run_once;
  bool uses_heap = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".cpp") {
      (entry.path().stem().string().ends_with("__Slow") ? run_once : includes) +=
          fmt::format("#include \"{}\"\n", entry.path().filename().string());
    } else if (entry.path().extension() == ".h") {
      uses_heap = uses_heap || has_state_on_heap(entry.path());
    }
  }
  std::string pins;
  for (const Pin& pin : all_pins(recipe.contract)) {
    pins += ports.contains(std::string(pin.name)) ? fmt::format("*pins++ = &top->{}; ", pin.name)
                                                  : "*pins++ = nullptr; ";
  }
  std::ofstream(folder / "run_once.cc") << run_once;
  std::ofstream(folder / "shim.cc")
      << includes
      << fmt::format(
             kShim, fmt::arg("version", VERILATOR_VERSION_INTEGER), fmt::arg("pins", pins),
             fmt::arg("trace", recipe.traces ? "static_cast<Vblock*>(top)->trace(file, 99);" : ""),
             fmt::arg("state_size", uses_heap ? "0" : "sizeof(Vblock__Syms)"));
}

// The prerequisites in Verilator's dependency file, less Verilator itself. Blanks in a path are not
// escaped there, so every run of words that names a file counts.
std::vector<fs::path> inputs_of(const fs::path& dependency_file) {
  std::ifstream rule(dependency_file);
  const std::string text(std::istreambuf_iterator<char>(rule), {});
  std::set<fs::path> inputs;
  for (std::size_t blank = text.find(" : "); blank != std::string::npos;
       blank = text.find(' ', blank + 1)) {
    for (std::size_t end = text.find_first_of(" \n", blank + 1);
         end != std::string::npos && end - blank <= PATH_MAX;
         end = text.find_first_of(" \n", end + 1)) {
      const fs::path path = text.substr(blank + 1, end - blank - 1);
      if (std::error_code absent;
          fs::is_regular_file(path, absent) && path.filename() != "verilator_bin") {
        inputs.insert(fs::absolute(path));
      }
    }
  }
  if (inputs.empty()) {
    throw SourceError("Verilator did not list the files that it read");
  }
  return {inputs.begin(), inputs.end()};
}

}  // namespace

Project project_of(const fs::path& source) {
  Project project;
  project.add(source);
  return project;
}

std::vector<fs::path> verilate(const Recipe& recipe, const fs::path& library) {
  const BuildDirectory directory(library);
  const fs::path& folder = directory.folder();
  const Project& project = recipe.project;
  Words verilator{"verilator", "--cc", "-O3", "--assert", "--no-timing"};
  verilator.insert(verilator.end(),
                   {"-Wno-fatal", "-Wno-lint", "-Wno-style", "--timescale-override", "1ps/1ps"});
  verilator.insert(verilator.end(), {"--output-split-cfuncs", "1000"});  // huge ones compile slowly
  verilator.insert(verilator.end(),
                   {"--MMD", "--prefix", "Vblock", "--Mdir", folder, "--top-module",
                    project.top.empty() ? std::string(recipe.contract.name) : project.top,
                    installed_rtl_folder() / "verbena_regs_pkg.sv"});
  std::ranges::copy(project.arguments(), std::back_inserter(verilator));
  if (recipe.traces) {
    verilator.emplace_back("--trace-fst");
  }
  if (recipe.coverage) {
    verilator.emplace_back("--coverage-line");
  }
  directory.run(verilator);
  const PortShapes ports = ports_in(folder / "Vblock.h");
  if (!recipe.is_probe) {
    check_ports(recipe.contract, ports);
  }
  std::vector<fs::path> inputs = inputs_of(folder / "Vblock__ver.d");
  inputs.insert(inputs.end(), project.lists.begin(), project.lists.end());

  const fs::path include =
      fs::path(directory.run({"verilator", "--getenv", "VERILATOR_ROOT"}).at(0)) / "include";
  const auto compile = [&](const Words& own) {
    Words command{
        "c++", "-std=c++17", "-w", "-fPIC",           "-fvisibility=hidden", "-DVL_TIME_CONTEXT",
        "-I",  include,      "-I", include / "vltstd"};
    command.insert(command.end(), own.begin(), own.end());
    directory.run(command);
  };
  write_shim(recipe, ports, folder);
  compile({"-O0", "-c", folder / "run_once.cc", "-o", folder / "run_once.o"});
  compile({"-O1", "-shared", folder / "shim.cc", folder / "run_once.o", verilator_runtime(),
           "-Wl,--no-undefined", "-o", folder / "block.so"});
  fs::rename(folder / "block.so", library);
  return inputs;
}

}  // namespace verbena::rtl
