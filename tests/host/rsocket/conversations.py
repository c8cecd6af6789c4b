"""Drives the C interface from both ends of a connection, on a live fabric.

usage: conversations.py LIBRARY CASE server|client
"""

import ctypes
import errno
import mmap
import os
import random
import select
import signal
import socket
import struct
import sys
import threading
from ctypes import byref, c_int, c_long, c_size_t, c_ssize_t

SOL_RDMA = 0x10000
SGL_SIZE, IOMAP_SIZE, EXTENDED, COUNTERS = range(0x100, 0x104)
PORT = 7471

library = ctypes.CDLL(sys.argv[1], use_errno=True)


def call(name, *args):
    function = getattr(library, "vrs_" + name)
    function.restype = c_ssize_t if name in ("send", "recv", "iomap", "iowrite") else c_int
    result = function(*args)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def fails(error, function, *args):
    try:
        function(*args)
    except OSError as raised:
        assert raised.errno == error, raised
    else:
        raise AssertionError(f"no {errno.errorcode[error]}")


def poll(*watched, timeout=-1):
    entries = ctypes.create_string_buffer(
        b"".join(struct.pack("ihh", descriptor, events, 0) for descriptor, events in watched))
    call("poll", entries, c_size_t(len(watched)), timeout)
    return [found for _, _, found in struct.iter_unpack("ihh", entries.raw[:-1])]


def address(host, port=PORT):
    packed = socket.inet_aton(socket.gethostbyname(host))
    return struct.pack("=HH4s8x", socket.AF_INET, socket.htons(port), packed), 16


class Socket:
    def __init__(self, flags=0, descriptor=None):
        self.fd = descriptor or call("socket", socket.AF_INET, socket.SOCK_STREAM | flags, 0)

    def __call__(self, name, *args):
        return call(name, self.fd, *args)

    def set(self, name, value, level=SOL_RDMA):
        self("setsockopt", level, name, byref(c_int(value)), 4)
        return self

    def get(self, name, level=SOL_RDMA):
        value = c_int()
        self("getsockopt", level, name, byref(value), byref(c_int(4)))
        return value.value

    def messages_sent(self):
        counters = (ctypes.c_uint64 * 4)()
        self("getsockopt", SOL_RDMA, COUNTERS, counters, byref(c_int(32)))
        return counters[0]

    def listen(self):
        self("bind", *address("h0"))
        self("listen", 4)
        print("listening", flush=True)
        return self

    def accept(self):
        return Socket(descriptor=self("accept", None, None))

    def connect(self, port=PORT):
        self("connect", *address("h0", port))
        return self

    def send(self, data, flags=0):
        return self("send", data, c_size_t(len(data)), flags)

    def recv(self, size, flags=socket.MSG_WAITALL):
        buffer = ctypes.create_string_buffer(size)
        count = self("recv", buffer, c_size_t(size), flags)
        return buffer.raw[:count]

    def map(self, buffer, offset):
        return self("iomap", buffer, c_size_t(len(buffer)), mmap.PROT_WRITE, 0, c_long(offset))

    def place(self, data, offset):
        return self("iowrite", data, c_size_t(len(data)), c_long(offset), 0)


def noise(size):
    return random.Random(size).randbytes(size)


def half_close_server():
    peer = Socket().listen().accept()
    assert peer.recv(3, socket.MSG_PEEK) == b"que"
    assert peer.recv(100) == b"question"
    assert poll((peer.fd, select.POLLIN | select.POLLRDHUP)) == [select.POLLIN | select.POLLRDHUP]
    assert peer.recv(1) == b""
    peer.send(noise(3_000_000))
    peer("close")
    fails(errno.EBADF, peer.recv, 1)


def half_close_client():
    peer = Socket().connect()
    peer.send(b"question")
    peer("shutdown", socket.SHUT_WR)
    fails(errno.EPIPE, peer.send, b"more")
    assert peer.recv(4_000_000) == noise(3_000_000)
    assert peer.recv(1) == b""
    peer("close")


def nonblocking_server():
    listener = Socket(socket.SOCK_NONBLOCK).set(socket.SO_RCVBUF, 4096, socket.SOL_SOCKET)
    listener("bind", *address("h0"))
    listener("listen", 4)
    fails(errno.EAGAIN, listener.accept)
    print("listening", flush=True)
    peers = []
    for _ in range(2):
        assert poll((listener.fd, select.POLLIN)) == [select.POLLIN]
        peers.append(listener.accept())
    data, control = peers
    assert control.recv(2) == b"go"
    assert data.recv(10_000) == noise(10_000)
    data.send(b"done")
    data("close")


def nonblocking_client():
    refused, data = Socket(socket.SOCK_NONBLOCK), Socket(socket.SOCK_NONBLOCK)
    fails(errno.EINPROGRESS, refused.connect, PORT + 1)
    assert poll((refused.fd, select.POLLOUT))[0] & select.POLLERR
    assert refused.get(socket.SO_ERROR, socket.SOL_SOCKET) == errno.ECONNREFUSED
    fails(errno.EINPROGRESS, data.connect)
    assert poll((data.fd, select.POLLOUT)) == [select.POLLOUT]
    fails(errno.EISCONN, data.connect)
    control = Socket().connect()

    reader, writer = os.pipe()
    both = (data.fd, select.POLLIN), (reader, select.POLLIN)
    fails(errno.EAGAIN, data.recv, 1)
    assert poll(*both, timeout=20) == [0, 0]
    os.write(writer, b"x")
    assert poll(*both) == [0, select.POLLIN]

    left = noise(10_000)
    left = left[data.send(left):]
    assert 10_000 - 4096 <= len(left) < 10_000
    fails(errno.EAGAIN, data.send, left)
    control.send(b"go")
    while left:
        poll((data.fd, select.POLLOUT))
        left = left[data.send(left):]
    poll((data.fd, select.POLLIN))
    assert data.recv(4) == b"done"


def threads_server():
    peer = Socket().listen().accept()
    while data := peer.recv(50_000, 0):
        peer.send(data)
    peer("close")


def threads_client():
    """More than the buffers hold, so that sender and receiver must both sleep on one socket."""
    peer = Socket().connect()
    sender = threading.Thread(target=peer.send, args=[noise(8_000_000)])
    sender.start()
    assert peer.recv(8_000_000) == noise(8_000_000)
    sender.join()
    peer("close")


def lengths_server():
    peer = Socket().listen().accept()
    for size in (65_535, 65_536, 65_537):
        assert peer.recv(size) == noise(size)
    peer("close")


def lengths_client():
    peer = Socket().connect()
    for size, total in ((65_535, 1), (65_536, 2), (65_537, 4)):
        peer.send(noise(size))
        assert peer.messages_sent() == total
    assert peer.recv(1) == b""


def sizes_server():
    listener = Socket().set(EXTENDED, 0).listen()
    assert listener.accept().recv(1) == b""


def sizes_client():
    peer = Socket()
    for asked, held in ((127, 127), (128, 128), (255, 128), (99_999, 16_256), (400, 384)):
        assert peer.set(SGL_SIZE, asked).get(SGL_SIZE) == held
        assert peer.set(IOMAP_SIZE, asked).get(IOMAP_SIZE) == held
    fails(errno.EINVAL, peer.set, SGL_SIZE, 1)
    fails(errno.EINVAL, peer.set, socket.SO_RCVBUF, 100, socket.SOL_SOCKET)
    fails(errno.ENOTCONN, peer.send, b"x")
    peer.connect()
    assert [peer.get(name) for name in (EXTENDED, SGL_SIZE, IOMAP_SIZE)] == [0, 2, 256]
    fails(errno.EISCONN, peer.set, SGL_SIZE, 4)
    peer("close")


def placement_server():
    peer = Socket().listen().accept()
    # Every other stretch of 100 bytes is mapped, and the offsets run on without a gap.
    memory = ctypes.create_string_buffer(257 * 200)
    buffers = [(ctypes.c_char * 100).from_buffer(memory, 200 * i) for i in range(257)]
    for i in range(256):
        assert peer.map(buffers[i], 100 * i) == 100 * i
    fails(errno.EEXIST, peer.map, buffers[256], 50)
    fails(errno.ENOMEM, peer.map, buffers[256], 25_600)
    peer.send(b"mapped")
    assert peer.recv(6) == b"placed"
    assert b"".join(buffer.raw for buffer in buffers[:256]) == noise(25_700)[:25_600]
    assert not any(any(memory.raw[start:start + 100]) for start in range(100, len(memory), 200))
    peer("iounmap", buffers[1], c_size_t(100))
    peer.send(b"less")
    assert peer.recv(1) == b""


def placement_client():
    peer = Socket().set(IOMAP_SIZE, 256).connect()
    assert peer.recv(6) == b"mapped"
    assert peer.place(noise(25_700), 0) == 25_600
    fails(errno.ENXIO, peer.place, b"x", 25_600)
    peer.send(b"placed")
    assert peer.recv(4) == b"less"
    fails(errno.ENXIO, peer.place, b"x", 150)
    peer("close")


def exit_without_close_server():
    peer = Socket().set(socket.SO_RCVBUF, 32 << 20, socket.SOL_SOCKET).listen().accept()
    assert peer.recv(8 << 20) == noise(8 << 20)
    fails(errno.ECONNRESET, peer.recv, 1)


def exit_without_close_client():
    Socket().set(socket.SO_SNDBUF, 32 << 20, socket.SOL_SOCKET).connect().send(noise(8 << 20))
    ctypes.CDLL(None).exit(0)


def killed_server():
    peer = Socket().listen().accept()
    peer.send(b"last words")
    peer.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def killed_client():
    peer = Socket().connect()
    assert peer.recv(4) == b"last"
    peer.send(b"x")
    assert poll((peer.fd, 0)) == [select.POLLERR | select.POLLHUP]
    assert peer.recv(100) == b" words"
    fails(errno.ECONNRESET, peer.recv, 1)
    fails(errno.ECONNRESET, peer.send, b"x")
    peer("close")


globals()[f"{sys.argv[2]}_{sys.argv[3]}"]()
