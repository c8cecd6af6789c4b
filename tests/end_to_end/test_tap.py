"""The offload NIC against Linux's own TCP, through a TAP device."""

import random
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.live import eventually, tshark
from support.namespace import Namespace

LINUX, CARD, PORT = "10.0.0.1", "10.0.0.2", 5000
SCENARIO = f"""
[fabric]
topology = "star:hosts=2"

[offload.tap]
device = "tap0"
address = "{CARD}"
"""
LOSSY = ("--set", "offload.loss=0.02", "--set", "offload.reorder=0.02")


class Cable:
    """Linux at one end, and verbena-cat on h0 at the other."""

    def __init__(self, verbena, up, linux):
        self.verbena, self.up, self.linux = verbena, up, linux
        self.cat_program = verbena.program.with_name("verbena-cat")
        self.output = verbena.folder / "output"
        verbena.program = linux.wrap(verbena.program, verbena.folder / "verbena")
        verbena.write("tap.toml", SCENARIO)

    def plug(self, *options, mtu=1500):
        self.fabric = self.up("tap.toml", *options)
        self.linux(f"ip address add {LINUX}/24 dev tap0")
        self.linux(f"ip link set tap0 mtu {mtu} up")

    def cat(self, *words, data=b"", **files):
        (self.verbena.folder / "input").write_bytes(data)
        with open(self.verbena.folder / "input") as source, open(self.output, "w") as output:
            files = {"stdin": source, "stdout": output, "stderr": subprocess.PIPE, **files}
            return self.fabric.start(self.cat_program, *words, text=False, **files)

    def connect(self, *options, role="client", **files):
        """Returns verbena-cat, which has that role, and Linux's socket."""
        ours = self.linux.socket()
        if role == "server":
            cat = self.cat("-v", "-l", PORT, *options, **files)
            assert b"listening" in cat.stderr.readline()
            ours.connect((CARD, PORT))
            return cat, ours
        ours.bind((LINUX, 0))
        ours.listen()
        cat = self.cat(LINUX, ours.getsockname()[1], *options, **files)
        accepted = ours.accept()[0]
        accepted.settimeout(ours.gettimeout())
        self.linux.sockets.append(accepted)
        return cat, accepted

    def exchange(self, size, *options, role="client"):
        """Both ways at once."""
        there, back = noise(size, 1), noise(size, 2)
        cat, peer = self.connect(*options, role=role, data=there)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(send_and_close, peer, back)
            same = receive_all(peer) == there
            sending.result()
        assert same
        ends_well(cat)
        same = self.output.read_bytes() == back
        assert same
        self.output.unlink()
        (self.verbena.folder / "input").unlink()


@pytest.fixture
def cable(verbena, up):
    linux = Namespace()
    yield Cable(verbena, up, linux)
    linux.close()


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def send_and_close(peer, data):
    peer.sendall(data)
    peer.shutdown(socket.SHUT_WR)


def receive_all(peer):
    return b"".join(iter(lambda: peer.recv(1 << 20), b""))


def ends_well(cat):
    assert cat.wait(timeout=120) == 0, cat.stderr.read()


@pytest.mark.parametrize("role", ["client", "server"])
def test_100_mb_each_way(cable, role):
    cable.plug()
    cable.exchange(100_000_000, role=role)
    counters = cable.linux.tcp_counters()
    assert counters["InErrs"] == counters["EstabResets"] == 0


@pytest.mark.parametrize("role", ["client", "server"])
def test_100_mb_each_way_with_loss_and_reordering(cable, role):
    cable.plug(*LOSSY)
    cable.exchange(100_000_000, role=role)
    # Of some 69,000 segments each way. Linux has repaired by our SACK blocks.
    counters = cable.linux.tcp_counters()
    assert counters["RetransSegs"] > 1000 and counters["TCPOFOQueue"] > 1000
    assert counters["TCPSackRecovery"] > 500 and counters["InErrs"] == 0


def test_direct_placement_of_jumbo_frames_that_come_late_and_twice(cable):
    cable.plug(*LOSSY, "--set", "offload.duplicate=0.05", "--set", "offload.delay=1ms",
               "--set", "offload.tap.mtu=9000", "--capture", "tap", mtu=9000)
    cable.exchange(2_000_000, "--ddp")
    cable.fabric.close()
    for source in LINUX, CARD:
        assert tshark(cable.verbena.folder / "tap.pcap", f"ip.src == {source} && ip.len == 9000")


def test_either_end_may_close_its_half_first(cable):
    cable.plug()
    cat, peer = cable.connect(data=b"question")
    assert receive_all(peer) == b"question"
    send_and_close(peer, noise(1_000_000))
    ends_well(cat)
    assert cable.output.read_bytes() == noise(1_000_000)

    cat, peer = cable.connect(stdin=subprocess.PIPE)
    send_and_close(peer, b"question")
    eventually(lambda: "FIN-WAIT-2" in cable.linux("ss -tn"))
    cat.stdin.write(b"answer")
    cat.stdin.close()
    assert receive_all(peer) == b"answer"
    ends_well(cat)
    assert cable.output.read_bytes() == b"question"


def test_either_end_may_reset(cable):
    cable.plug()
    cat, peer = cable.connect("--reset", data=b"last words")
    with pytest.raises(ConnectionResetError):
        receive_all(peer)
    ends_well(cat)

    cat, peer = cable.connect("--no-input")
    peer.sendall(b"last words")
    eventually(lambda: cable.output.read_bytes() == b"last words")
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()
    assert cat.wait(timeout=120) == 1 and b"reset by peer" in cat.stderr.read()


def test_either_end_refuses_a_closed_port(cable):
    cable.plug()
    with pytest.raises(ConnectionRefusedError):
        cable.linux.socket().connect((CARD, PORT))
    cat = cable.cat(LINUX, PORT)
    assert cat.wait(timeout=120) == 1 and b"refused" in cat.stderr.read()


def test_either_reader_may_stall(cable):
    cable.plug("--capture", "tap")
    data = noise(20_000_000)
    cat, peer = cable.connect(data=data)
    # Linux counts the card's probes as segments outside its window, and answers some of them.
    eventually(lambda: cable.linux.tcp_counters()["TCPACKSkippedSeq"] > 0)
    same = receive_all(peer) == data
    peer.close()
    assert same
    ends_well(cat)

    cat, peer = cable.connect("--no-input", stdout=subprocess.PIPE)
    with ThreadPoolExecutor() as pool:
        pool.submit(send_and_close, peer, data)
        eventually(lambda: cable.linux.tcp_counters()["TCPWinProbe"] > 1)
        same = cat.stdout.read() == data
    assert same
    ends_well(cat)
    cable.fabric.close()
    closed = tshark(cable.verbena.folder / "tap.pcap", "tcp.analysis.zero_window", "ip.src")
    assert {source for source, in closed} == {LINUX, CARD}


def test_tshark_finds_good_checksums_and_a_recording_replays_every_frame(cable, verbena):
    cable.plug(*LOSSY, "--capture", "tap", "--out", "live", "--record", "run")
    cable.exchange(500_000, role="server")
    cable.fabric.close()
    capture = verbena.folder / "live" / "tap.pcap"
    checked = subprocess.run(
        ["tshark", "-r", capture, "-o", "ip.check_checksum:TRUE", "-o", "tcp.check_checksum:TRUE",
         "-Y", f"ip.src == {CARD}", "-T", "fields", "-e", "ip.checksum.status",
         "-e", "tcp.checksum.status"], check=True, capture_output=True, text=True).stdout.split()
    assert len(checked) > 600 and set(checked) == {"1"}
    assert tshark(capture, f"ip.src == {CARD} && tcp.flags.syn == 1 && tcp.options.sack_perm"
                  " && tcp.options.wscale && tcp.options.timestamp", "tcp.options.mss_val")[0] == ["1460"]

    verbena("replay", "run", "--exact", "--capture", "tap", "--out", "again")
    assert (verbena.folder / "again" / "tap.pcap").read_bytes() == capture.read_bytes()


def test_a_device_that_cannot_be_used_is_named(cable, verbena):
    assert "verbena up" in verbena("run", "tap.toml", status=2).stderr
    said = verbena("up", "tap.toml", "--set", "offload.tap.device=lo", status=2).stderr
    assert "TAP device lo: an interface of another kind" in said
    said = verbena("up", "star:hosts=2", "--capture", "tap", status=2).stderr
    assert "no [offload.tap]" in said
    cable.plug()
    said = verbena("up", "tap.toml", "--name", "second", status=2).stderr
    assert "tap.toml:6" in said and "another program has it open" in said
