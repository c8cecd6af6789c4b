"""The dragonfly engine, and detours through an intermediate group."""

import pytest

DRAGONFLY = "dragonfly:groups=9,switches=4,hosts=2"
UD_GBPS = 32 * 2048 / 2082
UNIFORM = ["flow.all.transport=ud", "run.warmup=150us", "run.duration=150us"]
# Each group's 8 hosts send to the next group, to which there is one link.
TO_NEXT_GROUP = [*UNIFORM, "flow.all.pattern=shift", "flow.all.shift=8"]
SMALL_TO_NEXT_GROUP = ["dragonfly:groups=4,switches=2,hosts=2", *TO_NEXT_GROUP, "flow.all.shift=4"]
TIGHT = ["fabric.vls=2", "switch.buffer_per_vl=4KiB"]


def shares(results):
    assert results["totals"]["dropped"] == 0
    return [host["goodput_gbps"] / UD_GBPS for host in results["flows"]["all"]["senders"]]


def mean_share(results):
    return sum(shares(results)) / len(shares(results))


def test_detours_multiply_what_one_group_sends_to_the_next(verbena):
    minimal = verbena.run(DRAGONFLY, *TO_NEXT_GROUP)
    assert minimal["subnet"]["routing"] == "dragonfly"
    assert mean_share(minimal) == pytest.approx(1 / 8, rel=0.02)
    # A group's other 7 links each carry the first half of one detour and the second of another.
    for mode in ("free", "bounded"):
        adaptive = verbena.run(DRAGONFLY, *TO_NEXT_GROUP, f"switch.adaptive={mode}")
        assert 3.5 / 8 < mean_share(adaptive) < (1 + 7 / 2) / 8 * 1.02


def test_uniform_traffic_loses_little(verbena):
    minimal = verbena.run(DRAGONFLY, *UNIFORM)
    adaptive = verbena.run(DRAGONFLY, *UNIFORM, "switch.adaptive=free")
    assert mean_share(adaptive) > 0.95 * mean_share(minimal) > 0.75


@pytest.mark.parametrize("topology, settings", [
    (DRAGONFLY, []),
    (DRAGONFLY, ["switch.adaptive=free", "switch.detour_bias=0"]),
    (DRAGONFLY, ["switch.adaptive=bounded", "switch.detour_bias=0", "flow.all.sl=5"]),
    (DRAGONFLY, ["switch.adaptive=free", "flow.all.pattern=shift", "flow.all.shift=16",
                 "flow.group.pattern=multicast", "flow.group.from=h?"]),
    ("dragonfly:groups=4,switches=5,hosts=3", ["switch.adaptive=free", "switch.detour_bias=0"]),
    ("dragonfly:groups=8,switches=2,hosts=4", ["switch.adaptive=free", "switch.detour_bias=0"]),
], ids=str)
def test_full_load_does_not_deadlock_on_two_small_vls(verbena, topology, settings):
    results = verbena.run(topology, *UNIFORM, *TIGHT, *settings)
    assert results["subnet"]["routing"] == "dragonfly" and min(shares(results)) > 0


def test_the_same_load_deadlocks_without_the_engines_vls(verbena):
    results = verbena.run(DRAGONFLY, *UNIFORM, *TIGHT, "sm.routing=min-hop", status=1)
    assert results["findings"][0]["kind"] == "deadlock"


def test_no_packet_crosses_more_than_five_switches(verbena):
    totals = verbena.run(DRAGONFLY, *TO_NEXT_GROUP, "switch.adaptive=free", "switch.detour_bias=0",
                         "flow.all.shift=20")["totals"]
    assert 4 * totals["delivered"] < totals["data_hops"] <= 5 * totals["sent"]


def test_rtl_arbiters_choose_the_same_vls(verbena):
    settings = [*SMALL_TO_NEXT_GROUP, "switch.adaptive=free", "run.warmup=0", "run.duration=60us"]
    in_rtl = verbena.run(*settings, "blocks.mode=lockstep", "blocks.nodes=sw[0-1]")
    assert in_rtl["flows"] == verbena.run(*settings)["flows"]


def test_detours_return_with_a_global_link(verbena):
    settings = [*SMALL_TO_NEXT_GROUP, "switch.adaptive=free", "run.warmup=2500us"]
    mended = verbena.run(*settings, "fault.cut.kind=link-down", "fault.cut.where=sw0:4",
                         "fault.cut.at=20us", "fault.cut.until=1ms")
    assert mended["totals"]["dropped"] > 0
    assert mended["flows"]["all"]["goodput_gbps"] == pytest.approx(
        verbena.run(*settings)["flows"]["all"]["goodput_gbps"], rel=0.03)


@pytest.mark.parametrize("setting, cause", [
    ("fabric.vls=1", "needs 2 VLs"), ("sm.config=qos.conf", "SL-to-VL tables")])
def test_it_says_when_it_cannot_have_its_vls(verbena, setting, cause):
    verbena.write("qos.conf", "qos TRUE\n")
    command = ["run", DRAGONFLY, "--set", setting, "--set", "run.duration=1us"]
    warned = verbena(*command).stderr
    assert cause in warned and "up-down routes" in warned
    assert cause in verbena(*command, "--set", "sm.routing=dragonfly", status=2).stderr


def test_another_shape_is_refused(verbena):
    said = verbena("run", "ring:switches=5", "--set", "sm.routing=dragonfly", status=2).stderr
    assert "no dragonfly" in said
