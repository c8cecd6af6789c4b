"""Subscribes to every generic notice, creates a group and leaves it. Then prints each Report as its
trap's number, the issuer's LID and the GID in its details. The first one is answered only when it
comes again, unless the argument is `prompt`. Arguments: the SA's LID, this port's GUID, `prompt`
or `late`."""

import ctypes
import ipaddress
import struct
import sys

SET, REPORT, DELETE, RESPONSE = 0x02, 0x06, 0x15, 0x80
INFORM_INFO, MEMBER_RECORD = 0x03, 0x38
GROUP = ipaddress.IPv6Address("ff12::77").packed

umad = ctypes.CDLL("libibumad.so.3")
umad.umad_init()
device = umad.umad_open_port(None, 0)
agent = umad.umad_register(device, 3, 2, 0, (ctypes.c_long * 2)(1 << REPORT, 0))
header = umad.umad_size()
sa_lid, guid, late = int(sys.argv[1]), int(sys.argv[2], 0), sys.argv[3] == "late"


def send(mad: bytes, timeout_ms: int) -> None:
    buffer = ctypes.create_string_buffer(bytes(header) + mad.ljust(256, b"\0"))
    umad.umad_set_addr(buffer, sa_lid, 1, 0, ctypes.c_uint(0x80010000))
    assert umad.umad_send(device, agent, buffer, 256, timeout_ms, 0) == 0


def receive() -> bytes:
    global late
    buffer = ctypes.create_string_buffer(header + 256)
    assert umad.umad_recv(device, buffer, ctypes.byref(ctypes.c_int(256)), 60_000) >= 0
    mad = buffer.raw[header:]
    if mad[3] == REPORT:
        trap, issuer = struct.unpack_from(">HH", mad, 60)
        print(trap, issuer, ipaddress.IPv6Address(mad[72:88]), flush=True)
        if not late:
            send(mad[:3] + bytes([REPORT | RESPONSE]) + mad[4:], 0)
        late = False
    return mad


def ask(transaction: int, method: int, attribute: int, components: int, record: bytes) -> None:
    send(struct.pack(">4B4xQH30xQ", 1, 3, 2, method, transaction, attribute, components) + record,
         60_000)
    while (answer := receive())[3] == REPORT:
        pass
    assert answer[3] & RESPONSE and answer[4:6] == b"\0\0", answer.hex()


ask(1, SET, INFORM_INFO, 0, struct.pack(">16xH4xBBHHII", 0xFFFF, 1, 1, 0xFFFF, 0xFFFF, 0, 0xFFFFFF))
member = GROUP + struct.pack(">QQI4xH6xB", 0xFE80 << 48, guid, 0xB1B, 0xFFFF, 0x21)
ask(2, SET, MEMBER_RECORD, 0x130C7, member)
ask(3, DELETE, MEMBER_RECORD, 0x10003, member)
while True:
    receive()
