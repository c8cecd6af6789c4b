"""Flows over TCP and iWARP: rates against arithmetic, and recovery."""

import pytest
from pytest import approx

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
    ("nic.bus_rate=10Gb/s", 10 * 1992 / 2048), ("sink.s.rate=7Gb/s", 7),
    ("flow.f.load=0.25", 8 * 2048 / 2074), ("flow.f.gap=100us", 65536 * 8 / 100e3)])
def test_what_limits_a_flow(verbena, setting, gbps):
    results = run(verbena, "tcp", setting, "run.duration=20ms")
    assert results["flows"]["f"]["goodput_gbps"] == approx(gbps, rel=0.02)


@BOTH
def test_each_byte_counts_once_on_a_bad_network(verbena, transport):
    results = run(verbena, transport, "run.warmup=0", "run.duration=400ms", "flow.f.message=2MiB",
                  "flow.f.pattern=sequence-once", "offload.loss=0.02", "offload.reorder=0.02",
                  "offload.duplicate=0.02")
    assert results["flows"]["f"]["goodput_gbps"] == approx(2**21 * 8 / 400e6, rel=1e-4)


@BOTH
@pytest.mark.parametrize("fault", [
    ["kind=link-down", "where=h1:1", "until=200us"], ["kind=reset", "where=h1"],
    ["kind=reset", "where=h2"]], ids=["link", "receiver", "sender"])
def test_traffic_resumes(verbena, transport, fault):
    results = run(verbena, transport, "flow.f.from=h2", "flow.f.load=0.1", "run.warmup=100ms",
                  "fault.f.at=100us", *[f"fault.f.{key}" for key in fault])
    assert results["flows"]["f"]["goodput_gbps"] > 3


def test_latency_is_that_of_a_packet(verbena):
    light = ["flow.f.message=1000", "flow.f.gap=10us"]
    tcp, ud = (run(verbena, name, *light)["flows"]["f"]["latency_ns"]["p50"]
               for name in ("tcp", "ud"))
    assert tcp == approx(ud + 56 * 8 / 32, rel=0.02)


def test_under_opensm(verbena):
    results = run(verbena, "tcp", "sm.manager=opensm")
    assert results["flows"]["f"]["goodput_gbps"] == approx(line_rate("tcp"), rel=0.01)
