#include "verbena/cosim/debug/checkpoints.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <utility>

namespace verbena::debug {
namespace {

constexpr std::uint64_t kMemoryBudget = 900'000'000;

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    sigaddset(&set, signal);
  }
  return set;
}

// At worst, every page of a checkpoint differs from all the others'.
std::uint64_t private_bytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::uint64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files + 1) * static_cast<std::uint64_t>(getpagesize());
}

bool is_alive(pid_t process) {
  return waitpid(process, nullptr, WNOHANG) != process && kill(process, 0) == 0;
}

}  // namespace

Checkpoints::~Checkpoints() {
  clear();
  std::ranges::for_each(lifeline_, close);
}

std::chrono::microseconds Checkpoints::age() const {
  static_assert(CLOCKS_PER_SEC == 1'000'000);
  return age_at_fork_ + std::chrono::microseconds(std::clock());
}

std::chrono::microseconds Checkpoints::cpu_time_since_last() const {
  return age() - all().back().age;
}

Checkpoints::Role Checkpoints::take(Entry entry) {
  if (first_process_ == 0) {
    first_process_ = getpid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline_.data());
  }
  std::fflush(stdout);
  const bool was_muted = muted_.has_value();
  successor_has_arrived();
  OpenFiles files;
  itimerval spin_timer{};  // native firmware's guard needs it, and a fork clears it
  getitimer(ITIMER_VIRTUAL, &spin_timer);
  sigset_t all_signals;
  sigset_t mask;
  sigfillset(&all_signals);
  sigprocmask(SIG_BLOCK, &all_signals, &mask);

  entry.age = age();
  entry.process = fork();
  const Role role = entry.process == 0 ? sleep_until_woken() : Role::kCaller;
  if (role == Role::kCaller && entry.process > 0) {
    shared_->entries[shared_->count++] = entry;
    thin_out();
  } else if (role == Role::kCaller) {
    clear();  // without this one, the others might lead to another present
  } else {
    age_at_fork_ += entry.age - age();
    setitimer(ITIMER_VIRTUAL, &spin_timer, nullptr);
    role == Role::kScout ? files.rewind_inputs_and_discard_output() : files.rewind();
  }
  if (role == Role::kSuccessor || (role == Role::kCaller && was_muted)) {
    muted_.emplace(std::move(files)).mute();
  }
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  return role;
}

void Checkpoints::successor_has_arrived() {
  if (muted_) {
    muted_->unmute();
    muted_.reset();
  }
}

// To become the successor, a checkpoint forks its own replacement. So the parent of each is the
// active process or the first one.
Checkpoints::Role Checkpoints::sleep_until_woken() {
  close(std::exchange(lifeline_[1], -1));
  const sigset_t wake_signal = set_of({SIGUSR1});
  const int wake_ups = signalfd(-1, &wake_signal, SFD_CLOEXEC);
  std::array<pollfd, 2> watched{{{lifeline_[0], POLLIN}, {wake_ups, POLLIN}}};
  Role role = Role::kCaller;
  while (role == Role::kCaller) {
    signalfd_siginfo wake_up{};
    if (poll(watched.data(), watched.size(), -1) <= 0) {
      continue;
    }
    if (watched.front().revents != 0 || read(wake_ups, &wake_up, sizeof wake_up) <= 0) {
      _exit(0);
    }
    const Role woken_as = shared_->woken_as;
    const pid_t child = fork();
    if (woken_as == Role::kScout && child != 0) {
      int status = 1;
      shared_->scout = child;
      if (child > 0) {
        waitpid(child, &status, 0);
      }
      shared_->scout = 0;
      shared_->scout_status = status;
    } else if (woken_as == Role::kScout || child != 0) {
      role = woken_as;
    }
    if (role == Role::kSuccessor) {
      shared_->entries[shared_->woken].process = child;
      shared_->count -= child < 0 ? 1 : 0;
    }
  }
  close(wake_ups);
  while (role == Role::kSuccessor && getppid() != first_process_) {
    if (poll(watched.data(), 1, 1) > 0) {
      _exit(0);
    }
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return role;
}

void Checkpoints::wake(std::size_t index, Role role) const {
  shared_->woken = index;
  shared_->woken_as = role;
  kill(all()[index].process, SIGUSR1);
}

bool Checkpoints::scout(std::size_t index, const std::function<bool()>& is_interrupted) {
  const OpenFiles files;
  bool was_interrupted = false;
  shared_->scout_status = -1;
  wake(index, Role::kScout);
  while (shared_->scout_status == -1 && is_alive(all()[index].process)) {
    was_interrupted = was_interrupted || is_interrupted();
    if (const pid_t scout = shared_->scout; was_interrupted && scout > 0) {
      kill(scout, SIGKILL);
    }
  }
  files.rewind();
  return shared_->scout_status == 0 && !was_interrupted;
}

void Checkpoints::hand_over(std::size_t index) {
  if (!is_alive(all()[index].process)) {
    return;
  }
  keep_first(index + 1);
  std::fflush(stdout);
  shared_->active = all()[index].process;
  wake(index, Role::kSuccessor);
  if (getpid() == first_process_) {
    supervise();
  }
  _exit(0);
}

void Checkpoints::supervise() {
  const sigset_t awaited = set_of({SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  int status = 0;
  for (;;) {
    const pid_t ended = waitpid(-1, &status, WNOHANG);
    if (ended < 0 || ended == shared_->active) {
      break;
    }
    if (const int signal = ended == 0 ? sigwaitinfo(&awaited, nullptr) : 0;
        signal > 0 && signal != SIGCHLD) {
      kill(shared_->active, signal);
    }
  }
  clear();
  if (WIFSIGNALED(status)) {
    sigprocmask(SIG_UNBLOCK, &awaited, nullptr);
    std::raise(WTERMSIG(status));  // whose handler removes the unfinished files
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

// Removes the one whose loss lengthens a replay least, measured against how far back it lies. If
// none can go, the history starts later.
void Checkpoints::thin_out() {
  constexpr std::uint64_t kOtherCopies = 2;  // the first process, and a scout
  const std::uint64_t most =
      std::clamp<std::uint64_t>(kMemoryBudget / private_bytes(), 3 + kOtherCopies, kMostEntries) -
      kOtherCopies;
  while (all().size() > most) {
    const std::span<const Entry> entries = all();
    std::size_t cheapest = 0;
    double least = 0;
    for (std::size_t i = 1; i + 1 < entries.size(); ++i) {
      const auto gap = static_cast<double>((entries[i + 1].age - entries[i - 1].age).count());
      const double cost = gap / static_cast<double>((age() - entries[i].age).count() + 1);
      if (!entries[i].follows_change && (cheapest == 0 || cost < least)) {
        cheapest = i;
        least = cost;
      }
    }
    remove(cheapest);
  }
}

void Checkpoints::remove(std::size_t index) {
  if (const pid_t process = all()[index].process; is_alive(process)) {
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);  // or else the first process does
  }
  std::shift_left(&shared_->entries[index], &shared_->entries[shared_->count - 1] + 1, 1);
  --shared_->count;
}

void Checkpoints::keep_first(std::size_t count) {
  while (all().size() > count) {
    remove(all().size() - 1);
  }
}

}  // namespace verbena::debug
