// The calls that take a descriptor.

#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstdarg>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/host/preload/device_status.hpp"
#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/interfaces.hpp"
#include "verbena/host/preload/process.hpp"

using namespace verbena::preload;

VERBENA_HOOK(ssize_t, read, (int descriptor, void* buffer, size_t size)) {
  return is_device(descriptor) ? read_device(descriptor, buffer, size)
                               : VERBENA_REAL(read)(descriptor, buffer, size);
}

// NOLINTNEXTLINE(readability-identifier-naming)
VERBENA_HOOK(ssize_t, __read_chk, (int descriptor, void* buffer, size_t size, size_t room)) {
  return is_device(descriptor) && size <= room
             ? read_device(descriptor, buffer, size)
             : VERBENA_REAL(__read_chk)(descriptor, buffer, size, room);
}

VERBENA_HOOK(ssize_t, write, (int descriptor, const void* data, size_t size)) {
  return is_device(descriptor) ? write_device(descriptor, data, size)
                               : VERBENA_REAL(write)(descriptor, data, size);
}

VERBENA_HOOK(int, ioctl, (int descriptor, unsigned long request, ...)) {
  std::va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (const std::optional<int> result = interface_ioctl(request, argument)) {
    return *result;
  }
  return is_device(descriptor) && _IOC_TYPE(request) == RDMA_IOCTL_MAGIC
             ? ioctl_device(descriptor, static_cast<std::uint32_t>(request), argument)
             : VERBENA_REAL(ioctl)(descriptor, request, argument);
}

// Only for speed, and for the way in which libibumad waits: a device's descriptor is real.
VERBENA_HOOK(int, poll, (pollfd * watched, nfds_t count, int timeout_ms)) {
  return count == 1 && is_device(watched->fd) ? poll_device(*watched, timeout_ms)
                                              : VERBENA_REAL(poll)(watched, count, timeout_ms);
}

namespace {

int as_device(int descriptor, struct stat* status, int result) {
  if (result == 0 && is_device(descriptor)) {
    show_as_device(device_name(descriptor), *status);
  } else if (result == 0 && status->st_size == verbena::kMappableBytes) {
    // ibv_import_device() is given a duplicate of a uverbs file's descriptor.
    if (const std::string name = uverbs_name_of(*status); !name.empty()) {
      show_as_device(name, *status);
    }
  }
  return result;
}

}  // namespace

VERBENA_HOOK(int, fstat, (int descriptor, struct stat* status)) {
  return as_device(descriptor, status, VERBENA_REAL(fstat)(descriptor, status));
}

VERBENA_HOOK(int, fstat64, (int descriptor, struct stat* status)) {
  return as_device(descriptor, status, VERBENA_REAL(fstat64)(descriptor, status));
}

// NOLINTNEXTLINE(readability-identifier-naming)
VERBENA_HOOK(int, __fxstat, (int /*version*/, int descriptor, struct stat* status)) {
  return hook_fstat(descriptor, status);
}

VERBENA_HOOK(int, close, (int descriptor)) {
  if (is_device(descriptor)) {
    release_device(descriptor);
  }
  return VERBENA_REAL(close)(descriptor);
}

// These close their target.
VERBENA_HOOK(int, dup2, (int source, int target)) {
  if (source != target && is_device(target)) {
    release_device(target);
  }
  return VERBENA_REAL(dup2)(source, target);
}

VERBENA_HOOK(int, dup3, (int source, int target, int flags)) {
  if (source != target && is_device(target)) {
    release_device(target);
  }
  return VERBENA_REAL(dup3)(source, target, flags);
}
