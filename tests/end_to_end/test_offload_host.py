"""verbena-cat and `verbena ctl tcb` over IPoIB. tshark judges the wire."""

import random
import re
import subprocess

import pytest

from support.gdb import Client
from support.live import eventually, tshark

TOPOLOGY = "fat-tree:radix=4"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


class Cat:
    """A verbena-cat that tells of its steps."""

    def __init__(self, fabric, host, *arguments, **streams):
        self.fabric, self.host = fabric, host
        streams = {"stdin": subprocess.DEVNULL, **streams}
        self.process = fabric.start(fabric.verbena.program.with_name("verbena-cat"), "-v",
                                    *arguments, host=host, text=False, bufsize=0,
                                    stderr=subprocess.PIPE, **streams)
        if "-l" in arguments:
            self.port = self.said("listening: .*:(\\d+)")

    def said(self, pattern):
        line = self.process.stderr.readline().decode()
        assert re.match(pattern, line), line
        return re.match(pattern, line)[1]

    def connected(self):
        self.tid = self.said("connected: .* tid=(\\d+)")
        return self

    def tcb(self, *words):
        return self.fabric.ctl("tcb", self.host, self.tid, *words)

    def field(self, name):
        return self.tcb(name)["fields"][name]

    def write(self, data):
        self.process.stdin.write(data)

    def read(self, size):
        data = b""
        while len(data) < size and (more := self.process.stdout.read(size - len(data))):
            data += more
        return data

    def end(self, status=0):
        """Returns the rest of what it said."""
        if self.process.stdin:
            self.process.stdin.close()
        assert self.process.wait(timeout=120) == status, self.process.stderr.read()
        return self.process.stderr.read().decode()


def talking(fabric, server=(), client=()):
    first = Cat(fabric, "h0", "-l", 0, *server, **PIPES)
    second = Cat(fabric, "h7", "h0", first.port, *client, **PIPES)
    return first.connected(), second.connected()


def finish(*cats):
    for cat in cats:
        cat.process.stdin.close()
    return [cat.end() for cat in cats]


def exchange(fabric, size, server=(), client=()):
    """Sends so much each way at once. Returns each end's counts."""
    folder = fabric.verbena.folder
    for name in "ab":
        (folder / name).write_bytes(random.Random(name).randbytes(size))
    with open(folder / "a") as a, open(folder / "b") as b, \
            open(folder / "got-a", "w") as got_a, open(folder / "got-b", "w") as got_b:
        first = Cat(fabric, "h0", "-l", 0, *server, stdin=a, stdout=got_b)
        second = Cat(fabric, "h7", "h0", first.port, *client, stdin=b, stdout=got_a)
    counts = [{name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", cat.end())}
              for cat in (first, second)]
    for name in "ab":
        assert (folder / f"got-{name}").read_bytes() == (folder / name).read_bytes()
    return counts


@pytest.fixture
def watched(up):
    """A fabric whose port h7:1 is captured."""
    return up(TOPOLOGY, "--capture", "h7:1", "--out", "out")


def capture_of(fabric):
    fabric.close()
    return fabric.verbena.folder / "out" / "h7-1.pcap"


@pytest.mark.parametrize("impairments", [[], ["offload.loss=0.02", "offload.reorder=0.02"]])
def test_both_ways_with_and_without_ddp(up, impairments):
    fabric = up(TOPOLOGY, *(word for setting in impairments for word in ("--set", setting)))
    plain, placed = exchange(fabric, 5_000_000, client=["--ddp"])
    assert plain["buffers"] == 0 and placed["buffers"] >= 5_000_000 / 2**18
    exchange(fabric, 300_000, ["--ddp", "--ddp-buffer", 1001, "-B", "4KiB"], ["-B", "1KiB"])
    exchange(fabric, 0, ["--ddp"])
    eventually(lambda: all(fabric.ctl("tcb", host) == {"connections": []} for host in ("h0", "h7")))


def test_a_cancel_returns_what_a_buffer_has(up):
    server, client = talking(up(TOPOLOGY), ["--ddp", "--ddp-wait", 20])
    assert server.tcb()["overlay"] == "ddp"
    for message in (b"less than a buffer", b"and then more"):
        client.write(message)
        assert server.read(len(message)) == message
    said, _ = finish(server, client)
    assert "buffers=2" in said and int(re.search(r"cancels=(\d+)", said)[1]) >= 2


def test_half_close_and_reset(up):
    fabric = up(TOPOLOGY)
    server, client = talking(fabric, ["--reset"])
    client.process.stdin.close()
    eventually(lambda: client.tcb()["state"] == "FIN_WAIT_2")
    assert server.tcb()["state"] == "CLOSE_WAIT"
    server.write(b"still open this way")
    server.end()
    assert client.read(100) == b"still open this way"
    assert "Connection reset by peer" in client.end(status=1)


def test_a_killed_program_leaves_nothing_behind(up):
    fabric = up(TOPOLOGY)
    with open("/dev/zero") as zeros:
        server = Cat(fabric, "h0", "-l", 0, "--ddp", **PIPES)
        client = Cat(fabric, "h7", "h0", server.port, stdin=zeros).connected()
    eventually(lambda: client.field("RCV_ADV") == 0)
    server.process.kill()
    assert "Connection reset by peer" in client.end(status=1)
    eventually(lambda: all(fabric.ctl("tcb", host) == {"connections": []} for host in ("h0", "h7")))


def test_refusals(up, verbena):
    fabric = up(TOPOLOGY)
    server = Cat(fabric, "h0", "-l", 5000)
    assert "Connection refused" in Cat(fabric, "h7", "h0", 5001).end(status=1)
    cat = verbena.program.with_name("verbena-cat")
    assert "Address already in use" in fabric(cat, "-l", 5000, host="h0", status=1)
    server.process.kill()
    eventually(lambda: fabric.ctl("tcb", "h0") == {"connections": []})
    assert "Connection refused" in Cat(fabric, "h7", "h0", 5000).end(status=1)
    for words in ([], ["h0"], ["h0", 0], ["h0", 65536], ["-l", 1, "h0", 1], ["-l", 1, "-B", 1],
                  ["-l", 1, "--ddp-wait", 1], ["-l", 1, "--ddp", "--ddp-buffer", "4MiB"]):
        fabric(cat, *words, status=2)


def test_the_device_file_refuses_bad_commands(up):
    program = """if True:
        import errno, os, struct
        def attempt(file, operation, *, size=48, bytes=0, listener=0, port=0, sl=0):
            command = struct.pack("IIQQIIIIHHI", operation, 0, 0, 0, bytes, 0, listener, 0, port,
                                  0, sl)
            try:
                os.write(file, command[:size])
            except OSError as error:
                print(errno.errorcode[error.errno])
        file = os.open("/dev/infiniband/offload0", os.O_RDWR)
        attempt(file, 1, size=47)
        attempt(file, 1, bytes=1 << 30)
        attempt(file, 2, listener=file)
        attempt(file, 3)
        attempt(file, 3, port=1, sl=16)
        attempt(file, 4)
        attempt(file, 1)
        attempt(file, 1)
        """
    assert up("star:hosts=2")("python3", "-c", program).split() == [
        *["EINVAL"] * 5, "ENOTCONN", "EFAULT", "EISCONN"]


def test_poll_tells_when_a_command_would_not_wait(up):
    program = """if True:
        import ctypes, os, select, struct
        from concurrent.futures import ThreadPoolExecutor
        LISTEN, ACCEPT, CONNECT, SEND, RECEIVE, SHUTDOWN = 1, 2, 3, 4, 5, 7
        answer = ctypes.create_string_buffer(64)
        def do(file, operation, data=b"", bytes=0, listener=0, peer_port=0, local_port=0):
            os.write(file, struct.pack("IIQQIIIIHHI", operation, 0, ctypes.addressof(answer), 0,
                                       bytes, 0, listener, 0x7F000001, peer_port, local_port, 0)
                     + data)
        def readable(file, seconds):
            return bool(select.select([file], [], [], seconds)[0])
        listener, server, client = (os.open("/dev/infiniband/offload0", os.O_RDWR) for _ in "abc")
        do(listener, LISTEN, local_port=7)
        assert not readable(listener, 0)
        connecting = ThreadPoolExecutor().submit(do, client, CONNECT, peer_port=7)
        print(readable(listener, 60))
        do(server, ACCEPT, listener=listener)
        connecting.result()
        assert not readable(listener, 0) and not readable(server, 0)
        do(client, SEND, b"hello")
        assert readable(server, 60)
        do(server, RECEIVE, bytes=5)
        assert not readable(server, 0)
        do(client, SHUTDOWN)
        assert readable(server, 60)
        """
    assert up("star:hosts=2")("python3", "-c", program).split() == ["True"]


def test_tshark_decodes_arp_and_tcp(watched):
    exchange(watched, 200_000, client=["--sl", 3])
    capture = capture_of(watched)
    assert tshark(capture, "_ws.malformed") == []
    arp = tshark(capture, "arp", "arp.opcode", "arp.hw.type", "arp.hw.size", "arp.src.proto_ipv4",
                 "arp.dst.proto_ipv4", "infiniband.lrh.dlid")
    [(ours, theirs)] = {tuple(row[3:5]) for row in arp if row[0] == "1"}
    assert {tuple(row[:5]) for row in arp} == {("1", "32", "20", ours, theirs),
                                               ("2", "32", "20", theirs, ours)}
    assert all((int(row[5]) >= 0xC000) == (row[0] == "1") for row in arp)
    checked = subprocess.run(
        ["tshark", "-r", capture, "-o", "tcp.check_checksum:TRUE", "-o", "ip.check_checksum:TRUE",
         "-Y", "tcp", "-T", "fields", "-e", "ip.checksum.status", "-e", "tcp.checksum.status",
         "-e", "infiniband.lrh.sl", "-e", "tcp.len"], check=True, capture_output=True, text=True)
    rows = [line.split("\t") for line in checked.stdout.splitlines()]
    assert {tuple(row[:3]) for row in rows} == {("1", "1", "3")}
    assert sum(int(row[3]) for row in rows) == 400_000


def test_nagle_changes_the_wire(up):
    fabric = up(TOPOLOGY, "--capture", "h7:1", "--out", "out")
    server, client = talking(fabric)
    for nagle in (0, 1):
        client.tcb(f"NAGLE={nagle}")
        # While time stands still no ACK comes, so all five writes meet unacknowledged data.
        fabric.ctl("pause")
        for _ in range(5):
            before = client.field("TX_MAX")
            client.write(b"x" * (10 + nagle))
            eventually(lambda: fabric.ctl("step", "1us") and client.field("TX_MAX") != before)
        fabric.ctl("resume")
        assert len(server.read(50 + 5 * nagle)) == 50 + 5 * nagle
        eventually(lambda: client.field("SND_UNA_RAW") == 0)
    finish(server, client)
    sizes = [int(size) for [size] in tshark(capture_of(fabric), "tcp.len > 0", "tcp.len")]
    assert sizes == [10] * 5 + [11, 44]


def test_dack_and_keepalive_change_the_wire(watched):
    server, client = talking(watched)
    for dack in (1, 0):
        client.tcb(f"DACK={dack}")
        server.write(b"x")
        assert client.read(1) == b"x"
        eventually(lambda: server.field("SND_UNA_RAW") == 0)
    # Keepalive is off, so these seconds are silent.
    now = watched.ctl("pause") and watched.ctl("step", "5s")["time_ns"] / 1e9
    client.tcb("keepalive=1")
    watched.ctl("step", "3500ms")
    watched.ctl("resume")
    finish(server, client)
    capture = capture_of(watched)
    delays = tshark(capture, "tcp.analysis.ack_rtt && tcp.len == 0 && tcp.flags == 0x10"
                    f" && tcp.dstport == {server.port} && (tcp.ack == 2 || tcp.ack == 3)",
                    "tcp.analysis.ack_rtt")
    delayed, prompt = (float(delay) for [delay] in delays[:2])
    assert delayed >= 200e-6 and prompt < 10e-6
    probes = [float(at) for [at] in tshark(capture, "tcp.analysis.keep_alive", "frame.time_epoch")]
    assert len(probes) >= 3 and min(probes) >= now


def test_ctl_tcb(up, verbena):
    fabric = up(TOPOLOGY)
    assert verbena("ctl", "tcb", "h3").stdout == "No connections.\n"
    server, client = talking(fabric, client=["-p", 4242])
    [listed] = fabric.ctl("tcb", "h7")["connections"]
    assert listed["state"] == "ESTABLISHED" and listed["peer"].endswith(f":{server.port}")
    fields = client.tcb()["fields"]
    assert (fields["SP"], fields["DP"], fields["T_STATE"]) == (4242, int(server.port), 4)
    assert fields["TX_MAX"] == server.field("RCV_NXT") and "RX_DDP_BUF0_TAG" not in fields
    assert set(client.tcb("snd_*_raw")["fields"]) == {"SND_UNA_RAW", "SND_NXT_RAW", "SND_MAX_RAW"}
    # The second crosses a word.
    assert client.tcb("TOS = 0x2e", "SND_SSTHRESH=100000000") == {"changed": 2}
    assert client.tcb()["fields"] == {**fields, "TOS": 46, "SND_SSTHRESH": 100_000_000}
    assert verbena("ctl", "tcb", "h7", client.tid, "tos").stdout.split() == ["TOS", "46"]
    for words, complaint in [
            (["leaf0"], "is a switch"),
            (["h7", 999], "no connection"),
            (["h7", "x"], "no connection"),
            (["h7", client.tid, "NAGEL"], 'did you mean "NAGLE"'),
            (["h7", client.tid, "TOS=1", "NAGLE=2"], "from 0 to 1"),
            (["h7", client.tid, "TOS=1", "NAGLE"], "expected NAME=VALUE"),
            (["h7", client.tid, "SND_*=1"], "only one"),
            (["h7", client.tid, "DDP_OFF=1"], "ddp overlay")]:
        assert complaint in verbena("ctl", "tcb", *words, status=2).stderr
    assert client.field("TOS") == 46
    finish(server, client)


def test_under_opensm(up):
    exchange(up(TOPOLOGY, "--sm", "opensm"), 100_000)


def test_hosts_join_again_for_a_new_manager(up):
    fabric = up(TOPOLOGY, "--sm", "none")
    for _ in range(2):
        manager, _ = fabric.start_opensm(host="h3")
        exchange(fabric, 10_000)
        # The new one knows nothing of the group's members until they reregister.
        eventually(lambda: fabric("saquery", "--smkey", 1, "MCMR", host="h3")
                   .count("ff12:401b:ffff::ffff:ffff") == 2)
        manager.kill()
        manager.wait()


def test_a_recording_replays(up, verbena):
    fabric = up(TOPOLOGY, "--capture", "h7:1", "--out", "out", "--record", "run.rec")
    exchange(fabric, 100_000, client=["--ddp"])
    server, client = talking(fabric)
    client.tcb("TOS=5")
    finish(server, client)
    live = capture_of(fabric).read_bytes()
    verbena("replay", "run.rec", "--capture", "h7:1", "--out", "again")
    assert (verbena.folder / "again" / "h7-1.pcap").read_bytes() == live


def test_gdb_shows_a_tcb_as_ctl_does(up):
    fabric = up(TOPOLOGY, "--set", "firmware.cpu=riscv", "--set", "firmware.nodes=h0")
    server, client = talking(fabric)
    shown = fabric.verbena("ctl", "tcb", "h0", server.tid, "T_STATE", "T_MAXSEG").stdout
    gdb = Client(fabric.ctl("gdb", "h0")["address"])
    assert gdb("?").startswith("T") and "ESTABLISHED" in gdb.monitor("tcb").upper()
    assert gdb.monitor(f"tcb {server.tid} T_STATE T_MAXSEG") == shown
    assert gdb("D") == "OK"
    finish(server, client)
