"""Oversubscribed trees, rails and tori under their default routes."""

import pytest
from pytest import approx

UD_GBPS = 32 * 2048 / 2082
TRAFFIC = ["flow.all.transport=ud", "run.warmup=150us", "run.duration=150us"]
TIGHT = ["fabric.vls=1", "switch.buffer_per_vl=4KiB"]


def shares(results):
    assert results["totals"]["dropped"] == 0
    return [host["goodput_gbps"] / UD_GBPS for host in results["flows"]["all"]["senders"]]


def shifted(verbena, topology, shift):
    return shares(verbena.run(topology, *TRAFFIC, "flow.all.pattern=shift",
                              f"flow.all.shift={shift}"))


@pytest.mark.parametrize("topology, shift, share", [
    ("fat-tree:radix=8,oversubscription=3", 6, 1 / 3),
    ("fat-tree:radix=8,oversubscription=2", 5, 1 / 2),
    ("fat-tree:radix=6,levels=3,oversubscription=2", 12, 1 / 2),
    ("rail:servers=8,rails=4,radix=16,oversubscription=2", 1, 1 / 2),
    # A ring on each rail needs no spine where a leaf holds the whole rail.
    ("rail:servers=8,rails=4,radix=16,oversubscription=2", 4, 1),
    # Across rails, along a rail of several leaves, and both at once.
    ("rail:servers=8,rails=4,radix=16", 1, 1),
    ("rail:servers=16,rails=2,radix=8", 10, 1),
    ("rail:servers=16,rails=2,radix=8", 11, 1),
    ("torus:dims=4x4", 4, 1),
    ("torus:dims=4x4", 8, 1),
])
def test_a_shift_gets_what_the_cables_allow(verbena, topology, shift, share):
    found = shifted(verbena, topology, shift)
    assert found == approx([share] * len(found), rel=0.03)


@pytest.mark.parametrize("topology, routing, settings", [
    ("fat-tree:radix=6,levels=3,oversubscription=2", "fat-tree", []),
    ("rail:servers=13,rails=3,radix=12,oversubscription=2", "fat-tree", ["switch.adaptive=free"]),
    ("torus:dims=7", "up-down", []),
    ("torus:dims=6x5,hosts=2", "torus", []),
    ("torus:dims=6x5,hosts=2", "torus", ["flow.group.pattern=multicast", "flow.group.from=h*7"]),
    ("torus:dims=4x2x5", "torus", ["switch.adaptive=free", "flow.all.sl=5"]),
], ids=str)
def test_full_load_does_not_deadlock_on_one_small_vl(verbena, topology, routing, settings):
    results = verbena.run(topology, *TRAFFIC, *TIGHT, *settings)
    assert results["subnet"]["routing"] == routing and sum(shares(results)) > 0


def test_the_same_load_deadlocks_a_torus_on_shortest_paths(verbena):
    results = verbena.run("torus:dims=6x5,hosts=2", *TRAFFIC, *TIGHT, "sm.routing=min-hop",
                          status=1)
    assert results["findings"][0]["kind"] == "deadlock"


def test_a_torus_that_lacks_a_cable_gets_up_down_routes(verbena):
    results = verbena.run("torus:dims=4x4", *TRAFFIC, "run.warmup=2ms", "flow.all.load=0.3",
                          "fault.cut.kind=link-down", "fault.cut.where=sw5:2", "fault.cut.at=20us")
    assert min(host["goodput_gbps"] for host in results["flows"]["all"]["senders"]) > 0.1 * UD_GBPS


def test_the_torus_engine_refuses_another_shape(verbena):
    assert "no torus" in verbena("run", "fat-tree:radix=4", "--set", "sm.routing=torus",
                                 status=2).stderr


def test_a_server_stands_for_its_adapters(verbena):
    verbena("topo", "rail:servers=4,rails=2,radix=8", "--write", "rails.topo")
    for topology, names in (("rail:servers=4,rails=2,radix=8", ["h6", "h7", "h2", "h3"]),
                            ("rails.topo", ["n3 mlx5_0", "n3 mlx5_1", "n1 mlx5_0", "n1 mlx5_1"])):
        flow = verbena.run(topology, "flow.a.from=[n3,n1]", "flow.a.to=n0",
                           "run.duration=20us")["flows"]["a"]
        assert [host["host"] for host in flow["senders"]] == names and len(flow["receivers"]) == 2
