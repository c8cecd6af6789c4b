#include "verbena/cosim/cli/program_check.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>
#include <utility>

namespace verbena::cli {
namespace {

// As execvp() finds it. Empty if it does not.
std::filesystem::path find_program(const std::string& program, const std::string& path) {
  if (program.find('/') != std::string::npos) {
    return program;
  }
  std::istringstream folders(path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (auto file = std::filesystem::path(folder) / program; access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return {};
}

// True for an ELF program that names no dynamic loader, and false for a script.
bool is_static(int descriptor) {
  elf_version(EV_CURRENT);
  Elf* const elf = elf_begin(descriptor, ELF_C_READ, nullptr);
  std::size_t count = 0;
  bool lacks_loader = elf_kind(elf) == ELF_K_ELF && elf_getphdrnum(elf, &count) == 0 && count > 0;
  for (int index = 0; lacks_loader && std::cmp_less(index, count); ++index) {
    GElf_Phdr header{};
    lacks_loader = gelf_getphdr(elf, index, &header) == nullptr || header.p_type != PT_INTERP;
  }
  elf_end(elf);
  return lacks_loader;
}

}  // namespace

void warn_if_preload_is_ignored(const std::string& program, const std::string& path) {
  const int descriptor =
      open(find_program(program, path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    return;
  }
  struct stat status {};
  fstat(descriptor, &status);
  const bool changes_user = ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
                            ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid());
  if (S_ISREG(status.st_mode) && (changes_user || is_static(descriptor))) {
    fmt::print(stderr,
               "verbena: warning: {} is {}, so it cannot see the simulated host or its device\n",
               program, changes_user ? "set-uid or set-gid" : "statically linked");
  }
  close(descriptor);
}

}  // namespace verbena::cli
