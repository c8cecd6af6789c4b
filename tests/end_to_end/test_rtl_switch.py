"""Switches whose data path is RTL, beside the model."""

import re

import pytest

from support.rdma_cm import pair
from support.rtl import edited_copy, shared_cache, cache_folder  # noqa: F401

IN_RTL = "datapath.nodes=*"
STEADY = ["run.warmup=100us", "run.duration=200us"]
TREE = "fat-tree:radix=4"


def rates(results):
    return {name: flow["goodput_gbps"] for name, flow in results["flows"].items()}


@pytest.mark.parametrize("name, settings", [
    ("point-to-point", []), ("vl-weights", []), ("parking-lot", []),
    ("incast", ["fabric.topology=star:hosts=8", "flow.incast.from=h[1-7]"]),
    ("multicast", ["fabric.topology=star:hosts=8", "fabric.link=4xNDR", "run.warmup=10us",
                   "run.duration=30us"])])
def test_rates_agree_with_the_model(verbena, examples, name, settings):
    model, rtl = (verbena.run(examples / f"{name}.toml", *STEADY, *settings, *more)
                  for more in ([], [IN_RTL]))
    assert rates(rtl) == pytest.approx(rates(model), rel=0.03)
    assert rtl["totals"]["dropped"] == 0 < rtl["cost"]["rtl_cycles"]
    assert ({finding["kind"] for finding in rtl["findings"]} - {"not-settled"}
            == {finding["kind"] for finding in model["findings"]} - {"not-settled"})


def test_unloaded_latency_agrees_with_the_model(verbena):
    def latency(topology, *settings):
        return verbena.run(topology, "flow.a.from=h0", "flow.a.to=h3", "flow.a.load=0.02",
                           "flow.a.arrivals=periodic", "run.warmup=0", "run.duration=100us",
                           *settings)["flows"]["a"]["latency_ns"]["mean"]

    switch_ns = 100 + latency("star:hosts=4", IN_RTL) - latency("star:hosts=4")
    assert 32 < switch_ns < 60  # two flits, the PHY and the pipeline
    assert latency(TREE, IN_RTL) == pytest.approx(latency(TREE, f"switch.latency={switch_ns}ns"),
                                                  rel=0.01)


def test_an_empty_switch_is_not_clocked(verbena):
    brief, long = (verbena.run("star:hosts=2", IN_RTL, "flow.a.messages=1", "flow.b.messages=1",
                               f"flow.b.start={time}")["cost"]["rtl_cycles"]
                   for time in ("1ms", "1s"))
    assert brief == long < 10_000


def test_opensm_and_rstream_on_rtl_switches_under_riscv_firmware(up):
    fabric = up(TREE, "--sm", "opensm", "--set", IN_RTL, "--set", "firmware.cpu=riscv")
    assert fabric.ctl("status")["inactive_links"] == []
    options = "-T v -I 2 -C 5 -S 20000"
    pair(fabric, f"rstream {options}", f"rstream -s h0 {options}")

    # Firmware reads the totals from the RTL. The adapter at the other end counts the same.
    def counters(*where):
        said = fabric("perfquery", "-x", *where, host="h3")
        return {name: int(value) for name, value in re.findall(r"Port(\w+):\.+(\d+)\n", said)}

    leaf0 = re.search(r'"leaf0".* lid (\d+)', fabric("ibswitches", host="h3"))[1]
    host, switch = counters(fabric.lid("h0"), 1), counters(leaf0, 1)
    assert switch["RcvData"] * 4 > 2 * 5 * 20_000
    assert switch["XmitPkts"] == host["RcvPkts"] and switch["XmitData"] == host["RcvData"]
    fabric("perfquery", "-x", "-R", leaf0, 1, host="h3")
    assert counters(leaf0, 1)["RcvData"] < 1000


def test_faults_lose_packets_and_traffic_returns(verbena):
    results = verbena.run(
        TREE, "datapath.nodes=leaf0", "flow.a.transport=rc", "flow.a.ack_timeout=4",
        "flow.a.message=[64,9000]", "flow.m.pattern=multicast", "flow.m.from=h2", "flow.m.load=0.2",
        "fault.e.kind=bit-errors", "fault.e.where=leaf0", "fault.e.rate=3e-6",
        "fault.c.kind=link-down", "fault.c.where=leaf0:3", "fault.c.at=30us",
        "fault.r.kind=reset", "fault.r.where=leaf0", "fault.r.at=80us", "sm.host=h7",
        "flow.late.from=h0", "flow.late.to=h6", "flow.late.start=1500us", "flow.late.messages=5",
        "flow.late.transport=rc", "flow.late.ack_timeout=4", "flow.a.messages=40",
        "flow.m.messages=40", "run.warmup=0", "run.duration=20ms")
    assert results["totals"]["dropped"] > 0 and results["flows"]["late"]["finish_ns"]
    assert "rtl-fault" not in [finding["kind"] for finding in results["findings"]]


def test_a_deadlock_among_rtl_switches_is_found(verbena, examples):
    results = verbena.run(examples / "credit-loop.toml", "datapath.nodes=sw[0-1]", "run.warmup=0",
                          "run.duration=150us", status=1)
    assert "deadlock" in [finding["kind"] for finding in results["findings"]]


def test_the_users_data_path_is_checked(verbena):
    file = edited_copy(verbena.folder / "rtl", "link_transmitter.sv",
                       "flits_q[oldest][Width-1:32];",
                       "flits_q[oldest][Width-1:32] ^ 480'(vl == 3);")
    settings = ["star:hosts=2", f"datapath.source={file.with_name('switch_datapath.f')}",
                "run.warmup=0", "run.duration=10us", "flow.a.from=h0", "flow.a.to=h1"]
    assert verbena.run(*settings)["flows"]["a"]["goodput_gbps"] > 20
    finding = verbena.run(*settings, "flow.a.sl=3", status=1)["findings"][0]
    assert finding["kind"] == "rtl-fault" and "port 2 changed byte 4 of a packet" in finding["text"]


def test_a_wave_and_a_named_assertion(verbena):
    file = edited_copy(verbena.folder / "rtl", "link_transmitter.sv",
                       "32'(held) + 32'(arriving_q) < Depth", "1'b1")
    finding = verbena.run("star:hosts=3", f"datapath.source={file.with_name('switch_datapath.f')}",
                          "flow.a.to=h0", "run.duration=10us", status=1,
                          options=["--wave", "sw0"])["findings"][0]
    assert re.search(r"assertion .*u_transmitter\.no_flit_is_overwritten "
                     r"at .*link_transmitter.sv:\d+", finding["text"])
    assert (verbena.folder / "out/sw0.fst").stat().st_size > 10_000


@pytest.mark.parametrize("settings, message", [
    (["switch.adaptive=free"], "lacks adaptive routing"),
    (["congestion.control=ib"], "congestion control must be off"),
    (["fabric.link=4xXDR"], "faster than the RTL's 512 Gb/s"),
    (["fabric.topology=star:hosts=61"], "it has 61 ports"),
    (["switch.buffer_per_vl=1MiB"], "4 MiB"), (["datapath.nodes=h0"], "has no switch"),
    (["datapath.sorce=a.f"], '"source"')])
def test_what_it_lacks_is_refused(verbena, examples, settings, message):
    sets = [word for setting in [IN_RTL, *settings] for word in ("--set", setting)]
    assert message in verbena("run", examples / "point-to-point.toml", *sets, status=2).stderr


def test_a_manager_that_asks_for_marking_is_a_fault(verbena):
    verbena.write("cc.conf", "congestion_control TRUE\ncc_sw_cong_setting_control_map 0x1f\n")
    said = verbena("up", "star:hosts=2", "--sm", "none", "--set", IN_RTL, "--", verbena.program,
                   "exec", "--", "opensm", "-o", "-F", "cc.conf", "-f", "log", status=1).stderr
    assert "congestion control, which a data path in RTL lacks" in said
