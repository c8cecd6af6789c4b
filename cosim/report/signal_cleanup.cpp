#include "verbena/cosim/report/signal_cleanup.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>

namespace verbena::report {
namespace {

struct Doomed {
  std::list<std::string> paths;
  pid_t owner = getpid();  // not a child between fork and exec
};

// Never destroyed, as a signal may come while the program exits.
Doomed& doomed() {
  static auto* const kept = new Doomed;
  return *kept;
}

// std::filesystem allocates, which a signal handler must not.
void remove_tree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) {
    return;
  }
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (folder < 0) {
    return;
  }
  alignas(dirent64) std::array<char, 1024> entries;
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      if (const std::string_view inner = entry->d_name; inner != "." && inner != "..") {
        remove_tree(folder, entry->d_name);
      }
      at += entry->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void clean_up_and_end(int number) {
  if (doomed().owner == getpid()) {
    for (const std::string& path : doomed().paths) {
      remove_tree(AT_FDCWD, path.c_str());
    }
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void catch_ending_signals() {
  struct sigaction action {};
  action.sa_handler = clean_up_and_end;
  sigfillset(&action.sa_mask);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGXFSZ}) {
    if (struct sigaction now{};
        sigaction(number, nullptr, &now) == 0 && now.sa_handler == SIG_DFL) {
      sigaction(number, &action, nullptr);
    }
  }
}

template <class Change>
void without_signals(Change change) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  change(doomed().paths);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

SignalCleanup::SignalCleanup(const std::filesystem::path& path) {
  without_signals([&](auto& paths) {
    entry_ = paths.insert(paths.end(), path.string());
    catch_ending_signals();
  });
}

SignalCleanup::~SignalCleanup() {
  without_signals([this](auto& paths) { paths.erase(entry_); });
}

}  // namespace verbena::report
