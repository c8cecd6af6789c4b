/* Stream sockets over RDMA. Calls follow their POSIX namesakes: a failure is -1 and errno. */
#pragma once

#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The level of the options below. All but the counters are ints, to be set before connecting. */
#define VRS_SOL_RDMA 0x10000
#define VRS_SGL_SIZE 0x100   /* entries in which the peer publishes its receive buffers */
#define VRS_IOMAP_SIZE 0x101 /* entries in which the peer publishes its mappings */
#define VRS_EXTENDED 0x102   /* whether to offer the extended encoding; later, whether it holds */
#define VRS_COUNTERS 0x103   /* struct vrs_counters, read only */

struct vrs_counters { /* NOLINT(readability-identifier-naming) */
  uint64_t data_messages_sent;
  uint64_t data_messages_received;
  uint64_t placement_writes;
  uint64_t sgl_entries_used; /* how many entries of this side's SGL the peer has ever filled */
};

/* AF_INET or AF_INET6, and SOCK_STREAM, perhaps with SOCK_NONBLOCK. */
int vrs_socket(int domain, int type, int protocol);
int vrs_bind(int socket, const struct sockaddr* address, socklen_t length);
int vrs_listen(int socket, int backlog);
int vrs_accept(int socket, struct sockaddr* address, socklen_t* length);
int vrs_connect(int socket, const struct sockaddr* address, socklen_t length);
int vrs_shutdown(int socket, int how);
/* Waits until what was sent has arrived, even on a non-blocking socket. */
int vrs_close(int socket);

/* MSG_DONTWAIT. No call raises SIGPIPE. */
ssize_t vrs_send(int socket, const void* data, size_t size, int flags);
/* MSG_DONTWAIT, MSG_PEEK and MSG_WAITALL. */
ssize_t vrs_recv(int socket, void* buffer, size_t size, int flags);
/* Takes ordinary descriptors too. */
int vrs_poll(struct pollfd* watched, nfds_t count, int timeout_ms);

int vrs_getsockname(int socket, struct sockaddr* address, socklen_t* length);
int vrs_getpeername(int socket, struct sockaddr* address, socklen_t* length);
int vrs_setsockopt(int socket, int level, int name, const void* value, socklen_t length);
int vrs_getsockopt(int socket, int level, int name, void* value, socklen_t* length);
/* F_GETFL and F_SETFL, for O_NONBLOCK. */
int vrs_fcntl(int socket, int command, int argument);

/* Lets the peer write into `buffer`, which it knows by `offset`, or by the buffer's address if that
   is -1. Returns the offset. `protection` is PROT_WRITE and `flags` is 0. */
off_t vrs_iomap(int socket, void* buffer, size_t size, int protection, int flags, off_t offset);
int vrs_iounmap(int socket, void* buffer, size_t size);
/* Writes into the peer's mappings, in order with vrs_send. The peer is not told. */
ssize_t vrs_iowrite(int socket, const void* data, size_t size, off_t offset, int flags);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
