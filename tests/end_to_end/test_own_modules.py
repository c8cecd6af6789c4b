"""Users' SystemC modules in place of nodes. The examples are built once, as the manual says."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from conftest import Verbena, outcome_of
from support.installed import follow_installed
from support.live import client_and_server, fields, tshark
from support.namespace import Namespace

either_manager = pytest.mark.parametrize("manager", ["builtin", "opensm"])
SEND_FIRST, SEND_MIDDLE, SEND_LAST, ACKNOWLEDGE = 0, 1, 2, 17


@pytest.fixture(scope="module")
def network():
    """The echo adapter listens at a fixed port."""
    namespace = Namespace()
    namespace("ip link set lo up")
    yield namespace
    namespace.close()


@pytest.fixture(scope="module")
def built(prefix, network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    with tempfile.TemporaryDirectory(prefix="verbena") as runtime:
        follow_installed("own-module", prefix, folder,
                         [*network.enter, "env", f"XDG_RUNTIME_DIR={runtime}"])
    return folder


@pytest.fixture
def own_switch(verbena, built):
    verbena.program = built / "switch/own-switch"
    return verbena


@pytest.fixture
def echo_adapter(verbena, built, network):
    verbena.program = network.wrap(built / "module/echo-adapter", verbena.folder / "echo-adapter")
    return verbena


@pytest.fixture
def scenario(examples):
    return examples / "own-switch/scenario.toml"


def port_of(results, node, number):
    [port] = [port for port in results["ports"] if (port["node"], port["port"]) == (node, number)]
    return port


@either_manager
def test_a_flow_crosses_the_switch_at_line_rate(own_switch, scenario, manager):
    results = own_switch.run(scenario, "run.warmup=10us", "run.duration=200us",
                             options=["--sm", manager, "--capture", "mine:1"])
    bulk, packet_bytes = results["flows"]["bulk"], 8 + 12 + 2048 + 4 + 2
    assert bulk["goodput_gbps"] == approx(32 * 2048 / packet_bytes, rel=0.005)
    assert bulk["latency_ns"]["p50"] == approx(2 * packet_bytes / 4 + 100 + 50 + 3 * 10, abs=15)
    assert results["findings"] == [] and results["totals"]["dropped"] == 0

    port = port_of(results, "mine", 1)
    assert port["xmit_packets"] == approx(200_000 * 4 / packet_bytes, abs=2)
    assert port["xmit_bytes"] == approx(200_000 * 4, abs=2 * packet_bytes)
    assert port_of(results, "mine", 2)["xmit_packets"] == 0

    capture = own_switch.folder / "out/mine-1.pcap"
    assert tshark(capture, "_ws.malformed") == []
    psns = [int(psn) for [psn] in tshark(capture, "infiniband.bth && !infiniband.mad",
                                         "infiniband.bth.psn")]
    assert psns == list(range(psns[0], psns[0] + len(psns)))
    assert len(psns) == approx(results["totals"]["delivered"], abs=2)


def test_the_switch_stays_on_the_kernels_thread(own_switch, scenario):
    """Its hosts run on other threads, up to a window ahead of its processes."""
    runs = [own_switch.run(scenario, "flow.back.pattern=uniform", "flow.back.transport=rc",
                           "run.warmup=0", "run.duration=200us", f"run.threads={threads}")
            for threads in ("auto", 2, 3)]
    assert [run["cost"]["threads"] for run in runs] == [1, 2, 3]
    assert outcome_of(runs[0]) == outcome_of(runs[1]) == outcome_of(runs[2])


def test_the_switch_replicates_and_pushes_back(own_switch, scenario):
    results = own_switch.run(scenario, "flow.news.from=h0", "flow.news.pattern=multicast",
                             "flow.rival.from=h2", "flow.rival.to=h1", "flow.rival.transport=rc")
    [_, to_h1, to_h2] = [host["goodput_gbps"] for host in results["flows"]["news"]["receivers"]]
    assert to_h1 == approx(to_h2, rel=0.05) and to_h1 > 5
    assert results["totals"]["dropped"] == 0 and results["totals"]["copied"] > 0
    assert port_of(results, "mine", 1)["utilisation"] > 0.99
    assert port_of(results, "sw0", 4)["stalled"] > 0.4
    assert ("congestion-root", ["mine:1"]) in [(finding["kind"], finding["ports"])
                                               for finding in results["findings"]]


def test_the_switch_is_routed_again_after_a_power_cycle(own_switch, scenario):
    results = own_switch.run(scenario, "fault.f.kind=reset", "fault.f.where=mine",
                             "fault.f.at=20us", "run.warmup=3ms", "run.duration=100us")
    assert results["totals"]["dropped"] > 0 and results["flows"]["bulk"]["goodput_gbps"] > 31


def test_stock_tools_see_the_switch_and_a_replay_is_exact(own_switch, scenario, up):
    fabric = up(scenario.with_name("two-switches.net"), "--sm", "opensm", "--record", "run.vrec")
    users_program, own_switch.program = own_switch.program, Verbena.program
    lid = re.search(r'"My own switch".* lid (\d+)', fabric("ibswitches"))[1]
    assert fields(fabric("smpquery", "switchinfo", lid))["LinearFdbCap"] == "1024"
    assert re.search(rf"^0x{fabric.lid('h2'):04x} 002 ", fabric("ibroute", lid), re.MULTILINE)

    def counters():
        return fields(fabric("perfquery", lid, 2))

    # A GMP is on a data VL, so it goes through the module, and by the module's table.
    before = int(counters()["PortXmitPkts"])
    fabric("perfquery", "-x", fabric.lid("h2"), 1)
    assert int(counters()["PortXmitPkts"]) > before
    fabric("perfquery", "-t", 20, 0x300, 1, host="h2", status=255)
    assert int(counters()["PortRcvSwitchRelayErrors"]) > 0

    fabric.close()
    own_switch("replay", "run.vrec", status=1)  # without the module
    own_switch.program = users_program
    assert "at the same times" in own_switch("replay", "run.vrec", "--exact").stdout


def test_a_sweep_runs_the_users_program(own_switch, scenario):
    own_switch("sweep", scenario, "--set", "run.duration=20us", "--seeds", 1)
    [run] = own_switch.folder.glob("sweep/**/results.json")
    assert json.loads(run.read_text())["flows"]["bulk"]["latency_ns"]["p50"] > 1200


def pingpong(echo_adapter, *options):
    """Has the stock client send 30 messages of three packets. Returns the packets on each way."""
    said = echo_adapter("up", "star:hosts=2", "--out", "out", "--capture", "h1:1", *options, "--",
                        "verbena", "exec", "--host", "h0", "--",
                        "ibv_rc_pingpong", "-n", 30, "-s", 2500, "127.0.0.1").stdout
    assert "30 iters in" in said
    client = int(re.search(r"local address: +LID (\w+)", said)[1], 16)
    packets = tshark(echo_adapter.folder / "out/h1-1.pcap", "infiniband.bth && !infiniband.mad",
                     "infiniband.lrh.slid", "infiniband.bth.opcode", "infiniband.bth.psn",
                     "data.data")
    return [[(int(opcode), int(psn), data) for slid, opcode, psn, data in packets
             if (int(slid) == client) == from_client] for from_client in (True, False)]


def sends(packets):
    return [packet for packet in packets if packet[0] != ACKNOWLEDGE]


@either_manager
def test_the_adapter_serves_stock_pingpong(echo_adapter, manager):
    asked, answered = pingpong(echo_adapter, "--sm", manager)
    message = [(SEND_FIRST, "7b" * 1024), (SEND_MIDDLE, "7b" * 1024), (SEND_LAST, "7b" * 452)]
    for requests, responses in ((asked, answered), (answered, asked)):
        assert [(opcode, data) for opcode, _, data in sends(requests)] == 30 * message
        assert ({psn for opcode, psn, _ in requests if opcode == SEND_LAST}
                <= {psn for opcode, psn, _ in responses if opcode == ACKNOWLEDGE})
    results = json.loads((echo_adapter.folder / "out/results.json").read_text())
    assert results["totals"]["sent"] == results["totals"]["delivered"] == 2 * 30 * 3
    assert port_of(results, "h1", 1)["xmit_packets"] >= len(answered)


def test_both_ends_recover_from_losses(echo_adapter):
    noise = ["kind=bit-errors", "where=sw0", "rate=1e-5"]
    asked, answered = pingpong(echo_adapter, *(f"--set=fault.noise.{each}" for each in noise))
    assert len(sends(asked)) > 90 and len(sends(answered)) > 90


@pytest.fixture
def up_with_own_nic(verbena, built, up):
    def start(*options):
        stock, verbena.program = verbena.program, built / "nic/own-nic"
        fabric = up("star:hosts=2", *options)
        verbena.program = stock
        return fabric

    return start


@either_manager
def test_stock_programs_run_on_the_users_nic(verbena, up_with_own_nic, manager):
    fabric = up_with_own_nic("--sm", manager, "--out", "out", "--capture", "h1:1")
    for options in (["-s", 1000], ["-s", 1000, "--events"], ["-s", 1000, "--sl", 1]):
        said = client_and_server(fabric, ["ibv_ud_pingpong", "-n", 30, "-c", *options], client="h1")
        assert "30 iters in" in said and "invalid data" not in said
    lid = fabric.lid("h1")
    assert int(fields(fabric("smpquery", "portinfo", lid, host="h1"))["Lid"]) == lid
    assert "PortXmitPkts" in fabric("perfquery", fabric.lid("h0"), 1, host="h1")
    assert "Couldn't create QP" in fabric.verbena(
        "exec", "--host", "h1", "--", "ibv_rc_pingpong", status=1).stderr
    fabric.close()
    sent = tshark(verbena.folder / "out/h1-1.pcap",
                  f"infiniband.lrh.slid == {lid} && infiniband.bth.destqp > 1", "infiniband.lrh.sl")
    assert [int(sl) for [sl] in sent] == 60 * [0] + 30 * [1]


def test_the_users_driver_runs_on_the_users_nic(verbena, up_with_own_nic, examples, prefix):
    driver, probe = examples / "own-driver", verbena.folder / "probe"
    parts = [source for source in driver.glob("*.c") if source.name != "main.c"]
    subprocess.run(["cc", f"-I{prefix}/include", f"-I{driver}", *parts,
                    Path(__file__).parent / "programs/own_nic_probe.c", f"-L{prefix}/lib",
                    f"-Wl,-rpath,{prefix}/lib", "-lverbena-device", "-o", probe], check=True)
    fabric = up_with_own_nic()
    # One port, verbs, no TCP engine and one event queue; then a bad doorbell.
    assert fabric(probe, host="h1") == f"features 0x10101\nlid {fabric.lid('h1')}\nerror 2\n"
    assert "PORT_ACTIVE" in fabric("ibv_devinfo", host="h1")


def test_what_does_not_fit_a_module_is_bad_input(verbena, built, network, scenario):
    verbena.program = built / "switch/own-switch"
    assert "mine" in verbena("run", "star:hosts=2", status=2).stderr
    assert "mine has your module's agent" in verbena("run", scenario, "--set", "firmware.cpu=riscv",
                                                     status=2).stderr
    verbena.program = network.wrap(built / "module/echo-adapter", verbena.folder / "echo-adapter")
    assert "flow bulk includes h1" in verbena("run", scenario, status=2).stderr
