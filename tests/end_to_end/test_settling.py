"""The automatic warm-up, and the finding not-settled."""

import pytest
from pytest import approx

from conftest import outcome_of

INCAST_128 = ["star:hosts=129", "fabric.hardware=auto", "fabric.link=4xNDR", "fabric.mtu=4096",
              "flow.incast.to=h0", "flow.incast.transport=rc", "flow.incast.message=1MiB",
              "congestion.control=ib", "run.duration=1ms"]


def drift(results):
    """The text of the finding, if there is one."""
    texts = [finding["text"] for finding in results["findings"] if finding["kind"] == "not-settled"]
    assert results["run"]["settled"] == (texts == [])
    return "".join(texts)


def test_a_steady_run_has_the_shortest_warm_up(verbena, examples):
    results = verbena.run(examples / "point-to-point.toml", "run.warmup=auto")
    assert results["run"]["warmup_ns"] == 100_000 and not drift(results)


def test_an_incast_waits_for_congestion_control(verbena):
    results = verbena.run(*INCAST_128)
    assert results["flows"]["incast"]["latency_ns"]["mean"] < 5000 and not drift(results)
    again = verbena.run(*INCAST_128, f"run.warmup={results['run']['warmup_ns']}ns")
    assert outcome_of(again) == outcome_of(results)
    assert drift(verbena.run(*INCAST_128, "run.warmup=100us"))


def test_an_incast_waits_for_its_queues_to_turn_over(verbena):
    results = verbena.run("star:hosts=65", "flow.f.to=h0")
    settled = verbena.run("star:hosts=65", "flow.f.to=h0", "run.warmup=10ms")
    assert results["flows"]["f"]["latency_ns"]["mean"] == approx(
        settled["flows"]["f"]["latency_ns"]["mean"], rel=0.01)
    assert "latency rose" in drift(verbena.run("star:hosts=65", "flow.f.to=h0", "run.warmup=200us"))


def test_a_real_fabric_settles_at_half_its_first_rate(verbena, fabrics):
    plafrim = [fabrics / "hwloc-plafrim.topo", "fabric.hardware=auto"]
    results = verbena.run(*plafrim)
    long_run = verbena.run(*plafrim, "run.warmup=3ms", "run.duration=5ms")
    rate, steady = (run["flows"]["uniform"]["goodput_gbps"] for run in (results, long_run))
    assert steady == approx(120, rel=0.1) and rate == approx(steady, rel=0.1)
    assert not drift(results)
    for seed in range(1, 5):
        assert drift(verbena.run(*plafrim, "run.warmup=50us", f"run.seed={seed}"))


def test_the_warm_up_is_bounded(verbena):
    """Buffers so deep take seconds to fill."""
    results = verbena.run("star:hosts=250", "flow.f.to=h0", "fabric.link=1xSDR",
                          "switch.buffer_per_vl=128KiB")
    assert results["run"]["warmup_ns"] == approx(100e6, rel=0.01)
    assert "reached its bound" in drift(results)


def test_a_load_that_does_not_get_through_never_settles(verbena):
    results = verbena.run("star:hosts=3", "flow.f.to=h0", "flow.f.load=0.7", "run.duration=2ms")
    assert "More is offered" in drift(results) and results["run"]["warmup_ns"] < 2e6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [
    ["star:hosts=2", "flow.f.from=h0", "flow.f.load=0.9"],
    ["star:hosts=2", "flow.f.from=h0", "flow.f.load=0.2", "flow.f.message=[64,64KiB]"],
    ["star:hosts=10", "flow.f.to=h0", "flow.f.load=0.1"],
    ["fat-tree:radix=4", "flow.f.load=0.5", "flow.f.message=64KiB"],
    ["fat-tree:radix=4", "flow.f.transport=rc"],
    ["star:hosts=9", "flow.f.to=h0", "congestion.control=ib"],
    ["star:hosts=9", "flow.f.to=h0", "congestion.control=receiver-driven"]])
def test_noise_is_no_drift(verbena, settings, seed):
    assert not drift(verbena.run(*settings, "run.warmup=8ms", "run.duration=2ms",
                                 f"run.seed={seed}"))


def test_timed_events_keep_their_place_in_the_measured_time(verbena):
    results = verbena.run("star:hosts=65", "flow.f.to=h0", "fault.f.kind=link-down",
                          "fault.f.where=h1:1", "fault.f.at=100us")
    assert results["run"]["warmup_ns"] == 50_000


def test_a_flow_that_joins_is_no_drift(verbena):
    results = verbena.run("star:hosts=3", "flow.a.from=h1", "flow.a.to=h0", "flow.b.from=h2",
                          "flow.b.to=h0", "flow.b.start=1ms", "run.duration=3ms")
    assert not drift(results)
    assert results["flows"]["b"]["goodput_gbps"] == approx(15.8 * 2.05 / 3, rel=0.02)
