#include "verbena/cosim/cli/mpi_launcher.hpp"

#include <fmt/core.h>

#include <fstream>

#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::cli {
namespace {

namespace fs = std::filesystem;
using process::ChildProcess;

constexpr const char* kRemoteShell = "verbena-rsh";

std::string version_of(const std::string& launcher, const fs::path& folder) {
  ChildProcess child({launcher, "--version"}, {}, ChildProcess::Role::kCommand, folder / "version");
  child.wait();
  if (child.exit_status() == process::kNotFound) {
    throw InputError({"verbena"},
                     fmt::format("there is no launcher {}; install Debian's openmpi-bin, or mpich "
                                 "and give --launcher mpirun.mpich",
                                 text::quote(launcher)));
  }
  return std::string(TextFile::read(folder / "version").content());
}

// Debian turns Open MPI's UCX components off, and Open MPI by itself uses them only on Mellanox's
// devices. Without its TCP component, data that cannot cross the fabric is an error.
process::Environment open_mpi_settings(const fs::path& folder) {
  return {{"OMPI_MCA_pml", "ucx"},
          {"OMPI_MCA_osc", "ucx,sm"},
          {"OMPI_MCA_btl", "self,vader"},
          {"OMPI_MCA_opal_common_ucx_tls", "any"},
          {"OMPI_MCA_opal_common_ucx_devices", "any"},
          {"OMPI_MCA_plm", "rsh"},
          {"OMPI_MCA_ras", "^slurm"},
          {"OMPI_MCA_plm_rsh_agent", kRemoteShell},
          {"OMPI_MCA_orte_keep_fqdn_hostnames", "1"},
          {"OMPI_MCA_orte_tmpdir_base", folder},
          // Each host would bind its first rank to the machine's first core.
          {"OMPI_MCA_hwloc_base_binding_policy", "none"},
          // Its refusal of root guards against its clearing the wrong session folder. Here that
          // folder is our own.
          {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
          {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}};
}

}  // namespace

MpiLaunch MpiLaunch::prepare(const std::string& launcher, const std::vector<RanksOnHost>& placement,
                             const fs::path& folder) {
  const std::string version = version_of(launcher, folder);
  const bool is_mpich = text::contains(version, "HYDRA");
  if (!is_mpich && !text::contains(version, "Open MPI") && !text::contains(version, "OpenRTE")) {
    throw InputError({"--launcher"},
                     text::quote(launcher) + " is neither Open MPI's launcher nor MPICH's");
  }
  const fs::path host_file = folder / "hosts";
  std::ofstream hosts(host_file);
  unsigned ranks = 0;
  for (const RanksOnHost& host : placement) {
    hosts << host.hostname << (is_mpich ? ":" : " slots=") << host.ranks << '\n';
    ranks += host.ranks;
  }
  MpiLaunch launch{{launcher, "-n", std::to_string(ranks)}};
  if (is_mpich) {
    // Without -genvnone each rank would get the launcher's SIM_HOST. It inherits the rest anyway.
    launch.command.insert(launch.command.end(), {"-genvnone", "-f", host_file, "-launcher", "rsh",
                                                 "-launcher-exec", kRemoteShell});
  } else {
    launch.command.insert(launch.command.end(), {"--hostfile", host_file});
    launch.defaults = open_mpi_settings(folder);
  }
  launch.defaults["UCX_TLS"] = "ib,sm,self";  // not TCP, which is the management network
  // UCX resends a UD packet after 30 ms, which many ranks on few cores often exceed. Version 1.13
  // can then reuse a resend's buffer before the NIC has read it, and aborts on what arrives.
  launch.defaults["UCX_UD_TIMER_TICK"] = "500ms";
  return launch;
}

}  // namespace verbena::cli
