#include "verbena/cosim/sweep/sweep_folder.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <fstream>

#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::sweep {
namespace {

namespace fs = std::filesystem;
using report::shell_word;

void write_script(const Plan& plan, const Point& point, std::uint64_t seed, const fs::path& run) {
  report::prepare_output_folder(run);
  fs::remove(run / "status");
  report::write_whole_file(run / "run.sh", [&](std::ostream& out) {
    out << "#!/bin/sh\nout=" << shell_word(run.string()) << "\ncd "
        << shell_word(fs::current_path().string()) << " &&\n"
        << shell_word(fs::read_symlink("/proc/self/exe").string()) << " sweep-run --point "
        << point.digest << " --seed " << seed << " --out \"$out\"";
    for (const std::string& setting : point.overrides) {
      out << " --set " << shell_word(setting);
    }
    out << " -- " << shell_word(plan.input) << R"( >"$out/summary.new" 2>"$out/errors.txt"
status=$?
if [ $status -ge 2 ] && [ -e "$out/status" ]; then
  # A repeat that fails leaves the results that there are.
  cat "$out/errors.txt" >&2
  rm -f "$out/summary.new"
else
  mv -f "$out/summary.new" "$out/summary.txt"
  echo $status >"$out/status"
fi
exit $status
)";
  });
}

}  // namespace

SweepFolder::SweepFolder(const fs::path& path)
    : path_(fs::absolute(path).lexically_normal()), lock_(nullptr, std::fclose) {
  if (std::ranges::any_of(path_.native(), text::is_control)) {
    throw InputError({"--out"}, "the folder's path has a control character");
  }
  report::prepare_output_folder(runs());
  path_ = fs::canonical(path_);
  lock_.reset(std::fopen(path_.c_str(), "re"));
  // Some network file systems have no locks.
  if (lock_ && flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError({path.string()}, "another sweep is running in this folder");
  }
}

fs::path SweepFolder::run(const Point& point, std::uint64_t seed) const {
  return runs() / fmt::format("{}-{}", point.digest, seed);
}

std::optional<int> SweepFolder::status_of(const fs::path& run) {
  int status = 0;
  return std::ifstream(run / "status") >> status ? std::optional(status) : std::nullopt;
}

bool SweepFolder::has_results(const fs::path& run) {
  return status_of(run).value_or(2) < 2 && fs::exists(run / "results.json");
}

std::size_t SweepFolder::prepare(const Plan& plan) const {
  std::size_t count = 0;
  report::WholeFile list(pending_list());
  for (const Point& point : plan.points) {
    for (const std::uint64_t seed : point.seeds) {
      if (const fs::path folder = run(point, seed); !has_results(folder)) {
        write_script(plan, point, seed, folder);
        list.stream() << (folder / "run.sh").string() << '\n';
        ++count;
      }
    }
  }
  list.commit();
  return count;
}

}  // namespace verbena::sweep
