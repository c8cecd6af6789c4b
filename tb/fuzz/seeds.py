"""Writes well-formed inputs for the fuzzers to start from, into a folder for each."""

import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERBENA = ROOT / "build/bin/verbena"
CARD, PEER = bytes([10, 0, 0, 1]), bytes([10, 0, 0, 2])
IBDIAGNET = ("ibdiagnet", "-o")
OPENSM = ("opensm", "--once", "-D", "0x43", "--dump_files_dir")
Seeds = Iterator[bytes]


def pieces(*parts: bytes) -> bytes:
    return b"====".join(parts)


def output(*words: str | Path) -> bytes:
    return subprocess.check_output([VERBENA, *words])


def on_a_ring(*command: str) -> bytes:
    manager = "none" if command[0] == "opensm" else "builtin"
    return output("up", "ring:switches=3,hosts=1", "--sm", manager, "--", "verbena", "exec", "--",
                  *command)


def written_on_a_ring(name: str, *command: str) -> bytes:
    """The file `name`, from a tool whose last argument is the folder that it writes to."""
    with tempfile.TemporaryDirectory() as folder:
        on_a_ring(*command, folder)
        return Path(folder, name).read_bytes()


def topology() -> Seeds:
    yield from (path.read_bytes() for path in ROOT.glob("examples/**/*.net"))
    yield on_a_ring("ibnetdiscover", "--full")
    yield on_a_ring("ibnetdiscover", "--ports")
    yield on_a_ring("iblinkinfo")
    yield on_a_ring("iblinkinfo", "--line", "--additional")
    yield on_a_ring("iblinkinfo", "--switches-only")
    yield written_on_a_ring("ibdiagnet.lst", *IBDIAGNET)
    yield written_on_a_ring("opensm-subnet.lst", *OPENSM)
    yield on_a_ring("ibnodes")


def routes() -> Seeds:
    yield on_a_ring("dump_fts")
    yield on_a_ring("dump_fts", "-M")
    yield written_on_a_ring("ibdiagnet.fdbs", *IBDIAGNET)
    yield written_on_a_ring("opensm.fdbs", *OPENSM)
    yield written_on_a_ring("opensm-lfts.dump", *OPENSM)


def name_map() -> Seeds:
    yield b'# A ring\n0x200000 "top" # a switch\n0x100000 "gpu mlx5_0"\n1048579 gpu mlx5_1\n'


def qos() -> Seeds:
    files = [ROOT / "examples/qos/qos-policy.conf", ROOT / "examples/qos/partitions.conf"]
    for config in ROOT.glob("examples/*.conf"):
        yield pieces(*(path.read_bytes() for path in [*files, config]))


def goal() -> Seeds:
    yield (b"2 // ranks\nrank 0 {\na: calc 50 cpu 0\nb: send 4096b to 1 tag 7 cpu 0 nic 0\n"
           b"c: calc 9\nb requires a\nc irequires b\nsend 0b to 1 tag 99999999999\n}\n"
           b"rank 1 { /* any */\nrecv 4096b from -1 tag -1\nrecv 0b from 0 tag 99999999999\n}\n")
    yield b"1\nrank 0 {\na: recv 1b from 0\nb: send 1b to 0\nb requires a\n}\n"
    yield b"1\nrank 0 {\na: calc 1\nb: calc 2\nb requires a\na requires b\n}\n"


def matrix() -> Seeds:
    for kind in (b"oneshot", b"multishot", b"barrier count 2"):
        yield (b"\2" b"4\nConnections 4\nTriggers 1\nFailures 0\n"
               b"0->1 id 1 start 0 size 2000 send_done_trigger 1\n"
               b"2->1 start 1.5 size 10 recv_done_trigger 1 prio 3\n"
               b"1->3 trigger 1 size 20\n3->3 trigger 1 size 5\ntrigger id 1 " + kind)


def mad() -> Seeds:
    attributes = {0x01: [2, *range(0x10, 0x1C), 0x20], 0x81: [0x11, 0x15], 0x04: [1, 0x12, 0x1D],
                  0x03: [1, 0x11, 0x12, 0x15, 0x20, 0x35, 0x38], 0x07: [*range(0x10, 0x19)],
                  0x21: [1, *range(0x11, 0x19)]}
    for mad_class, ids in attributes.items():
        version = 2 if mad_class in (0x03, 0x07, 0x21) else 1
        for attribute in ids:
            for method in (1, 2, 3, 0x12):
                message = struct.pack(">4B4xQH6x", 1, mad_class, version, method, 1, attribute)
                if mad_class == 0x81:
                    message += bytes(8) + b"\xFF" * 4
                yield pieces(*(bytes([lid]) + message.ljust(256, b"\0") for lid in range(4)))


def infiniband() -> Seeds:
    for opcode in [*range(0x15), *range(0x20, 0x2C), 0x64, 0x65]:
        for queue_pair in range(3):
            header = struct.pack(">xBxHII", opcode, 0xFFFF, 0x1000 + queue_pair, 1 << 31)
            yield header + bytes(12) + struct.pack(">QII", 0, 7, 256) + bytes(256 * (opcode % 2))


def iwarp() -> Seeds:
    request = b"MPA ID Req Frame" + bytes([0x40, 1, 0, 0])
    for opcode, queue in ((3, 0), (1, 1), (7, 2)):
        body = struct.pack(">IQIIQ", 7, 0, 64, 7, 0)
        yield pieces(request, struct.pack(">xBB4xIII", 0x41, 0x40 + opcode, queue, 1, 0) + body)
    for opcode in (0, 2):
        yield pieces(request, struct.pack(">xBBIQ", 0xC1, 0x40 + opcode, 7, 0) + bytes(64))


def work_request(opcode: int, body: bytes, operation: int = 1) -> bytes:
    return struct.pack(">B7xB3x", operation, opcode) + body


def opening(opcode: int, local: int, remote: int, peer: bytes) -> bytes:
    options = struct.pack(">II8x", 0x7040_0001, 64 << 12)
    return work_request(opcode, struct.pack(">HH", local, remote) + CARD + peer + options)


LISTEN = opening(1, 80, 0, bytes(4))
SEND = struct.pack(">B7xI12x", 0x0D, 64) + bytes(64)


def tcp() -> Seeds:
    def segment(flags: int, options: bytes = b"", data: bytes = b"") -> bytes:
        return (struct.pack(">xB7xBB2x", 0x45, 64, 6) + PEER + CARD
                + struct.pack(">HH8xBBH4x", 99, 80, 0x50 + 4 * len(options), flags, 9000)
                + options + data)

    options = bytes([2, 4, 5, 180, 4, 2, 8, 10, 0, 0, 0, 1, 0, 0, 0, 0, 1, 3, 3, 2])
    rest = [segment(0x10), segment(0x18, data=b"data"), b"\2" + SEND, segment(0x10), segment(0x11)]
    yield pieces(b"\2" + LISTEN, segment(0x02, options), *rest)
    yield pieces(b"\2" + opening(3, 80, 99, PEER), segment(0x12, options), *rest)


def page_pod(space: int) -> bytes:
    """Pod 0, for 4 KiB of TID 0's data."""
    return struct.pack(">B7xI4x5I4x5Q", 5, 3 << 28, 1 << 24, 0, 4096, 0, space, *[0x7000] * 5)


def cpl() -> Seeds:
    connected = [b"\0" + LISTEN, b"\0" + opening(3, 99, 80, CARD), b"\0" + SEND]
    for opcode, size, operation in ((2, 32, 1), (5, 32, 1), (6, 16, 1), (8, 16, 9), (9, 16, 1),
                                    (10, 24, 11), (11, 24, 15), (13, 16, 1), (0x12, 24, 1),
                                    (0x1A, 16, 1), (0x1F, 44, 1), (0xB2, 60, 1), (0, 72, 0x10),
                                    (0, 72, 5)):
        yield pieces(*connected, b"\0" + work_request(opcode, bytes(size - 12), operation))
    yield pieces(*connected, b"\0" + page_pod(space=1))


(WRITE_CONFIG, WRITE_BAR, READ, WRITE_MEMORY, POST_ENTRY, POST_COMMAND, POST_WORK_REQUEST,
 CONSUME_ENTRIES, RESET_FUNCTION, POWER_CYCLE, SET_UP) = range(11)
RC, UC, UD, IWARP = 2, 3, 4, 7
QP, SEND_RING, RECEIVE_RING, CQ_RING, BUFFER = 0x1000, 0, 0x1000, 0x2000, 0x4000


def act(action: int, layout: str = "", *operands: int | bytes) -> bytes:
    """With a pause of 16 us."""
    return struct.pack("<BB" + layout, action, 14, *operands)


def command(attribute: int, layout: str, *operands: int | bytes) -> bytes:
    return act(POST_COMMAND, "H" + layout, attribute, *operands)


def create_qp(number: int, kind: int, srq: int, send_ring: int) -> bytes:
    return command(0xFF10, "3IBB2x3I4xQBB6xQBB", number, 0, 1, kind, 1, 1, 1, srq, send_ring, 2, 8,
                   RECEIVE_RING, 2, 6)


def created_qp(kind: int, srq: int = 0) -> list[bytes]:
    """With CQ 1, region 7 and a receive."""
    receive = struct.pack("<Q20xI8xQII", 1, 1, BUFFER, 4096, 7)
    return [command(0xFF13, "IIQBB", 1, 0, CQ_RING, 3, 6),
            command(0xFF14, "IIQBB", 1, 0, RECEIVE_RING, 2, 6),
            command(0xFF17, "3IB3x3Q", 7, 0, 1, 15, BUFFER, 0x3000, BUFFER),
            create_qp(QP, kind, srq, SEND_RING),
            act(WRITE_MEMORY, "HI252x56s", RECEIVE_RING + 128, 1, receive),
            act(WRITE_BAR, "HI", 0x104, 1)]


def ready_qp(kind: int, lid: int, srq: int) -> list[bytes]:
    """Connected to the QP of its own number at `lid`."""
    masks = {RC: (0x39, 0x129181, 0x12E01), UC: (0x39, 0x101181, 0x10001), UD: (0x71, 1, 0x10001)}
    return [*created_qp(kind, srq), command(0xFF18, "II16xH", 1, 1, lid),
            *(command(0xFF11, "II8x11Bx4I4x16xH", QP, mask, state, 1, 0, 15, 3, 4, 2, 2, 1, 4, 4,
                      9, QP, 0, 0, lid) for state, mask in enumerate(masks[kind], 1))]


def sent(kind: int, opcode: int) -> list[bytes]:
    operands = (struct.pack("<II4xI", QP, 9, 1) if kind == UD
                else struct.pack("<3QI", BUFFER, 0, 1, 7) if opcode > 4
                else struct.pack("<QI", BUFFER, 7))
    request = struct.pack("<Q4x3I172sI8xQII", 1, opcode, 2, 0, operands, 1, BUFFER + 4096,
                          8 if opcode > 4 else 1000, 7)
    return [act(WRITE_MEMORY, "HI252x224s", SEND_RING + 128, 1, request),
            act(WRITE_BAR, "HI", 0x100, QP)]


def host() -> Seeds:
    for kind, opcodes in ((RC, range(7)), (UC, (1, 2)), (UD, (2, 3))):
        for opcode in opcodes:
            for lid in (1, 2, 3):
                yield pieces(*ready_qp(kind, lid, opcode % 2), *sent(kind, opcode),
                             act(CONSUME_ENTRIES, "B", 1), command(0xFF12, "I", QP),
                             command(0xFF19, "IB", QP, 0))
    yield pieces(*ready_qp(UD, 0xC001, 1), command(0xFF15, "II", 1, 1), command(0xFF16, "I", 1),
                 command(0xFF1A, "IBxHQQ", QP, 1, 0xC001, 0xFF12 << 48, 1), *sent(UD, 2),
                 command(0xFF1B, "II", 1 << 23, 1), command(0xFF1C, "IH", 1 << 23, 0xC001))
    for lid in (1, 2, 3):
        # The card connects to itself over IPoIB.
        uplink = work_request(0x1F, CARD + struct.pack(">BBBxHHI16x", 1, 4, 0, 0xC000, 0xFFFF, 9))
        hop = work_request(0x12, struct.pack(">6xHI", lid, 0xFFF << 8))
        connected = [act(POST_WORK_REQUEST) + request for request in (
            uplink, hop, LISTEN, opening(3, 99, 80, CARD), page_pod(space=0))]
        yield pieces(*connected, act(POST_WORK_REQUEST) + SEND, act(CONSUME_ENTRIES, "B", 7),
                     act(POST_WORK_REQUEST) + work_request(8, bytes(4), 9))
        second_qp = create_qp(QP + 1, IWARP, 0, 0x3000)
        bound = [act(POST_WORK_REQUEST) + struct.pack(">B3xI8x4I8xI4xII16x", 0x10, tid << 8,
                                                      QP + tid, 1, 1, 1, 0x0C03_0000, 4, 4)
                 for tid in (1, 0)]
        for opcode in (0, 2, 4):
            yield pieces(*created_qp(IWARP), second_qp, *connected, *bound, *sent(IWARP, opcode))
    for queue, mad_class in ((2, 1), (4, 4)):
        get = struct.pack(">4B12xH", 1, mad_class, 1, 1, 0x12)
        yield act(POST_ENTRY, "B5xBHI4x256s", queue, 1, 1, queue // 4, get)
    for reset in (act(RESET_FUNCTION), act(POWER_CYCLE), act(WRITE_CONFIG, "BI", 4, 2)):
        yield pieces(*ready_qp(RC, 3, 0), *sent(RC, 2), reset, act(SET_UP), *created_qp(UD),
                     act(WRITE_BAR, "HI", 0x200C, 1), act(READ, "Q", (1 << 36) + 0x3000))


def recordings() -> Seeds:
    """Of real programs on two hosts."""
    for script in ("verbena exec -- smpquery nodeinfo 1; verbena ctl link down h1:1",
                   "verbena exec -- saquery", "verbena exec -- ibv_devinfo",
                   "verbena exec -- rping -s -C 1 & sleep 1; "
                   "verbena exec --host h1 -- rping -c -C 1 -a h0; wait"):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "seed.vrec"
            output("up", "star:hosts=2", "--record", str(file), "--", "sh", "-c", script)
            yield file.read_bytes()


def entries_of(recording: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 16
    while at < len(recording):
        kind, client, size = struct.unpack_from("<H2xI8xI", recording, at)
        yield kind, client, recording[at + 28:at + 28 + size]
        at += 28 + size


def bridge() -> Seeds:
    first_slot = (192).to_bytes(3, "big") + struct.pack("<6I", 0, 4, 8, 0, 1, 0) + b"ring"
    yield b"\xFF" + pieces(first_slot, bytes(3) + struct.pack("<I", 1))
    for file in recordings():
        yield pieces(*(bytes([client]) + body for kind, client, body in entries_of(file)
                       if kind == 16))


def recording() -> Seeds:
    for file in recordings():
        yield file
        yield pieces(*(bytes([kind, client & 3, 20]) + body
                       for kind, client, body in entries_of(file) if kind < 64))


def gdb() -> Seeds:
    packets = (b"qSupported:swbreak+ ? g p20 P5=01000000 m0,10 M100,2:abcd X100,1:a Z0,100,2 "
               b"Z2,100,4 z0,100,2 vCont? vCont;s c qXfer:features:read:target.xml:0,100 Hg0 D")
    yield from (b"\2" + packet for packet in packets.split())
    yield from (b"\1" + line for line in (b"help", b"regs", b"regs 1 link*", b"lft", b"time"))
    yield b"\0+$?#3f\3"


if __name__ == "__main__":
    makers = {maker.__name__: maker for maker in (topology, routes, qos, mad, infiniband, iwarp,
                                                  tcp, cpl, host, bridge, recording, gdb,
                                                  goal, matrix, name_map)}
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(makers[sys.argv[1]]()):
        (folder / f"seed-{number}").write_bytes(seed)
