"""`up`, `exec` and `ctl`, and programs that misbehave."""

import json
import mmap
import os
import random
import shutil
import signal
import socket
import stat
import struct
import subprocess
from pathlib import Path

import pytest
import zmq

from support.live import IDEAL, eventually

STAR = "star:hosts=4"
HELLO, ATTACH, OPEN, IOCTL, CLOSE, SYNC, CONTROL, WRITE, REPLY, REFUSAL, DATA = range(1, 12)
ENABLE_PKEY, REGISTER_AGENT = 0x1B03, 0xC01C1B01


class RawClient:
    """Speaks the protocol of docs/bridge.md."""

    def __init__(self, endpoint, greet=True, **options):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        for name, value in {"linger": 0, "rcvtimeo": 60_000, **options}.items():
            setattr(self.socket, name, value)
        self.socket.connect(endpoint)
        if greet:
            assert self.call(HELLO, b"verbena", value=1) == (REPLY, 1, b"")

    def send(self, kind, body=b"", value=0):
        self.socket.send(struct.pack("<4I", kind, 7, 1, value) + body)

    def receive(self):
        while (frame := self.socket.recv())[0] > DATA:
            pass
        kind, _, _, value = struct.unpack_from("<4I", frame)
        return kind, value, frame[16:]

    def call(self, *args, **options):
        self.send(*args, **options)
        return self.receive()

    def open_umad(self):
        agent = struct.pack("<I16xBBB3xBx", 0, 0, 0x81, 1, 0)
        for call in ((ATTACH, b"h1"), (OPEN, b"umad0"), (IOCTL, b"", ENABLE_PKEY),
                     (IOCTL, agent, REGISTER_AGENT)):
            assert self.call(*call)[:2] == (REPLY, 0)
        return self

    def ask_node_info(self, transaction):
        header = struct.pack("<5I8xH34x", 0, 0, 1000, 0, 0, 0xFFFF)
        smp = struct.pack(">4B4xQH6x8xHH220x", 1, 0x81, 1, 1, transaction, 0x11, 0xFFFF, 0xFFFF)
        self.send(WRITE, header + smp)


class RingClient(RawClient):
    """The same, with the rings of docs/bridge.md for its writes and for its data."""

    SLOTS_AT, SLOT_BYTES, RING_BYTES = 192, 384, 192 + 256 * 384

    def __init__(self, endpoint):
        super().__init__(endpoint, greet=False)
        self.bell = socket.socket(socket.AF_UNIX)
        self.bell.connect(str(Path(endpoint.removeprefix("ipc://")).with_name("rings")))
        name, [self.memfd], _, _ = socket.recv_fds(self.bell, 8, 1)
        self.rings = mmap.mmap(self.memfd, 0)
        self.written = self.calls = 0
        assert self.call(HELLO, b"verbena" + name, value=1) == (REPLY, 1, b"")
        self.calls = 0

    def send(self, kind, body=b"", value=0):
        if kind == WRITE:
            return self.put(struct.pack("<6I", self.calls, len(body), kind, 0, 1, value) + body)
        self.calls += 1
        super().send(kind, body, value)

    def put(self, slot, advance=1):
        at = self.SLOTS_AT + self.written % 256 * self.SLOT_BYTES
        self.rings[at:at + len(slot)] = slot
        self.written += advance
        self.rings[:4] = struct.pack("<I", self.written)
        self.bell.send(b"!")

    def first_data(self):
        eventually(lambda: self.rings[self.RING_BYTES] != 0)
        at = self.RING_BYTES + self.SLOTS_AT
        _, size, kind = struct.unpack_from("<3I", self.rings, at)
        return kind, self.rings[at + 24:at + 24 + size]


@pytest.fixture
def endpoint(own_runtime_folder):
    return f"ipc://{own_runtime_folder}/default/bridge"


def holdings(fabric):
    status = fabric.ctl("status")
    return [status[key] for key in ("programs", "open_files", "mad_agents", "unfinished_mads")]


def test_up_runs_a_command(verbena, own_runtime_folder):
    done = verbena("up", STAR, "--set", "flow.a.to=h0", "--out", "out", "--capture", "h2:1", "--",
                   "sh", "-c", "verbena exec --host h2 ibstat -p; verbena ctl step 1ms; exit 7",
                   status=7)
    assert done.stdout == "0x0000000000100005\n"
    results = json.loads((verbena.folder / "out" / "results.json").read_text())
    assert results["flows"]["a"]["goodput_gbps"] == pytest.approx(30.7, rel=0.01)
    assert (verbena.folder / "out" / "h2-1.pcap").stat().st_size > 100_000
    assert list(own_runtime_folder.iterdir()) == []
    assert "cannot run" in verbena("up", STAR, "--", "no-such-program", status=127).stderr


def test_sim_host(up, monkeypatch):
    fabric = up(STAR)
    monkeypatch.setenv("SIM_HOST", "h3")
    assert fabric("sh", "-c", "ibstat -p; SIM_HOST=h1 ibstat -p").split() == [
        "0x0000000000100007", "0x0000000000100003"]
    assert 'did you mean "h1"' in fabric("true", host="h1x", status=2)


def test_finding_a_fabric(verbena, up, own_runtime_folder):
    assert "no fabric is up" in verbena("exec", "--", "true", status=2).stderr
    first = up(STAR, name="first")
    assert "first" in verbena("ctl", "status").stdout
    assert "already up" in verbena("up", STAR, "--name", "first", status=2).stderr
    assert "a name has" in verbena("up", STAR, "--name", "../out", status=2).stderr
    second = up(STAR, name="second")
    assert "several" in verbena("ctl", "status", status=2).stderr
    verbena("ctl", "--name", "second", "stop")
    assert second.process.wait() == 0

    first.process.kill()
    first.process.wait()
    assert "not running" in verbena("ctl", "status", status=1).stderr
    assert up(STAR, name="first").ctl("status")["active_links"] == 4


def test_only_its_user_can_reach_it(verbena, up, own_runtime_folder):
    fabric = up(STAR)
    for folder in (own_runtime_folder, own_runtime_folder / "default"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    held = {os.readlink(link) for link in Path(f"/proc/{fabric.process.pid}/fd").iterdir()}
    tcp = {f"socket:[{line.split()[9]}]" for name in ("tcp", "tcp6")
           for path in Path("/proc/net").glob(name) for line in path.read_text().splitlines()[1:]}
    assert not held & tcp
    own_runtime_folder.chmod(0o755)
    assert "only you can enter" in verbena("up", STAR, "--name", "b", status=1).stderr


def test_it_needs_no_privileges(verbena, own_runtime_folder):
    home = own_runtime_folder.parent
    build = verbena.program.parent.parent
    for part in ("bin", "lib"):
        shutil.copytree(build / part, home / "my copy" / part)
    (home / "tools").mkdir()
    shutil.copy(shutil.which("opensm"), home / "tools")
    user = {}
    if os.geteuid() == 0:
        user = {"user": 65534, "group": 65534, "extra_groups": []}
        os.chown(home, 65534, 65534)
    done = subprocess.run(
        [home / "my copy/bin/verbena", "up", STAR, "--sm", "none", "--", "verbena", "exec", "sh",
         "-c", 'opensm -o && cat "$OSM_TMP_DIR/opensm.log" && ibstat'],
        env={**os.environ, "PATH": f"{home}/tools:/usr/bin:/bin"}, cwd=home, timeout=120,
        text=True, stdout=subprocess.PIPE, check=True, **user)
    assert "SUBNET UP" in done.stdout and "State: Active" in done.stdout


def test_a_second_manager_on_a_host_is_told_why_not(up):
    assert "--sm none" in up(STAR)("opensm", "-o")


def test_tcp_needs_the_ticket(verbena, up, own_runtime_folder):
    fabric = up(STAR, "--sm", "none", "--listen", "0")
    original = own_runtime_folder / "default" / "ticket"
    assert stat.S_IMODE(original.stat().st_mode) == 0o600
    text = original.read_text()
    ticket = dict(line.split() for line in text.splitlines())
    assert ticket["endpoint"].startswith("tcp://127.0.0.1:")

    fabric.name = "./" + verbena.write("ticket", text.replace("\n", "\r\n"))
    fabric.opensm()
    assert "State: Active" in fabric("ibstat", host="h2")
    server = fabric.start("ibping", "-S", host="h1")
    eventually(lambda: holdings(fabric) == [1, 1, 2, 0])
    server.kill()
    eventually(lambda: holdings(fabric) == [0, 0, 0, 0])

    public, secret = (key.decode() for key in zmq.curve_keypair())
    verbena.write("ticket", text.replace(ticket["client-public"], public)
                  .replace(ticket["client-secret"], secret))
    assert "does not accept these keys" in fabric("true", status=1)
    plain = RawClient(ticket["endpoint"], greet=False, sndtimeo=500, rcvtimeo=500)
    with pytest.raises(zmq.Again):
        plain.call(HELLO, b"verbena", value=1)


def test_pause_and_step(verbena, up):
    fabric = up("star:hosts=2", "--set", "flow.a.from=h0", "--set", "flow.a.to=h1", *IDEAL)
    eventually(lambda: fabric.ctl("status")["totals"]["delivered"] > 0)
    before = fabric.ctl("pause")
    assert fabric.ctl("status") == before
    after = fabric.ctl("step", "10ms")
    assert after["paused"] and after["time_ns"] - before["time_ns"] == 10_000_000
    assert after["totals"]["sent"] - before["totals"]["sent"] == pytest.approx(19_286, rel=0.001)
    waiting = fabric.start("smpquery", "nodeinfo", "-D", "0,1", host="h1")
    eventually(lambda: fabric.ctl("status")["programs"] == 1)
    assert waiting.poll() is None
    fabric.ctl("resume")
    assert waiting.wait() == 0
    assert "1ns to 1h" in verbena("ctl", "step", "soon", status=2).stderr


def test_regs(verbena, up):
    fabric = up(STAR, "--set", "fabric.link=8xEDR")
    status = fabric.ctl("regs", "sw0:2", "phy_*")["port[2].phy_status"]
    assert (status["state"], status["width"], status["speed"]) == (5, 8, 5)
    assert fabric.ctl("regs", "h1")["node.node_guid"]["value"] == 0x100002
    assert 'mean "phy_status"' in verbena("ctl", "regs", "h1", "phy_statu", status=2).stderr


def test_a_hundred_programs(up):
    fabric = up("star:hosts=101")
    idle = holdings(fabric)
    servers = [fabric.start("ibping", "-S", host=f"h{n}") for n in range(1, 101)]
    eventually(lambda: holdings(fabric)[:3] == [100, 100, idle[2] + 100 * 2])
    lids = [fabric.ctl("regs", f"h{n}", "address")["port[1].address"]["lid"] for n in (1, 50, 100)]

    servers[0].send_signal(signal.SIGSTOP)
    servers[49].kill()
    eventually(lambda: holdings(fabric)[0] == 99)
    for lid in lids[:2]:
        assert " 0 received" in fabric("ibping", "-f", "-c", "3", "-t", "20", lid)
    assert "100 received" in fabric("ibping", "-f", "-c", "100", lids[2])
    servers[0].send_signal(signal.SIGCONT)
    assert "100 received" in fabric("ibping", "-f", "-c", "100", lids[0])

    askers = [fabric.start("saquery", "-t", "60000", host=f"h{n}", stdout=subprocess.PIPE)
              for n in range(1, 101)]
    assert {asker.communicate()[0].count("NodeRecord dump") for asker in askers} == {102}
    for server in servers:
        server.kill()
    eventually(lambda: holdings(fabric) == idle)


def test_bad_messages_harm_no_other(up, endpoint):
    fabric = up(STAR)
    idle = holdings(fabric)
    good = RawClient(endpoint).open_umad()
    kind, _, text = RawClient(endpoint, greet=False).call(HELLO, b"verbena", value=2)
    assert kind == REFUSAL and b"version 2" in text
    assert RawClient(endpoint, greet=False).call(OPEN, b"umad0")[0] == REFUSAL
    assert RawClient(endpoint).call(OPEN, b"umad0")[0] == REFUSAL
    for frames in ([b""], [b"\xff" * 16], [b"a", b"b"], [struct.pack("<4I", WRITE, 0, 1, 0) + b"x"],
                   [struct.pack("<4I", CONTROL, 0, 0, 0) + b"status"]):
        client = RawClient(endpoint).open_umad()
        client.socket.send_multipart(frames)
        assert client.receive()[0] == REFUSAL

    draw = random.Random(1)
    for _ in range(100):
        client = RawClient(endpoint).open_umad()
        for _ in range(50):
            # Mostly MADs of known classes and attributes, which get as far as the agents.
            mad = bytearray(draw.randbytes(256))
            mad[:4] = 1, draw.choice([1, 3, 4, 0x81]), draw.choice([1, 2]), draw.choice([1, 0x12])
            mad[16:18] = 0, draw.choice([1, 0x11, 0x12, 0x15, 0x1D, 0x20, 0x35, 0x38])
            header = struct.pack("<5I", 0, 0, draw.choice([0, 5]), 0, 0) + struct.pack(
                ">IIH34x", 1, 0, draw.choice([1, 2, 5, 0xFFFF, draw.randrange(65536)]))
            client.send(WRITE, header + mad)
        client.send(draw.randrange(24), draw.randbytes(draw.randrange(100)), draw.getrandbits(32))
        client.socket.close(linger=1000)

    good.ask_node_info(5)
    kind, _, record = good.receive()
    assert (kind, record[64 + 3], record[64 + 15]) == (DATA, 0x81, 5)
    good.socket.close()
    eventually(lambda: holdings(fabric) == idle)


def test_mads_cross_in_rings_that_are_not_trusted(up, endpoint):
    fabric = up(STAR)
    idle = holdings(fabric)
    good = RingClient(endpoint).open_umad()
    with pytest.raises(PermissionError):
        os.ftruncate(good.memfd, 0)
    for size, kind, advance in ((361, WRITE, 1), (0, CONTROL, 1), (0, 99, 1), (0, WRITE, 257)):
        client = RingClient(endpoint).open_umad()
        client.put(struct.pack("<6I", 0, size, kind, 0, 1, 0), advance)
        answer, _, cause = client.receive()
        assert answer == REFUSAL and b"ring" in cause
    stranger = RawClient(endpoint, greet=False)
    assert stranger.call(HELLO, b"verbena" + bytes(8), value=1)[0] == REFUSAL
    # A slot that waits for a message which never comes holds up nobody else.
    stuck = RingClient(endpoint).open_umad()
    stuck.put(struct.pack("<6I", 1000, 0, WRITE, 0, 1, 0))

    good.ask_node_info(5)
    kind, record = good.first_data()
    assert (kind, record[64 + 3], record[64 + 15]) == (DATA, 0x81, 5)
    good.bell.close()
    stuck.bell.close()
    eventually(lambda: holdings(fabric) == idle)


def test_a_script_may_take_the_low_descriptors(up):
    said = up(STAR)("bash", "-c", "read -r a </etc/hostname; exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- "
                    "9>&-; read -r b </sys/class/infiniband/verbena0/ports/1/counters/symbol_error;"
                    "echo $a $b", host="h2")
    assert said == "h2 0\n"


def test_a_program_that_floods_and_never_reads(up, endpoint):
    fabric = up(STAR)
    idle = holdings(fabric)
    flood = RawClient(endpoint).open_umad()
    for transaction in range(70_000):
        flood.ask_node_info(transaction)
    assert "h1" in fabric("smpquery", "-t", "10000", "nodedesc", fabric.lid("h1"), host="h2")
    flood.socket.close()
    eventually(lambda: holdings(fabric) == idle)


def over_tcp(runtime_folder):
    """A client that lets ZeroMQ read hardly anything ahead of it."""
    text = (runtime_folder / "default" / "ticket").read_bytes()
    ticket = dict(line.split() for line in text.splitlines())
    return RawClient(ticket[b"endpoint"].decode(), rcvhwm=1, rcvbuf=65536,
                     curve_serverkey=ticket[b"server-public"],
                     curve_publickey=ticket[b"client-public"],
                     curve_secretkey=ticket[b"client-secret"]).open_umad()


def test_replies_over_tcp_keep_their_order_past_the_high_water_mark(up, own_runtime_folder):
    fabric = up(STAR, "--listen", "0")
    client = over_tcp(own_runtime_folder)
    # The reply to an unknown ioctl repeats its argument.
    calls = [b"%0300d" % number for number in range(75_000)]
    backlog, later = calls[:70_000], calls[70_000:]
    for argument in backlog:
        client.send(IOCTL, argument)
    client.ask_node_info(5)
    client.socket.send(struct.pack("<4I", OPEN, 8, 2, 0) + b"events")
    eventually(lambda: holdings(fabric)[1::2] == [2, 0])
    received = []
    for argument in later:
        client.send(IOCTL, argument)
        received.append(client.receive())
    received += [client.receive() for _ in range(len(backlog) + 2)]
    assert [body for kind, _, body in received if kind == REPLY and body] == calls
    assert [body[64 + 15] for kind, _, body in received if kind == DATA] == [5]


def test_a_tcp_client_that_reads_no_reply_is_refused(up, own_runtime_folder):
    fabric = up(STAR, "--listen", "0")
    client = over_tcp(own_runtime_folder)
    # The first calls fill the socket, and the next ones ZeroMQ's queue.
    for size, count in ((1 << 20, 16), (0, 1100), (1 << 20, 140)):
        for _ in range(count):
            client.send(IOCTL, bytes(size))
    eventually(lambda: holdings(fabric)[0] == 0)
    while (answer := client.receive())[0] == REPLY:
        pass
    assert answer == (REFUSAL, 1, b"it does not read its replies")


def test_programs_get_an_error_when_the_simulator_dies(up):
    fabric = up(STAR, "--sm", "none")
    fabric.ctl("errors", "h3:1", "--mads", "1")
    said = {"stderr": subprocess.PIPE}
    programs = [fabric.start("ibping", "-S", host="h1", **said),
                fabric.start("smpquery", "-t", "999999", "-D", "nodeinfo", "0,1,4", **said),
                fabric.start("opensm", "-o", "--timeout", "999999", host="h2", **said)]
    eventually(lambda: holdings(fabric)[::3] == [3, 2])
    fabric.process.kill()
    for program in programs:
        assert "the simulator has gone" in program.communicate(timeout=60)[1]
    assert programs[1].returncode != 0
