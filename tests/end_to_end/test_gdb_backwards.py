"""Reverse execution, and GDB on several chips and on a fabric that is already running."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from conftest import outcome_of
from support.firmware import build_images, line_of, switch_named
from support.gdb import Client, Target

STAR = "star:hosts=4"
LFT_HANDLER = "verbena::firmware::SwitchFirmware::linear_table"
LINEAR_TABLE = 0x40110000
RISCV = ["--set", "firmware.cpu=riscv"]


@pytest.fixture(scope="module")
def image(tmp_path_factory, prefix):
    return build_images(tmp_path_factory.mktemp("firmware"), prefix, "showcase") / "showcase.elf"


@pytest.fixture
def debug(verbena):
    targets = []

    def start(*args):
        targets.append(Target(verbena, *args))
        return targets[-1]

    yield start
    for target in targets:
        target.process.kill()
        target.process.wait()


def test_a_wrong_route_is_traced_back_to_its_line(verbena, debug, image):
    routes = verbena("up", switch_named(verbena, "misroute", hosts=4), "--sm", "opensm", "--set",
                     f"firmware.switch={image}", "--record", "run.vrec", "--",
                     verbena.program, "exec", "ibroute", "-D", "-n", "0,1").stdout
    assert re.search(r"^0x0001 004", routes, re.M)

    target = debug("replay", "run.vrec", "--gdb", "misroute")
    said = target.gdb("monitor stop-at-end", "continue", "monitor lft 1",
                      f"watch *(unsigned*){LINEAR_TABLE}", "reverse-continue", "backtrace",
                      "monitor lft 1", "delete", "continue", "continue")
    wrong, right = re.findall(r"LID 1 +port (\d+)", said)
    assert (wrong, right) == ("4", "1"), said
    assert re.search(rf"#\d .*misroute .*showcase.cpp:{line_of('showcase.cpp', 'wrong ports')}\n",
                     said), said
    assert "at the same times" in target.end()


def test_each_step_back_undoes_a_step(debug):
    client = Client(debug("run", STAR, *RISCV, "--gdb", "sw0").address)
    assert "replaylog:begin" in client("bs")
    assert client(f"Z2,{LINEAR_TABLE:x},4") == "OK" and client("c").startswith("T05watch")
    assert client(f"z2,{LINEAR_TABLE:x},4") == "OK"

    def state():
        return client("g"), client(f"m{LINEAR_TABLE:x},8"), client.monitor("time")

    states = []
    for _ in range(40):
        states.append(state())
        assert client("s") == "T05"
    while states:
        assert client("bs") == "T05"
        assert state() == states.pop()


def test_going_back_and_forth_changes_no_output(verbena, debug):
    run = ["run", STAR, *RISCV, "--trace", "sw0", "--capture", "sw0:1", "--console", "sw0",
           "--set", "run.warmup=0", "--set", "run.duration=20us"]
    printed = verbena(*run, "--out", "plain").stdout
    target = debug(*run, "--out", "debugged", "--gdb", "sw0")
    said = target.gdb(f"break {LFT_HANDLER}", "monitor stop-at-end", "continue", "delete",
                      "continue", f"break {LFT_HANDLER}", "reverse-continue", "delete", "next",
                      "reverse-step", "reverse-finish", "reverse-finish", "frame",
                      "reverse-continue", "print $pc == _start", "continue", "continue")
    assert said.count("Breakpoint 2, ") == 1 and re.search(r"#0 .*handle_smp", said), said
    assert "No more reverse-execution history" in said and re.search(r"\$1 = (true|1)", said), said
    assert "exited normally" in said
    assert target.end().count("\n") == printed.count("\n")

    plain, debugged = verbena.folder / "plain", verbena.folder / "debugged"
    assert sorted(file.name for file in debugged.iterdir()) == sorted(
        file.name for file in plain.iterdir())
    for file in [*plain.glob("*.pcap*"), *plain.glob("sw0.*")]:
        assert (debugged / file.name).read_bytes() == file.read_bytes(), file.name
    first, second = (outcome_of(json.loads((folder / "results.json").read_text()))
                     for folder in (plain, debugged))
    assert first == second


def test_what_gdb_wrote_is_part_of_the_history(debug):
    client = Client(debug("run", STAR, *RISCV, "--gdb", "sw0").address)
    entry = f"{LINEAR_TABLE + 0x100:x},4"
    for packet in ["s"] * 3 + [f"M{entry}:01020304"] + ["s"] * 3 + ["bs"]:
        assert client(packet) in ("T05", "OK")
    assert client(f"m{entry}") == "01020304" and "LID 257   port 2" in client.monitor("lft")
    assert "replaylog:begin" in client("bc")
    assert client(f"m{entry}") == "ffffffff"


def test_no_checkpoint_outlives_the_simulator(debug):
    target = debug("run", STAR, *RISCV, "--gdb", "sw0")
    client = Client(target.address)
    assert [client(packet) for packet in ("s", "s", "bs")] == ["T05"] * 3
    target.process.kill()
    target.end(status=-9)  # its pipes end only when every process that has them does


def test_a_live_fabric_says_why_it_cannot_go_back(debug):
    said = debug("up", STAR, *RISCV, "--gdb", "sw0").gdb("stepi", "reverse-stepi", "kill")
    assert "This run cannot go backwards: " in said and "replay" in said, said


def test_two_chips_at_once(debug):
    first = debug("run", "fat-tree:radix=4", *RISCV, "--gdb", "leaf0", "--gdb", "leaf3")
    second = first.invitation()[-1].removeprefix("target remote ")
    clients = [Client(first.address), Client(second)]
    for client in clients:
        assert client(f"Z2,{LINEAR_TABLE:x},4") == "OK"
        client.send("c")
    times = []
    for client in clients:  # the manager writes the nearer table first
        assert client.reply().startswith("T05watch")
        times.append(int(re.search(r"\((\d+) ns", client.monitor("time"))[1]))
        assert client("D") == "OK"
    assert 0 < times[0] < times[1]
    first.end()


def test_gdb_joins_a_running_fabric_and_finds_the_installed_sources(verbena, up, prefix):
    verbena.program = prefix / "bin/verbena"
    fabric = up(STAR, *RISCV)
    command = shlex.split(verbena("ctl", "gdb", "sw0").stderr.splitlines()[-1])
    assert Path(fabric.ctl("gdb", "sw0")["address"]).is_socket()
    said = subprocess.run([*command, "-nx", "-batch", "-ex", f"list {LFT_HANDLER}", "-ex",
                           "info source", "-ex", f"set var *(unsigned*){LINEAR_TABLE + 0x100} = 3",
                           "-ex", "detach"], capture_output=True, text=True, timeout=120).stdout
    assert "kBlockEntries" in said and f"Located in {prefix}/" in said, said
    assert "3" in fabric("smpdump", "-D", "0,1", "0x19", "4").split()[0]
    assert "sw9" in verbena("ctl", "gdb", "sw9", status=2).stderr
