"""verbena-sm manages a fabric that ibsim simulates, and Debian's tools judge the result."""

import contextlib
import ctypes
import os
import queue
import re
import shutil
import signal
import struct
import subprocess
import sys
import threading
import time
import uuid

import pytest

PATIENCE = 20  # seconds
TREE = "fat-tree:radix=4,levels=2"


def tool(name):
    path = shutil.which(str(name), path=os.environ["PATH"] + ":/usr/sbin")
    assert path, f"{name} is not installed"
    return path


class Daemon:
    """A running program, and the lines that it prints."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.STDOUT, text=True, **options)
        self.lines = queue.Queue()
        threading.Thread(target=self.read, daemon=True).start()

    def read(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def expect(self, text):
        seen = []
        with contextlib.suppress(queue.Empty):
            while line := self.lines.get(timeout=PATIENCE):
                if text in line:
                    return line
                seen.append(line)
        pytest.fail(f"no {text!r} in:\n" + "".join(seen))

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


class Ibsim:
    """One simulator, on a socket of its own. A program without a host runs on the first switch."""

    def __init__(self, verbena):
        self.folder = verbena.folder
        self.manager = verbena.program.with_name("verbena-sm")
        self.daemons = []
        self.environment = dict(os.environ, IBSIM_SOCKNAME=f"verbena-{uuid.uuid4().hex}",
                                OSM_TMP_DIR=str(self.folder), OSM_CACHE_DIR=str(self.folder),
                                ASAN_OPTIONS="verify_asan_link_order=0:detect_leaks=0")

    def load(self, net):
        text = (self.folder / net).read_text()
        self.hosts = re.findall(r'^Ca\s+\d+ "(.*?)"', text, re.M)
        self.simulator = Daemon([tool("stdbuf"), "-oL", tool("ibsim"), "-s", net],
                                cwd=self.folder, env=self.environment)
        self.daemons.append(self.simulator)
        self.simulator.expect("simulator ready")

    def console(self, command):
        print(command, file=self.simulator.process.stdin, flush=True)

    def attach(self, program, args, host):
        environment = self.environment | ({"SIM_HOST": host} if host else {})
        return ([tool("ibsim-run"), tool(program), *map(str, args)],
                {"cwd": self.folder, "env": environment})

    def start(self, program, *args, host=None):
        command, options = self.attach(program, args, host)
        self.daemons.append(Daemon(command, **options))
        return self.daemons[-1]

    def manage(self, host=None):
        manager = self.start(self.manager, host=host)
        manager.expect("SUBNET UP")
        return manager

    def __call__(self, program, *args, host=None, status=0):
        command, options = self.attach(program, args, host)
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done.stdout

    def lids(self):
        """Of the hosts."""
        return sorted(map(int, re.findall(r"^CA\s+(\d+)", self("ibnetdiscover", "-p"), re.M)))

    def link_states(self):
        return re.findall(r"(\w+)/\s*LinkUp", self("iblinkinfo"))


@pytest.fixture
def ibsim(verbena):
    simulator = Ibsim(verbena)
    try:
        verbena("topo", TREE, "--write", "tree.net")
        simulator.load("tree.net")
        yield simulator
    finally:
        for daemon in reversed(simulator.daemons):
            daemon.stop(signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("on_switch", [True, False])
def test_one_sweep_brings_the_fabric_up(ibsim, verbena, on_switch):
    assert set(ibsim.link_states()) == {"Initialize"}
    config = verbena.write("opensm.conf", "qos TRUE\nqos_sl2vl " + ",".join("1" * 16) + "\n")
    line = ibsim(ibsim.manager, "--once", "--config", config, "--routing", "up-down",
                 host=None if on_switch else ibsim.hosts[3])
    assert line.startswith("SUBNET UP: switches=6 end_nodes=8 active_links=16 routing=up-down")
    assert ibsim.link_states() == ["Active"] * 32
    first, *others = ibsim.lids()
    for lid in others:
        assert "To ca" in ibsim("ibtracert", first, lid)
    assert "| 1" * 16 in ibsim("smpquery", "sl2vl", first)


def test_records_equal_those_of_opensm(ibsim):
    def records():
        one, *_, other = ibsim.lids()
        queries = [["--src-to-dst", f"{one}:{other}"], ["--src-to-dst", f"{one}:{one}"],
                   ["PR", "--slid", one, "--dlid", other, "--mtu", 0x43, "--rate", 0x43],
                   ["NR", one], ["NR", other], ["LR", one]]
        return [ibsim("saquery", *query, host=ibsim.hosts[5]) for query in queries]

    manager = ibsim.manage(ibsim.hosts[0])
    ours = records()
    assert all("Record dump" in text for text in ours)
    assert manager.stop() == 0
    ibsim.start("opensm", "-f", "opensm.log", host=ibsim.hosts[0])
    wait_until(lambda: "Record dump" in ibsim("saquery", "-t", 200, "NR", 1, status=None))
    assert "".join(ours).split() == "".join(records()).split()


def test_the_tools_that_ask_the_manager_get_answers(ibsim):
    ibsim.manage()
    host = ibsim.hosts[2]
    assert "priority 15 state 3 SMINFO_MASTER" in ibsim("sminfo", host=host)
    assert "SMINFO_MASTER" in ibsim("sminfo", "-D", "0,1", host=ibsim.hosts[0])
    assert ibsim("saquery", "-s", host=host).count("PortInfoRecord dump") == 1
    assert "Class version............2" in ibsim("saquery", "-c", host=host)
    guids = re.findall(r"^CA\s+\d+\s+\d+ (0x\w+)", ibsim("ibnetdiscover", "-p"), re.M)
    assert "To ca" in ibsim("ibtracert", "-G", guids[0], guids[-1], host=host)
    assert "14 nodes checked" in ibsim("ibqueryerrors", host=host, status=None)


def test_a_join_shows_in_the_switches(ibsim):
    ibsim.manage()
    manager = re.search(r"sm lid (\d+)", ibsim("sminfo"))[1]
    for host in ibsim.hosts[0], ibsim.hosts[-1]:
        guid = ibsim("ibstat", "-p", host=host).strip()
        assert ibsim(sys.executable, __file__, manager, guid, host=host) == "0xc000\n"
    leaf = re.search(r"^SW\s+(\d+).* - CA", ibsim("ibnetdiscover", "-p"), re.M)[1]
    assert re.search(r"0xc000 .*x.*x", ibsim("ibroute", "-M", leaf))
    assert "ff12:401b:ffff::ffff:ffff" in ibsim("saquery", "-g")
    assert ibsim("saquery", "-m", "--smkey", 1).count("fe80::") == 2


def test_a_cut_link_is_routed_round_and_comes_back(ibsim):
    manager = ibsim.manage(ibsim.hosts[0])
    first, *_, last = ibsim.lids()
    route = ibsim("ibtracert", first, last)
    leaf, port = re.search(r'-> switch port .*"(.*)"\n\[(\d+)\]', route).groups()
    ibsim.console(f'Unlink "{leaf}"[{port}]')
    manager.expect("active_links=15")
    detour = ibsim("ibtracert", first, last)
    assert "To ca" in detour and detour != route
    ibsim.console(f'ReLink "{leaf}"[{port}]')
    manager.expect("active_links=16")
    assert ibsim("ibtracert", first, last) == route


def test_a_second_manager_stands_by_and_takes_over(ibsim):
    master = ibsim.manage(ibsim.hosts[0])
    assert ibsim(ibsim.manager, "--once", host=ibsim.hosts[1], status=1).startswith("STANDBY")
    standby = ibsim.start(ibsim.manager, host=ibsim.hosts[7])
    standby.expect("STANDBY")
    assert master.stop(signal.SIGINT) == 0
    standby.expect("SUBNET UP")
    guid = int(ibsim("ibstat", "-p", host=ibsim.hosts[7]), 16)
    assert f"sm guid {guid:#x}," in ibsim("sminfo")


def test_exit_statuses(ibsim):
    assert ibsim(ibsim.manager, "--version").startswith("verbena-sm ")
    ibsim(ibsim.manager, "--routing", "sideways", status=2)
    ibsim(ibsim.manager, "--config", "missing.conf", status=2)
    ibsim(ibsim.manager, "--ca", "no-such-adapter", status=1)
    ibsim.console(f'Unlink "{ibsim.hosts[0]}"')
    wait_until(lambda: len(ibsim.link_states()) == 30)
    assert "INCOMPLETE" in ibsim(ibsim.manager, "--once", host=ibsim.hosts[0], status=1)


def test_the_manager_exits_when_its_device_fails(ibsim):
    ibsim.manage(ibsim.hosts[0])
    standby = ibsim.start(ibsim.manager, host=ibsim.hosts[1])  # it sends every second
    standby.expect("STANDBY")
    ibsim.simulator.stop(signal.SIGKILL)
    assert standby.process.wait(PATIENCE) == 1
    standby.expect("cannot send a MAD")


def join_broadcast_group(manager_lid, guid):
    """No diagnostic tool joins a group, so this file does when it is run as a program."""
    umad = ctypes.CDLL("libibumad.so.3")
    port = umad.umad_open_port(None, 0)
    agent = umad.umad_register(port, 3, 2, 0, None)
    header = struct.pack(">4B4xQH6x12x12xQ", 1, 3, 2, 2, 1, 0x38, 0x10003)
    record = struct.pack(">4Q16xB", 0xFF12401BFFFF0000, 0xFFFFFFFF, 0xFE80 << 48, guid, 1)
    offset = umad.umad_size()
    buffer = ctypes.create_string_buffer(bytes(offset) + header + record, offset + 256)
    umad.umad_set_addr(buffer, manager_lid, 1, 0, ctypes.c_uint32(0x80010000))
    assert umad.umad_send(port, agent, buffer, 256, 5000, 0) == 0
    assert umad.umad_recv(port, buffer, ctypes.byref(ctypes.c_int(256)), 5000) == agent
    print(hex(struct.unpack_from(">H", buffer, offset + len(header) + 36)[0]))


if __name__ == "__main__":
    join_broadcast_group(int(sys.argv[1]), int(sys.argv[2], 16))
