"""The comparisons of docs/accuracy.md that no example makes."""

import pytest
from pytest import approx

# ib_flit_sim has no headers and no wire delay.
HEADERS = 31.6 / 31.88
NO_WIRE = "fabric.wire_delay=0"


@pytest.mark.parametrize("senders, microseconds", [(8, 103), (35, 444)])
def test_incast_agrees_with_the_flit_model(verbena, examples, senders, microseconds):
    flow = verbena.run(examples / "incast.toml", NO_WIRE, "flow.incast.from=h*", "run.warmup=2ms",
                       f"fabric.topology=star:hosts={senders + 1}")["flows"]["incast"]
    assert flow["goodput_gbps"] == approx(31.88 * HEADERS, rel=0.005)
    assert flow["latency_ns"]["mean"] == approx(microseconds * 1000, rel=0.04)


@pytest.mark.parametrize("pattern, rate", [("shift", 31.88), ("uniform", 31.4)])
def test_a_fat_tree_agrees_with_the_flit_model(verbena, examples, pattern, rate):
    flow = verbena.run(examples / "fat-tree-648.toml", NO_WIRE, "fabric.topology=fat-tree:radix=12",
                       "flow.all.shift=6", f"flow.all.pattern={pattern}", "run.warmup=1ms",
                       "run.duration=3ms")["flows"]["all"]
    assert flow["goodput_gbps"] / 72 == approx(rate * HEADERS, rel=0.005)
    assert pattern == "uniform" or flow["latency_ns"]["mean"] == approx(800, rel=0.03)


@pytest.mark.parametrize("link, gbps", [("4xEDR", 100), ("4xHDR", 200), ("4xNDR", 400)])
def test_on_ideal_hardware_rc_fills_a_link_but_for_its_headers(verbena, examples, link, gbps):
    flow = verbena.run(examples / "point-to-point.toml", f"fabric.link={link}", "fabric.mtu=4096",
                       "flow.bulk.transport=rc", "flow.bulk.message=64KiB")["flows"]["bulk"]
    assert flow["goodput_gbps"] == approx(gbps * 4096 / (4096 + 26), rel=0.002)
