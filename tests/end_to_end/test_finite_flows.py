"""Flows that start late and end, against arithmetic."""

import pytest
from pytest import approx

from conftest import ROOT

STAR = "star:hosts=3"
ACROSS = ["flow.f.from=h1", "flow.f.to=h2"]
PACKET_NS = 2074 * 8 / 32
EVERY_TRANSPORT = pytest.mark.parametrize("transport", ["rc", "uc", "ud", "tcp", "iwarp"])


def kinds(results):
    return {finding["kind"] for finding in results["findings"]}


def fault(**keys):
    return [f"fault.f.{key}={value}" for key, value in keys.items()]


@EVERY_TRANSPORT
def test_a_run_lasts_until_its_late_flow_has_finished(verbena, transport):
    results = verbena.run(STAR, *ACROSS, f"flow.f.transport={transport}", "flow.f.start=500us",
                          "flow.f.messages=100", "flow.f.message=64KiB")
    flow, run = results["flows"]["f"], results["run"]
    # The headers of TCP and iWARP take up to 4% more.
    assert 1 <= (flow["finish_ns"] - 500e3) / (3200 * PACKET_NS) < 1.06
    assert (run["warmup_ns"], run["duration_ns"]) == (0, flow["finish_ns"])
    assert flow["goodput_gbps"] * run["duration_ns"] == approx(100 * 65536 * 8, rel=1e-5)
    assert results["findings"] == []


@EVERY_TRANSPORT
def test_a_lone_message_takes_as_long_as_its_flow(verbena, transport):
    flow = verbena.run(STAR, *ACROSS, "fabric.hardware=auto", f"flow.f.transport={transport}",
                       "flow.f.start=7us", "flow.f.messages=1",
                       "flow.f.message=100KB")["flows"]["f"]
    assert flow["message_latency_ns"]["max"] == approx(flow["finish_ns"] - 7000, abs=1)


def test_a_multicast_finishes_at_its_last_member(verbena):
    results = verbena.run("star:hosts=4", "flow.f.pattern=multicast", "flow.f.from=[h0,h1]",
                          "flow.f.to=h[1-3]", "flow.f.messages=100")
    flow = results["flows"]["f"]
    assert flow["messages"]["received"] == 500
    assert flow["finish_ns"] == approx(200 * (2074 + 48) * 8 / 32, rel=0.02)


def test_a_finite_flow_beside_an_endless_one_is_measured_whole(verbena):
    results = verbena.run(STAR, *ACROSS, "flow.f.messages=20", "flow.f.start=10us",
                          "flow.endless.from=h0", "flow.endless.to=h2")
    assert results["run"]["warmup_ns"] == 10_000 and results["run"]["duration_ns"] == 100_000
    assert results["flows"]["f"]["finish_ns"] == approx(10_000 + 40 * PACKET_NS, abs=1500)
    assert results["flows"]["endless"]["finish_ns"] is None


def test_the_duration_is_a_limit(verbena):
    results = verbena.run(STAR, *ACROSS, "flow.f.messages=1000", "run.duration=100us")
    assert results["run"]["duration_ns"] == 100_000 and results["flows"]["f"]["finish_ns"] is None
    assert kinds(results) == {"unfinished"}


@EVERY_TRANSPORT
@pytest.mark.parametrize("where", ["h1:1", "h2:1"])
def test_a_flow_that_is_cut_off_ends_the_run(verbena, transport, where):
    results = verbena.run(STAR, *ACROSS, f"flow.f.transport={transport}", "flow.f.messages=400",
                          *fault(kind="link-down", where=where, at="50us"))
    assert results["flows"]["f"]["finish_ns"] is None
    assert {"unfinished", "outage"} <= kinds(results)


def test_a_flow_waits_for_its_cable(verbena):
    flow = verbena.run(STAR, *ACROSS, "flow.f.messages=10", "flow.f.start=1ms",
                       *fault(kind="link-down", where="h1:1", until="30s"))["flows"]["f"]
    assert flow["finish_ns"] == approx(30e9, abs=1e6)


def test_a_deadlock_ends_the_run(verbena, examples):
    scenario = (examples / "credit-loop.toml").read_text().replace('duration = "5ms"', "")
    results = verbena.run(verbena.write("loop.toml", scenario), "flow.around.messages=1000000",
                          status=1)
    assert "deadlock" in kinds(results)


def test_an_all_to_all_does_not_meet_at_one_receiver(verbena):
    results = verbena.run(ROOT / "tests/end_to_end/cases/rails.net", "fabric.hardware=auto",
                          "fabric.mtu=4096", "flow.a2a.pattern=sequence-once",
                          "flow.a2a.transport=rc", "flow.a2a.message=32KiB")
    flow, hosts = results["flows"]["a2a"], results["fabric"]["hosts"]
    assert flow["finish_ns"] == approx(168_000, rel=0.05)
    assert flow["goodput_gbps"] * flow["finish_ns"] == approx(hosts * (hosts - 1) * 2**18, rel=1e-5)
