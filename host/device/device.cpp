// The C interface: it turns exceptions into errno.

#include "verbena/host/device/device.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "verbena/firmware/wire/pci.hpp"
#include "verbena/host/device/lent_function.hpp"
#include "verbena/host/device/pci_setup.hpp"
#include "verbena/host/preload/no_cancellation.hpp"

namespace {

using namespace verbena;
using device::Refusal;

static_assert(VERBENA_DMA_READ == function_abi::kMayRead);
static_assert(VERBENA_DMA_WRITE == function_abi::kMayWrite);

// Returns what `action` does, or `failure` with errno set.
template <class Result, class Action>
Result guarded(Result failure, Action action) {
  const preload::NoCancellation guard;
  int error = EIO;
  try {
    return action();
  } catch (const Refusal& refusal) {
    dprintf(STDERR_FILENO, "verbena: %s\n", refusal.what());
    error = refusal.number;
  } catch (const std::system_error& refusal) {
    error = refusal.code().value();
  } catch (const std::exception&) {
    // The connection has reported its end.
  }
  errno = error;
  return failure;
}

template <class Action>
int status_of(Action action) {
  return guarded(-1, [&] { return action(), 0; });
}

// It lasts as long as the process, as its thread does.
preload::FabricConnection& connection() try {
  static preload::FabricConnection* const made = [] {
    auto* const fresh = new preload::FabricConnection("verbena/verbena-dma");
    std::atexit([] { status_of([] { connection().leave(); }); });
    return fresh;
  }();
  return *made;
} catch (const std::exception& failure) {
  throw Refusal(ENODEV, failure.what());
}

// What a verbena_device is.
struct OpenFunction {
  device::LentFunction function{connection()};
  device::PciSetup pci{function};
};

OpenFunction& opened(verbena_device* handle) {
  return *reinterpret_cast<OpenFunction*>(handle);
}

const OpenFunction& opened(const verbena_device* handle) {
  return *reinterpret_cast<const OpenFunction*>(handle);
}

}  // namespace

verbena_device* verbena_device_open() {
  return guarded<verbena_device*>(
      nullptr, [] { return reinterpret_cast<verbena_device*>(new OpenFunction); });
}

void verbena_device_close(verbena_device* device) {
  const preload::NoCancellation guard;
  delete reinterpret_cast<OpenFunction*>(device);
}

int verbena_device_reset(verbena_device* device) {
  return status_of([&] { opened(device).pci.reset(); });
}

uint32_t verbena_device_read_config(verbena_device* device, uint32_t offset) {
  return guarded(pci::kNoAnswer, [&] { return opened(device).pci.read_config(offset); });
}

int verbena_device_write_config(verbena_device* device, uint32_t offset, uint32_t value) {
  return status_of([&] { opened(device).pci.write_config(offset, value); });
}

uint32_t verbena_device_read(verbena_device* device, uint32_t offset) {
  return guarded(pci::kNoAnswer, [&] { return opened(device).pci.read_bar(offset); });
}

int verbena_device_write(verbena_device* device, uint32_t offset, uint32_t value) {
  return status_of([&] { opened(device).pci.write_bar(offset, value); });
}

uint64_t verbena_device_bar_bytes(const verbena_device* device) {
  return opened(device).pci.bar_bytes();
}

int verbena_device_map(verbena_device* device, void* memory, uint64_t iova, size_t bytes,
                       unsigned rights) {
  return status_of([&] {
    opened(device).function.map({iova, reinterpret_cast<std::uint64_t>(memory), bytes, rights});
  });
}

int verbena_device_unmap(verbena_device* device, uint64_t iova) {
  return status_of([&] { opened(device).function.unmap(iova); });
}

unsigned verbena_device_vectors(const verbena_device* device) {
  return static_cast<unsigned>(opened(device).function.interrupt_descriptors().size());
}

int verbena_device_interrupt_fd(const verbena_device* device, unsigned vector) {
  return guarded(-1, [&] {
    if (vector >= verbena_device_vectors(device)) {
      throw Refusal(EINVAL, "the function has no MSI-X vector " + std::to_string(vector));
    }
    return opened(device).function.interrupt_descriptors()[vector];
  });
}

int verbena_device_fault_fd(const verbena_device* device) {
  return opened(device).function.fault_descriptor();
}

int verbena_device_take_fault(verbena_device* device, verbena_fault* fault) {
  const preload::NoCancellation guard;
  const std::optional<verbena_fault> oldest = opened(device).function.take_fault();
  if (oldest) {
    *fault = *oldest;
  }
  return oldest ? 1 : 0;
}

uint32_t verbena_device_host_address(verbena_device* /*device*/, const char* host) {
  return guarded(0U, [&] {
    if (host == nullptr) {
      return connection().host_address();
    }
    const bridge::Message reply = connection().call({{.kind = bridge::Kind::kResolve}, host});
    if (reply.value != 0) {
      throw Refusal(ENOENT, std::string("the fabric has no host named ") + host);
    }
    std::string_view address = reply.body;
    return bridge::take_structure<std::uint32_t>(address);
  });
}
