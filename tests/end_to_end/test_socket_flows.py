"""Flows over TCP and iWARP: rates against arithmetic, and recovery."""

import pytest
from pytest import approx

from support.live import tshark

ONE_FLOW = ["flow.f.from=h0", "flow.f.to=h1", "flow.f.message=64KiB", "run.warmup=1ms",
            "run.duration=4ms"]
BOTH = pytest.mark.parametrize("transport", ["tcp", "iwarp"])


def line_rate(transport, gbps=32):
    """A datagram has 34 bytes around its 2,048. Of those, IPoIB takes 4, IP and TCP 52 with
    timestamps, and an FPDU of an RDMA write 20."""
    return gbps * (2048 - 56 - (20 if transport == "iwarp" else 0)) / (2048 + 34)


def run(verbena, transport, *settings):
    return verbena.run("star:hosts=3", *ONE_FLOW, f"flow.f.transport={transport}", *settings)


@BOTH
@pytest.mark.parametrize("settings, gbps", [
    ([], 32), (["fabric.link=4xEDR"], 100),
    (["flow.f.to=[h1,h2]"], 32), (["flow.f.connections=8", "flow.f.sl=3"], 32),
    (["flow.f.from=[h0,h2]"], 32), (["firmware.cpu=riscv"], 32)])
def test_goodput(verbena, transport, settings, gbps):
    results = run(verbena, transport, *settings)
    assert results["flows"]["f"]["goodput_gbps"] == approx(line_rate(transport, gbps), rel=0.01)
    assert results["totals"]["dropped"] == 0


@pytest.mark.parametrize("setting, gbps", [
    ("sink.s.rate=7Gb/s", 7),
    ("flow.f.load=0.25", 8 * 2048 / 2074), ("flow.f.gap=100us", 65536 * 8 / 100e3)])
def test_what_limits_a_flow(verbena, setting, gbps):
    results = run(verbena, "tcp", setting, "flow.f.arrivals=periodic", "run.duration=20ms")
    assert results["flows"]["f"]["goodput_gbps"] == approx(gbps, rel=0.02)


@BOTH
def test_each_byte_counts_once_on_a_bad_network(verbena, transport):
    results = run(verbena, transport, "run.warmup=0", "run.duration=400ms", "flow.f.message=2MiB",
                  "flow.f.pattern=sequence-once", "offload.loss=0.02", "offload.reorder=0.02",
                  "offload.duplicate=0.02")
    flow = results["flows"]["f"]
    assert flow["goodput_gbps"] * flow["finish_ns"] == approx(2**21 * 8, rel=1e-4)


@BOTH
@pytest.mark.parametrize("fault", [
    ["kind=link-down", "where=h1:1", "until=200us"], ["kind=reset", "where=h1"],
    ["kind=reset", "where=h2"]], ids=["link", "receiver", "sender"])
def test_traffic_resumes(verbena, transport, fault):
    results = run(verbena, transport, "flow.f.from=h2", "flow.f.load=0.1", "run.warmup=100ms",
                  "flow.f.arrivals=periodic", "fault.f.at=100us",
                  *[f"fault.f.{key}" for key in fault])
    assert results["flows"]["f"]["goodput_gbps"] > 3


def test_latency_is_that_of_a_packet(verbena):
    light = ["flow.f.message=1000", "flow.f.gap=10us"]
    tcp, ud = (run(verbena, name, *light)["flows"]["f"]["latency_ns"]["p50"]
               for name in ("tcp", "ud"))
    assert tcp == approx(ud + 56 * 8 / 32, rel=0.02)


def test_each_small_message_is_one_write(verbena):
    results = verbena.run("star:hosts=2", "flow.f.from=h0", "flow.f.to=h1", "flow.f.message=64",
                          "flow.f.transport=iwarp", "offload.receive_buffer=8MiB")
    assert results["flows"]["f"]["goodput_gbps"] == approx(32 * 64 / (64 + 20 + 56 + 34), rel=0.04)


@BOTH
def test_a_long_path_carries_a_window_each_round_trip_and_nothing_twice(verbena, transport):
    results = verbena.run("star:hosts=2", *ONE_FLOW, f"flow.f.transport={transport}",
                          "offload.delay=100ms", "run.warmup=3s", "run.duration=4s",
                          options=["--capture", "h0:1"])
    flow = results["flows"]["f"]
    assert flow["goodput_gbps"] == approx(256 * 1024 * 8 / 200e6, rel=0.1)
    assert flow["latency_ns"]["p50"] == approx(100e6, rel=0.02)
    sent = tshark(verbena.folder / "out" / "h0-1.pcap", "tcp.len > 0 || tcp.flags.syn == 1",
                  "ip.src", "tcp.seq_raw")
    assert len(sent) == len(set(map(tuple, sent))) > 2000


@pytest.mark.parametrize("transport, manager", [("tcp", "builtin"), ("iwarp", "opensm")])
def test_a_large_fabric_measures_neither_arp_nor_handshakes(verbena, transport, manager):
    results = verbena.run("fat-tree:radix=8", f"flow.uniform.transport={transport}",
                          f"sm.manager={manager}", options=["--capture", "h1:1"])
    assert results["totals"]["copied"] == 0
    assert results["flows"]["uniform"]["goodput_gbps"] > 0.6 * 32 * line_rate(transport)
    assert tshark(verbena.folder / "out" / "h1-1.pcap", "arp || tcp.flags.reset == 1") == []


def test_no_syn_comes_before_its_listener(verbena):
    many = [f"flow.f{n}.{key}" for n in range(40)
            for key in ("from=h0" if n < 39 else "from=h2", "to=h1", "transport=tcp")]
    verbena.run("star:hosts=3", *many, "firmware.cpu=riscv", options=["--capture", "h2:1"])
    capture = verbena.folder / "out" / "h2-1.pcap"
    assert tshark(capture, "tcp.len > 0") and tshark(capture, "tcp.flags.reset == 1") == []


def test_under_opensm(verbena):
    results = run(verbena, "tcp", "sm.manager=opensm")
    assert results["flows"]["f"]["goodput_gbps"] == approx(line_rate("tcp"), rel=0.01)


@BOTH
@pytest.mark.parametrize("setting", ["sm.manager=builtin", "switch.buffer_per_vl=330"])
def test_ipoib_keeps_to_the_fabrics_mtu(verbena, transport, setting):
    results = verbena.run("star:hosts=2", *ONE_FLOW, f"flow.f.transport={transport}", setting,
                          "fabric.mtu=256", "run.warmup=0", "run.duration=100us",
                          options=["--capture", "h0:1"])
    assert results["flows"]["f"]["goodput_gbps"] > 5
    sizes = tshark(verbena.folder / "out" / "h0-1.pcap", "ip", "ip.len")
    assert max(int(size) for [size] in sizes) == 256 - 4
