import json
import os
import random
import re
import signal
import socket
import stat
import subprocess
import time

import pytest

from support.gdb import Client, Target, frame
from support.live import eventually

STAR = "star:hosts=4"
LFT_HANDLER = "verbena::firmware::SwitchFirmware::linear_table"
LINEAR_TABLE = 0x40110000
LIMITS = 0x40100000


def on_riscv(node):
    return ["--set", "firmware.cpu=riscv", "--set", f"firmware.nodes={node}"]


@pytest.fixture
def debug(verbena):
    """Starts simulators under --gdb, and ends them after the test."""
    targets = []

    def start(command, *options, source=STAR, node="sw0"):
        targets.append(Target(verbena, command, source, *on_riscv(node), "--gdb", node, *options))
        return targets[-1]

    yield start
    for target in targets:
        target.process.kill()
        target.process.wait()


def results_without_cost(verbena):
    results = json.loads((verbena.folder / "out" / "results.json").read_text())
    del results["cost"], results["scenario"]
    return results


def ctl(verbena, *words):
    return verbena("ctl", *words).stdout


def halted_while_idle(target):
    """Connects to a live fabric, lets it come up, and interrupts it."""
    client = Client(target.address)
    client.send("c")
    assert " is up" in target.process.stdout.readline()
    client.socket.sendall(b"\x03")
    assert client.reply() == "T02"
    return client


def nanoseconds(client):
    return int(re.search(r"\((\d+) ns\)", client.monitor("time"))[1])


def test_a_debugging_session_changes_no_result(verbena, debug):
    verbena("run", STAR, *on_riscv("sw0"), "--out", "out")
    undisturbed = results_without_cost(verbena)
    (verbena.folder / "out" / "results.json").unlink()

    target = debug("run", "--out", "out")
    said = target.gdb(
        "print $pc == _start", f"break {LFT_HANDLER}", "continue", "backtrace", "next", "next",
        "print block", "stepi", "info registers mcause", "monitor regs", "x/64wx 0x40200000",
        "delete", f"watch *(unsigned*){LINEAR_TABLE}", "continue", "monitor lft", "delete",
        "continue")
    assert "$1 = true" in said or "$1 = 1" in said, said
    assert re.search(r"#0 .*linear_table.*switch_firmware.cpp:\d+", said), said
    assert re.search(r"#[1-9] .*handle_smp", said) and re.search(r"#[2-9] .*::interrupt", said)
    assert "$2 = 0" in said and "mcause" in said, said
    assert f"Old value = {0xFFFFFFFF}" in said, said
    # The watched word holds the ports of LIDs 0 to 3.
    ports = int(re.search(r"New value = (\d+)", said)[1]).to_bytes(4, "little")
    assert re.findall(r"LID [1-3] +port (\d+)", said) == [str(port) for port in ports[1:]]
    assert "exited normally" in said
    target.end()
    assert results_without_cost(verbena) == undisturbed


def test_watchpoints_of_each_kind(debug):
    target = debug("run", "--gdb-listen", 0)
    assert target.address.startswith("127.0.0.1:")
    said = target.gdb(
        f"rwatch *(unsigned*){LIMITS}", "continue", "backtrace", "delete",
        f"awatch *(unsigned*){LIMITS}", "continue", "delete", "up 2",
        "set var this->life_time_ = 7", "watch -location this->life_time_", "continue", "detach")
    assert re.search(r"read watchpoint 1.*Value = 0.*switch_info", said, re.DOTALL), said
    assert said.count("access (read/write) watchpoint 2") == 2, said
    assert "Old value = 7" in said, said
    target.end()


def test_opensm_outwaits_a_breakpoint(verbena, debug):
    # OpenSM gives up on a MAD after 4 tries of 200 ms.
    target = debug("up", "--sm", "opensm", "--out", "out", "--", "true",
                   source="fat-tree:radix=4", node="leaf1")
    said = target.gdb(f"break {LFT_HANDLER}", "continue", "monitor time", "shell sleep 2",
                      "monitor time", "delete", "continue")
    before, after = re.findall(r"\((\d+) ns\)", said)
    assert before == after and "Breakpoint 1, " in said and "exited normally" in said, said
    target.end()
    log = (verbena.folder / "out" / "opensm.log").read_text()
    assert "SUBNET UP" in log and "ERR" not in log, log


def test_time_spent_halted_is_not_made_up(verbena, debug):
    client = halted_while_idle(debug("up"))
    before = nanoseconds(client)
    time.sleep(1)
    resumed = time.monotonic_ns()
    client.send("c")
    now = json.loads(ctl(verbena, "--json", "status"))["time_ns"]
    assert now - before < time.monotonic_ns() - resumed + 0.9e9


def test_programs_and_ctl_wait_for_a_halted_fabric(verbena, debug):
    target = debug("up")
    client = halted_while_idle(target)
    assert client(f"Z3,{LIMITS:x},4") == "OK"
    client.send("c")
    query = subprocess.Popen([verbena.program, "exec", "--", "smpquery", "-D", "switchinfo", "0,1"],
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert client.reply() == f"T05rwatch:{LIMITS:x};"
    status = subprocess.Popen([verbena.program, "ctl", "status"], stdout=subprocess.PIPE, text=True)
    time.sleep(1.5)  # smpquery waits for a second on the wall
    assert query.poll() is None and status.poll() is None
    assert client("D") == "OK"
    said = query.communicate(timeout=60)[0]
    assert query.returncode == 0 and said.startswith("# Switch info"), said
    assert "4 of 4 active" in status.communicate(timeout=60)[0]


def test_ctrl_c_in_gdb_and_a_second_visit(verbena, debug):
    target = debug("up")
    gdb = target.start_gdb("continue", "x/i $pc - 4", "detach")
    assert " is up" in target.process.stdout.readline()
    gdb.send_signal(signal.SIGINT)
    said = gdb.communicate(timeout=60)[0]
    assert "received signal SIGINT" in said and "detached" in said, said
    ctl(verbena, "pause")
    assert "LID 1 " in target.gdb("monitor lft", "kill")
    assert "killed from GDB" in target.end(status=1)


def test_ctrl_c_interrupts_a_long_run(debug):
    client = Client(debug("run", "--set", "run.duration=100s").address)
    client.send("c")
    for _ in range(2):
        client.socket.sendall(b"\x03")
        assert client.reply() == "T02"
        assert nanoseconds(client) < 100e9
        client.send("c")


def test_ctrl_c_while_the_core_is_halted_stops_it_when_it_resumes(debug):
    client = Client(debug("run").address)
    for resume in "sc":
        registers = client("g")
        client.socket.sendall(b"\x03")
        assert (client(resume), client("g")) == ("T02", registers)
        assert client("s") == "T05" and client("g") != registers


def test_ctrl_c_while_a_conditional_breakpoint_is_being_hit(verbena, debug):
    target = debug("up", "--sm", "none")
    gdb = target.start_gdb(f"break {LFT_HANDLER} if $sp == 0", "continue", "kill")
    assert " is up" in target.process.stdout.readline()
    ask = "while smpdump -D 0,1 0x19; do :; done"
    with subprocess.Popen([verbena.program, "exec", "--", "sh", "-c", ask],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as asker:
        try:
            assert all(asker.stdout.readline() for _ in range(20))
            gdb.send_signal(signal.SIGINT)
            assert "received signal SIGINT" in gdb.communicate(timeout=60)[0]
        finally:
            asker.kill()
            gdb.kill()


def test_monitor_shows_what_the_diagnostics_see(verbena, debug):
    verbena.write("opensm.conf", "qos TRUE\nqos_max_vls 4\nqos_high_limit 6\n"
                  "qos_sl2vl 0,1,2,3,3,2,1,0,0,0,1,1,2,2,3,15\n"
                  "qos_vlarb_high 1:32\nqos_vlarb_low 0:8,2:16,3:64\n")
    scenario = verbena.write("s.toml", f'[fabric]\ntopology = "{STAR}"\n'
                             '[sm]\nconfig = "opensm.conf"\n'
                             '[flow.m]\nfrom = "h0"\nto = ["h1", "h3"]\npattern = "multicast"\n'
                             'transport = "ud"\nload = 0.001\n')
    client = halted_while_idle(debug("up", source=scenario))
    client.send("c")
    routes = verbena("exec", "--", "ibroute", "-D", "0,1").stdout
    registers = ctl(verbena, "regs", "sw0:2", "link_control")
    client.socket.sendall(b"\x03")
    assert client.reply() == "T02"

    expected = [(str(int(lid, 16)), str(int(port)))
                for lid, port in re.findall(r"^(0x\w+) (\d+) ", routes, re.MULTILINE)]
    assert len(expected) == 5
    assert re.findall(r"LID (\d+) +port (\d+)", client.monitor("lft")) == expected
    assert client.monitor("lft 3").count("port") == 1
    assert re.search(r"MLID 0xc\w+ ports (1 )?2 4\n", client.monitor("mft"))
    assert client.monitor("regs link_control 2") == registers and "state=4" in registers
    assert (client.monitor("sl2vl 2").splitlines()[-1].split()[2:]
            == "0 1 2 3 3 2 1 0 0 0 1 1 2 2 3 15".split())
    assert client.monitor("vlarb 2") == "Port 2  limit 6  high 1:32  low 0:8 2:16 3:64\n"
    assert client.monitor(" PKEYS  0 ") == "Port 0  0:0xffff\n"
    assert all(name in client.monitor("help") for name in ("time", "regs", "lft", "pkeys"))
    for command, complaint in [("lfts", 'did you mean "lft"'), ("vlarb 257", "has no port 257"),
                               ("regs limit5", "did you mean"), ("time 3", "no arguments"),
                               ("lft x", "takes [LID]")]:
        assert complaint in client.monitor(command)


def test_an_adapter_can_be_debugged(debug):
    client = halted_while_idle(debug("up", node="h1"))
    assert "no switch" in client.monitor("lft")
    assert client.monitor("pkeys").startswith("Port 1  0:0x")
    assert len(client.monitor("sl2vl").splitlines()) == 2


def test_a_crash_halts_in_the_debugger(debug):
    target = debug("run")
    said = target.gdb(f"break {LFT_HANDLER}", "continue", "delete", "set {unsigned}$pc = 0",
                      "continue", "backtrace", "continue")
    assert re.search(r"received signal SIGABRT.*#\d .*linear_table", said, re.DOTALL), said
    assert re.search("The firmware crashed: .*illegal instruction", said), said
    assert "exited with code 01" in said, said
    assert "illegal instruction" in target.end(status=1)


def test_a_client_that_vanishes_leaves_the_core_halted(debug):
    target = debug("run")
    client = Client(target.address)
    assert client(f"Z2,{LINEAR_TABLE:x},4") == "OK" and client(f"Z3,{LIMITS:x},4") == "OK"
    assert client("c").startswith("T05rwatch")
    registers = client("g")
    assert Client(target.address).input.read() == b""  # there is room for one
    client.socket.sendall(b"$m0,")
    client.close()

    assert target.invitation() == target.command
    client = Client(target.address)
    assert client("g") == registers
    assert client("c") == "W00"
    target.end()


def test_malformed_packets_harm_nothing(debug):
    target = debug("run")
    client = Client(target.address)
    registers = client("g")
    for bad in (b"$g#00", b"$g#zz", frame(b"m" * 100_000)):
        client.socket.sendall(bad)
        assert client.input.read(1) == b"-"
    for packet in ("m", "m0", "m0,0", "mzz,4", "m100000000,4", "mfffffffe,4", "m7f000000,4", "p",
                   "p21", "pffffffff", "P1=0", "P=", "G00", "M0,4:00", "X0,ffffffff:a", "Z", "Z0,1",
                   "Z2,ffffffff,4", "Z2,0,0", "cx", "qRcmd,6", f"M{LIMITS:x},2:0000",
                   "qXfer:features:read:other.xml:0,10"):
        assert client(packet).startswith("E"), packet
    assert [client(packet) for packet in ("", "Z9,0,0", "vFile:open", "\xff")] == [""] * 4
    client.socket.sendall(b"noise\x03$cut short")
    assert client("g") == registers
    client.socket.sendall(b"-")
    assert client.reply() == registers

    rng = random.Random(1)
    for _ in range(2000):
        packet = rng.choice("mpZzHT?qv") + "".join(rng.choices("0123f,,:;-", k=rng.randrange(14)))
        if client(packet) == "OK" and packet[0] == "Z":
            assert client("z" + packet[1:]) == "OK"
    assert client("c") == "T02"  # for the Ctrl-C in the noise
    assert client("c") == "W00"
    target.end()


def test_registers_and_memory_can_be_written(debug):
    client = Client(debug("run").address)
    start = int.from_bytes(bytes.fromhex(client("p20")), "little")
    assert client("P5=78563412") == "OK" and client("g")[40:48] == "78563412"
    assert client(f"X{start:x},4:}}\x03}}\x04}}]}}\x0a") == "OK"
    assert bytes.fromhex(client(f"m{start:x},4")) == b"#$}*"
    assert client(f"M{start:x},4:93821200") == "OK"  # addi t0, t0, 1
    assert client("s") == "T05"
    assert client("p5") == "79563412"
    assert client("p20") == (start + 4).to_bytes(4, "little").hex()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_halted_simulator(debug, number):
    waiting = debug("run")
    assert stat.S_IMODE(os.stat(waiting.address).st_mode) == 0o600
    waiting.process.send_signal(number)
    waiting.end(status=-number)
    assert not os.path.exists(waiting.address)

    live = debug("up")
    client = halted_while_idle(live)
    live.process.send_signal(number)
    live.end()
    assert client.input.read() == b""


def test_an_interrupted_bring_up_keeps_its_trace(verbena, debug):
    target = debug("up", "--sm", "opensm", "--trace", "sw0")
    client = Client(target.address)
    assert client(f"Z3,{LIMITS:x},4") == "OK" and client("c").startswith("T05rwatch")
    target.process.terminate()
    target.end(status=1)
    events = json.loads((verbena.folder / "sw0.trace.json").read_text())["traceEvents"]
    assert "in: Get NodeInfo" in [event["name"] for event in events]


def test_a_socket_is_taken_over_only_if_it_is_abandoned(verbena, debug):
    first = debug("run", "--gdb-listen", "it's mine")
    refused = verbena("run", STAR, *on_riscv("sw0"), "--gdb", "sw0", "--gdb-listen", "it's mine",
                      status=2)
    assert "in use" in refused.stderr
    first.process.kill()
    eventually(lambda: first.process.poll() is not None)
    second = debug("run", "--gdb-listen", "it's mine")
    assert "exited normally" in second.gdb("continue")
    second.end()


def test_bad_requests_are_refused(verbena):
    assert "firmware.cpu=riscv" in verbena("run", STAR, "--gdb", "sw0", status=2).stderr
    assert "--gdb sw9" in verbena("run", STAR, "--gdb", "sw9", status=2).stderr
    verbena.write("notes", "keep")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for place, cause in [("65536", "up to 65535"), ("localhost:1234", "a port alone"),
                             (busy.getsockname()[1], "in use"), ("notes", "in use"),
                             ("no/folder", "No such file"), ("x" * 200, "too long")]:
            done = verbena("run", STAR, *on_riscv("sw0"), "--gdb", "sw0", "--gdb-listen", place,
                           status=2)
            assert cause in done.stderr
    assert (verbena.folder / "notes").read_text() == "keep"
