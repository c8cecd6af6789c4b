"""The offload NIC against Linux's own TCP, through a TAP device."""

import os
import random
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from tempfile import TemporaryFile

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

    def __init__(self, verbena, up, linux, files):
        self.verbena, self.up, self.linux, self.files = verbena, up, linux, files
        self.cat_program = verbena.program.with_name("verbena-cat")
        verbena.program = linux.wrap(verbena.program, verbena.folder / "verbena")
        verbena.write("tap.toml", SCENARIO)

    def plug(self, *options, mtu=1500):
        self.fabric = self.up("tap.toml", *options)
        self.linux(f"ip address add {LINUX}/24 dev tap0")
        self.linux(f"ip link set tap0 mtu {mtu} up")

    def cat(self, *words, data=b"", **files):
        """Its written() is all that it has received so far."""
        source, output = (self.files.enter_context(TemporaryFile()) for _ in range(2))
        source.write(data)
        source.seek(0)
        files = {"stdin": source, "stdout": output, "stderr": subprocess.PIPE, **files}
        cat = self.fabric.start(self.cat_program, *words, text=False, **files)
        cat.written = lambda: os.pread(output.fileno(), os.fstat(output.fileno()).st_size, 0)
        return cat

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
        there, back = noise(size, f"from {role}"), noise(size, f"to {role}")
        cat, peer = self.connect(*options, role=role, data=there)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(send_and_close, peer, back)
            same = receive_all(peer) == there
            sending.result()
        assert same
        ends_well(cat)
        same = cat.written() == back
        assert same


@pytest.fixture
def cable(verbena, up):
    with closing(Namespace()) as linux, ExitStack() as files:
        yield Cable(verbena, up, linux, files)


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


def test_100_mb_each_way_in_both_roles_with_loss_and_reordering(cable):
    cable.plug(*LOSSY)
    # Side by side, since much of the time goes on timeouts.
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda role: cable.exchange(100_000_000, role=role), ["client", "server"]))
    # Of some 138,000 segments each way. Linux has repaired by our SACK blocks.
    counters = cable.linux.tcp_counters()
    assert counters["RetransSegs"] > 2000 and counters["TCPOFOQueue"] > 2000
    assert counters["TCPSackRecovery"] > 100 and counters["InErrs"] == 0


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
    assert cat.written() == noise(1_000_000)

    cat, peer = cable.connect(stdin=subprocess.PIPE)
    send_and_close(peer, b"question")
    eventually(lambda: "FIN-WAIT-2" in cable.linux("ss -tn"))
    cat.stdin.write(b"answer")
    cat.stdin.close()
    assert receive_all(peer) == b"answer"
    ends_well(cat)
    assert cat.written() == b"question"


def test_either_end_may_reset(cable):
    cable.plug()
    cat, peer = cable.connect("--reset", data=b"last words")
    with pytest.raises(ConnectionResetError):
        receive_all(peer)
    ends_well(cat)

    cat, peer = cable.connect("--no-input")
    peer.sendall(b"last words")
    eventually(lambda: cat.written() == b"last words")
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
    data = noise(4_000_000)
    cat, peer = cable.connect(data=data)
    # Linux answers two probes a second, and counts those that it passes over.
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


def test_a_power_cycle_ends_a_connection_and_the_card_comes_back(cable):
    cable.plug()
    cat, peer = cable.connect("--no-input")
    cable.fabric.ctl("reset", "h0")
    assert cat.wait(timeout=120) == 1
    peer.sendall(b"anyone there?")
    with pytest.raises(ConnectionResetError):
        receive_all(peer)
    cable.exchange(100_000, role="server")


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
    offers = "tcp.options.sack_perm && tcp.options.wscale && tcp.options.timestamp"
    assert tshark(capture, f"ip.src == {CARD} && {offers}", "tcp.options.mss_val")[0] == ["1460"]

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
    said = verbena("up", "tap.toml", "--set", "offload.tap.device=tap1", "--",
                   "sh", "-c", "ip link delete tap1 && exec sleep 60", status=2).stderr
    assert "the TAP device tap1 has gone" in said
