"""Each example gives the answer at its top."""

import pytest
from pytest import approx


def goodput(results):
    return {name: flow["goodput_gbps"] for name, flow in results["flows"].items()}


def per_host(results, flow, side):
    return [host["goodput_gbps"] for host in results["flows"][flow][side]]


def test_point_to_point(verbena, examples):
    bulk = verbena.run(examples / "point-to-point.toml")["flows"]["bulk"]
    assert 31.3 <= bulk["goodput_gbps"] <= 31.6
    assert bulk["latency_ns"] == approx(dict.fromkeys(["mean", "p50", "p99", "max"], 639), abs=1.5)


def test_incast(verbena, examples):
    results = verbena.run(examples / "incast.toml")
    total = goodput(results)["incast"]
    assert 31.3 <= total <= 31.6
    assert per_host(results, "incast", "senders") == approx([total / 8] * 8, rel=0.02)
    assert results["totals"]["dropped"] == 0
    assert results["flows"]["incast"]["latency_ns"]["mean"] == approx(100_000, rel=0.05)


def test_parking_lot(verbena, examples):
    results = verbena.run(examples / "parking-lot.toml")
    assert goodput(results) == approx({"victim": 5.27, "far": 10.53, "near": 21.07}, rel=0.03)
    assert [(finding["kind"], finding["ports"], finding["flows"])
            for finding in results["findings"]] == [("congestion-root", ["B:2"], ["far", "near"]),
                                                    ("victim-flow", ["B:2"], ["victim"])]


def test_multicast(verbena, examples):
    results = verbena.run(examples / "multicast.toml")
    assert goodput(results)["news"] == approx(39 * 30.88, rel=0.01)
    assert per_host(results, "news", "receivers") == approx([0] + [30.88] * 39, rel=0.01)


def test_vl_weights(verbena, examples):
    rates = list(goodput(verbena.run(examples / "vl-weights.toml")).values())
    assert rates == approx([31.6 / 6, 31.6 * 2 / 6, 31.6 * 3 / 6], rel=0.01)


def test_vl_high_limit(verbena, examples):
    results = verbena.run(examples / "vl-high-limit.toml")
    assert goodput(results) == approx({"sl0": 31.6 * 8 / 9, "sl1": 31.6 / 9, "sl2": 0}, rel=0.01)
    silent, finding, root = sorted(results["findings"], key=lambda f: f["kind"] != "no-delivery")
    assert (silent["kind"], silent["flows"]) == ("no-delivery", ["sl2"])
    assert (finding["kind"], root["kind"]) == ("starved-vl", "congestion-root")
    assert "VL2 has weight 0" in finding["text"] and "flow sl2" in finding["text"]


def test_credit_loop(verbena, examples):
    finding, *effects = verbena.run(examples / "credit-loop.toml", status=1)["findings"]
    assert [effect["kind"] for effect in effects] == ["no-delivery"]
    assert finding["kind"] == "deadlock"
    assert sorted(port.split(":")[0] for port in finding["ports"]) == [f"sw{i}" for i in range(5)]
    assert all(port in finding["text"] for port in finding["ports"])


@pytest.mark.parametrize("routing", ["auto", "up-down"])
def test_credit_loop_is_avoided(verbena, examples, routing):
    results = verbena.run(examples / "credit-loop.toml", f"sm.routing={routing}")
    assert {finding["kind"] for finding in results["findings"]} <= {"congestion-root",
                                                                    "victim-flow"}
    assert min(per_host(results, "around", "senders")) > 1


def test_fat_tree_648(verbena, examples):
    results = verbena.run(examples / "fat-tree-648.toml")
    rates = per_host(results, "all", "senders")
    assert len(rates) == 648 and min(rates) >= 31
    assert results["totals"]["data_hops"] == approx(3 * results["totals"]["delivered"], rel=0.01)
