"""congestion-root and victim-flow name what arithmetic says, and nothing else."""

import collections
import random

import pytest

BRIEF = ["run.warmup=1ms", "run.duration=1ms"]
CONTROLS = ["off", "ib", "receiver-driven"]


def named(results, kind, what):
    return [name for finding in results["findings"] if finding["kind"] == kind
            for name in finding[what]]


def roots(results):
    return named(results, "congestion-root", "ports")


def victims(results):
    return named(results, "victim-flow", "flows")


def flow(name, senders, receivers, **keys):
    return [f"flow.{name}.{key}={value}"
            for key, value in {"from": senders, "to": receivers, **keys}.items()]


@pytest.mark.parametrize("settings", [
    [], ["fabric.link=4xEDR"], ["switch.buffer_per_vl=5KiB"], ["switch.shared_buffer=64KiB"],
    ["fabric.wire_delay=2us"], ["flow.victim.load=0.02", "run.duration=20ms"],
    *([f"flow.{name}.transport={transport}" for name in ("victim", "far", "near")]
      for transport in ("rc", "tcp", "iwarp"))], ids=str)
def test_parking_lot(verbena, examples, settings):
    root, victim = verbena.run(examples / "parking-lot.toml", *BRIEF, *settings)["findings"]
    assert (root["kind"], root["ports"], root["flows"]) == (
        "congestion-root", ["B:2"], ["far", "near"])
    assert "B:2, to H5" in root["text"] and "3 inputs" in root["text"]
    assert (victim["kind"], victim["ports"], victim["flows"]) == (
        "victim-flow", ["B:2"], ["victim"])
    assert "Flow victim" in victim["text"] and "credits at A:8" in victim["text"]


@pytest.mark.parametrize("link", ["4xQDR", "4xEDR"])
@pytest.mark.parametrize("control", CONTROLS[1:])
def test_parking_lot_under_control(verbena, examples, control, link):
    results = verbena.run(examples / "parking-lot.toml", f"congestion.control={control}",
                          f"fabric.link={link}", "run.duration=5ms")
    assert "B:2" in roots(results) and set(roots(results)) <= {"B:2", "A:8"}
    assert "Congestion control marked" in results["findings"][0]["text"]
    assert victims(results) == ["victim"]
    assert named(results, "victim-flow", "ports") == ["B:2"]


@pytest.mark.parametrize("control", CONTROLS)
def test_incast_of_32(verbena, control):
    senders = "[" + ",".join(f"h{host}" for host in range(1, 33)) + "]"
    results = verbena.run("fat-tree:radix=16,levels=2", *flow("incast", senders, "h0"),
                          f"congestion.control={control}", "run.warmup=5ms", "run.duration=5ms")
    assert roots(results) == ["leaf0:1"] and victims(results) == []


def test_another_vl_is_no_victim(verbena, examples):
    results = verbena.run(examples / "parking-lot.toml", *BRIEF, "flow.victim.sl=1",
                          f"sm.config={examples / 'vl-weights.conf'}", "flow.victim.load=0.5")
    assert roots(results) == ["B:2"] and victims(results) == []


def test_a_slow_receiver_is_a_root(verbena):
    [root] = verbena.run("star:hosts=2", *flow("a", "h1", "h0"), "sink.slow.hosts=h0",
                         "sink.slow.rate=8Gb/s", *BRIEF)["findings"]
    assert root["ports"] == ["sw0:1"] and "waited for credits from h0 for 75%" in root["text"]


def test_a_hot_spot_slows_the_background(verbena):
    results = verbena.run("fat-tree:radix=8,levels=2", *flow("hot", "h[1-6]", "h0"),
                          *flow("background", "h*", "h*", load=0.3), *BRIEF)
    assert roots(results) == ["leaf0:1"] and victims(results) == ["background"]


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("traffic", [dict(pattern="shift", shift=4), dict(load=0.6),
                                     dict(load=0.3, message="16KiB", transport="rc")], ids=str)
def test_no_congestion_no_finding(verbena, traffic, control):
    results = verbena.run("fat-tree:radix=8,levels=2", *flow("all", "h*", "h*", **traffic),
                          f"congestion.control={control}", "run.duration=1ms")
    assert results["findings"] == []


@pytest.mark.parametrize("seed", range(8))
def test_roots_are_the_outputs_that_are_asked_too_much(verbena, seed):
    dice = random.Random(seed)
    offered = collections.Counter()
    settings = []
    for host in range(6, 18):
        receiver, load = dice.randrange(6), dice.choice([0.4, 0.8])
        offered[f"sw0:{receiver + 1}"] += load
        settings += flow(f"f{host}", f"h{host}", f"h{receiver}", load=load)
    results = verbena.run("star:hosts=18", *settings, *BRIEF)
    assert set(roots(results)) == {port for port, load in offered.items() if load > 1}
    assert victims(results) == []


def test_many_roots_and_victims_make_few_findings(verbena):
    settings = []
    for group in range(12):
        hot, cold, first, second = (f"h{4 * group + i}" for i in range(4))
        settings += flow(f"hot{group}", f"[{first},{second},{cold}]", hot)
        settings += flow(f"cold{group}", first, cold)
    results = verbena.run("star:hosts=48", *settings, *BRIEF)
    assert len(results["findings"]) <= 10
    assert set(roots(results)) == {f"sw0:{4 * group + 1}" for group in range(12)}
    assert set(victims(results)) == {f"cold{group}" for group in range(12)}
