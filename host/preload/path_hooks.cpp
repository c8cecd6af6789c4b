// The calls that take a path, with their 64-bit, fortified and older twins.

#include <fcntl.h>

#include <cstdarg>

#include "verbena/host/preload/device_status.hpp"
#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/process.hpp"

using namespace verbena::preload;

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)

// `arguments` pass the path on as `host.c_str()`.
#define VERBENA_PATH_HOOK(result, name, parameters, arguments) \
  VERBENA_HOOK(result, name, parameters) {                     \
    const HostPath host(path);                                 \
    return VERBENA_REAL(name) arguments;                       \
  }

#define VERBENA_STAT_HOOK(name, parameters, arguments) \
  VERBENA_HOOK(int, name, parameters) {                \
    const HostPath host(path);                         \
    const int result = VERBENA_REAL(name) arguments;   \
    if (result == 0 && host.is_device()) {             \
      show_as_device(host.device_name(), *status);     \
    }                                                  \
    return result;                                     \
  }

#define VERBENA_OPEN_HOOK(name, parameters, arguments)                                 \
  VERBENA_HOOK(int, name, parameters) {                                                \
    const HostPath host(path);                                                         \
    return host.is_device() ? open_device(path, flags) : VERBENA_REAL(name) arguments; \
  }

#define VERBENA_OPEN_WITH_MODE_HOOK(name, parameters, arguments)                       \
  VERBENA_HOOK(int, name, parameters) {                                                \
    std::va_list rest;                                                                 \
    va_start(rest, flags);                                                             \
    const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;   \
    const mode_t mode = creates ? va_arg(rest, mode_t) : 0;                            \
    va_end(rest);                                                                      \
    const HostPath host(path);                                                         \
    return host.is_device() ? open_device(path, flags) : VERBENA_REAL(name) arguments; \
  }

// clang-format off
using Path = const char*;

VERBENA_OPEN_WITH_MODE_HOOK(open, (Path path, int flags, ...), (host.c_str(), flags, mode))
VERBENA_OPEN_WITH_MODE_HOOK(open64, (Path path, int flags, ...), (host.c_str(), flags, mode))
VERBENA_OPEN_WITH_MODE_HOOK(openat, (int at, Path path, int flags, ...), (at, host.c_str(), flags, mode))
VERBENA_OPEN_WITH_MODE_HOOK(openat64, (int at, Path path, int flags, ...), (at, host.c_str(), flags, mode))
VERBENA_OPEN_HOOK(__open_2, (Path path, int flags), (host.c_str(), flags))
VERBENA_OPEN_HOOK(__open64_2, (Path path, int flags), (host.c_str(), flags))
VERBENA_OPEN_HOOK(__openat_2, (int at, Path path, int flags), (at, host.c_str(), flags))
VERBENA_OPEN_HOOK(__openat64_2, (int at, Path path, int flags), (at, host.c_str(), flags))

VERBENA_PATH_HOOK(void*, fopen, (Path path, const char* mode), (host.c_str(), mode))
VERBENA_PATH_HOOK(void*, fopen64, (Path path, const char* mode), (host.c_str(), mode))
VERBENA_PATH_HOOK(void*, opendir, (Path path), (host.c_str()))
VERBENA_PATH_HOOK(int, scandir, (Path path, void* list, void* keep, void* order), (host.c_str(), list, keep, order))
VERBENA_PATH_HOOK(int, scandir64, (Path path, void* list, void* keep, void* order), (host.c_str(), list, keep, order))
VERBENA_PATH_HOOK(int, chdir, (Path path), (host.c_str()))
VERBENA_PATH_HOOK(int, unlink, (Path path), (host.c_str()))
VERBENA_PATH_HOOK(int, access, (Path path, int mode), (host.c_str(), mode))
VERBENA_PATH_HOOK(int, eaccess, (Path path, int mode), (host.c_str(), mode))
VERBENA_PATH_HOOK(int, faccessat, (int at, Path path, int mode, int flags), (at, host.c_str(), mode, flags))
VERBENA_STAT_HOOK(stat, (Path path, struct stat* status), (host.c_str(), status))
VERBENA_STAT_HOOK(stat64, (Path path, struct stat* status), (host.c_str(), status))
VERBENA_STAT_HOOK(lstat, (Path path, struct stat* status), (host.c_str(), status))
VERBENA_STAT_HOOK(lstat64, (Path path, struct stat* status), (host.c_str(), status))
VERBENA_STAT_HOOK(fstatat, (int at, Path path, struct stat* status, int flags), (at, host.c_str(), status, flags))
VERBENA_STAT_HOOK(fstatat64, (int at, Path path, struct stat* status, int flags), (at, host.c_str(), status, flags))
VERBENA_STAT_HOOK(statx, (int at, Path path, int flags, unsigned mask, struct statx* status), (at, host.c_str(), flags, mask, status))
VERBENA_STAT_HOOK(__xstat, (int version, Path path, struct stat* status), (version, host.c_str(), status))
VERBENA_STAT_HOOK(__xstat64, (int version, Path path, struct stat* status), (version, host.c_str(), status))
VERBENA_PATH_HOOK(ssize_t, readlink, (Path path, char* target, size_t size), (host.c_str(), target, size))
VERBENA_PATH_HOOK(char*, realpath, (Path path, char* resolved), (host.c_str(), resolved))
VERBENA_PATH_HOOK(char*, __realpath_chk, (Path path, char* resolved, size_t room), (host.c_str(), resolved, room))
VERBENA_PATH_HOOK(ssize_t, getxattr, (Path path, const char* name, void* value, size_t size), (host.c_str(), name, value, size))
VERBENA_PATH_HOOK(ssize_t, lgetxattr, (Path path, const char* name, void* value, size_t size), (host.c_str(), name, value, size))
// clang-format on

// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)
