/* A simulated host's bare PCIe function, for a driver of your own, in the manner of Linux's VFIO.
 * Link with -lverbena-device, and run under `verbena exec`. See docs/driver-guide.md.
 *
 * A call that fails returns -1 or NULL, sets errno, and gives the cause on standard error. Once the
 * fabric has ended, calls fail with EIO. Any thread may call, but none during an open, a close or a
 * reset. A child of fork() may not use the library until it has called exec(). */
#ifndef VERBENA_HOST_DEVICE_DEVICE_H
#define VERBENA_HOST_DEVICE_DEVICE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* NOLINTBEGIN(readability-identifier-naming): C's names */

struct verbena_device;

/* Takes the function of the host that `verbena exec --host` names from Verbena's driver, and resets
 * it. BAR 0 then answers and every MSI-X vector is unmasked; bus mastering is off. Fails with EBUSY
 * if the NIC is in use, and with ENODEV if there is no fabric or no function. */
struct verbena_device* verbena_device_open(void);
/* Resets the function and gives it back, as the end of the process does. It closes the descriptors
 * and drops the mappings. */
void verbena_device_close(struct verbena_device* device);
/* A function level reset (FLR). It restores BAR 0, the MSI-X table and what you have written to the
 * configuration space, and clears the interrupts' counts. The mappings stay. */
int verbena_device_reset(struct verbena_device* device);

/* Accesses have 32 bits, and reach the function in order. A read waits for its answer, and gives
 * 0xFFFFFFFF if there is none or if it fails. A write is posted. An offset outside the space is
 * EINVAL. */
uint32_t verbena_device_read_config(struct verbena_device* device, uint32_t offset);
int verbena_device_write_config(struct verbena_device* device, uint32_t offset, uint32_t value);
uint32_t verbena_device_read(struct verbena_device* device, uint32_t offset);
int verbena_device_write(struct verbena_device* device, uint32_t offset, uint32_t value);
/* The size of BAR 0, which the last two access. */
uint64_t verbena_device_bar_bytes(const struct verbena_device* device);

/* What the function may do with a mapping. */
#define VERBENA_DMA_READ 1U
#define VERBENA_DMA_WRITE 2U

/* Lets the function's DMA reach `memory` at the addresses from `iova`. Nothing need be aligned.
 * Fails with EEXIST if that overlaps a mapping, with EFAULT if the memory is not there, and with
 * EINVAL if the range is empty, wraps, or touches the interrupts' 0xFEE00000 to 0xFEEFFFFF. */
int verbena_device_map(struct verbena_device* device, void* memory, uint64_t iova, size_t bytes,
                       unsigned rights);
/* Removes the mapping that starts at `iova`, or fails with ENOENT. No DMA reaches it afterwards. */
int verbena_device_unmap(struct verbena_device* device, uint64_t iova);

unsigned verbena_device_vectors(const struct verbena_device* device);
/* A non-blocking eventfd that counts that MSI-X vector's interrupts. Poll it, and read 8 bytes to
 * clear it. Do not close it. */
int verbena_device_interrupt_fd(const struct verbena_device* device, unsigned vector);

enum verbena_fault_kind {
  VERBENA_FAULT_DMA_READ = 1, /* The IOMMU refused a read of the function's */
  VERBENA_FAULT_DMA_WRITE,    /* or a write */
  VERBENA_FAULT_CHIP_RESET,   /* The chip has lost its state; verbena_device_reset() recovers */
  VERBENA_FAULT_FABRIC_ENDED, /* The simulator has gone */
};

struct verbena_fault {
  enum verbena_fault_kind kind;
  uint32_t bytes; /* of the DMA */
  uint64_t iova;  /* of its first byte */
};

/* It is readable while a fault waits. Poll it, and neither read nor close it. Each fault is also a
 * line on standard error. While 1,024 wait, further DMA faults are not reported. */
int verbena_device_fault_fd(const struct verbena_device* device);
/* Returns 1 with the oldest fault, or 0 if none waits. */
int verbena_device_take_fault(struct verbena_device* device, struct verbena_fault* fault);

/* The IPv4 address of this host, if `host` is NULL, or of the one with that name, in host byte
 * order. It is 0, with ENOENT, if there is no such host. */
uint32_t verbena_device_host_address(struct verbena_device* device, const char* host);

/* NOLINTEND(readability-identifier-naming) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
