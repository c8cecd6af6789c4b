"""Faults, timed in a scenario or from ibsim's scripts."""

import re

import pytest
from pytest import approx

from support.live import eventually, fields

TREE = "fat-tree:radix=4"
LINE_RATE = 32 * 2048 / 2074
ACROSS = ["flow.a.from=h1", "flow.a.to=h7"]


def kinds(results):
    return {finding["kind"] for finding in results["findings"]}


def fault(**keys):
    return [f"fault.f.{key}={value}" for key, value in keys.items()]


@pytest.mark.parametrize("keys", [
    dict(kind="link-down", where="spine0"), dict(kind="link-down", where="spine1"),
    dict(kind="link-down", where="h7:1", until="200us"), dict(kind="reset", where="leaf3"),
    dict(kind="reset", where="h1"), dict(kind="reset", where="h7"), dict(kind="reset", where="h0"),
    dict(kind="bit-errors", where="leaf3", rate=1e-4, until="500us")])
def test_traffic_resumes(verbena, keys):
    settings = [*ACROSS, *fault(at="100us", **keys), "run.warmup=3ms"]
    results = verbena.run(TREE, *settings, "run.duration=1ms")
    assert kinds(results) <= {"outage", "packet-loss"}
    assert ("packet-loss" in kinds(results)) == (results["totals"]["dropped"] > 0)
    assert results["flows"]["a"]["goodput_gbps"] == approx(LINE_RATE, rel=0.01)
    again = verbena.run(TREE, *settings, "run.duration=1ms")
    assert {**results, "cost": 0} == {**again, "cost": 0}


def test_a_host_that_stays_cut_off(verbena):
    results = verbena.run(TREE, *ACROSS, *fault(kind="link-down", where="h7:1"), "run.warmup=1ms")
    assert results["flows"]["a"]["goodput_gbps"] == 0
    assert kinds(results) == {"unreachable", "outage", "packet-loss", "no-delivery"}


def test_bit_errors_cost_what_arithmetic_says(verbena):
    results = verbena.run("star:hosts=2", "flow.a.from=h0", "flow.a.to=h1", "run.duration=20ms",
                          *fault(kind="bit-errors", where="sw0:1", rate=1e-6))
    totals = results["totals"]
    assert totals["dropped"] / totals["sent"] == approx(1 - (1 - 1e-6) ** (2074 * 8), rel=0.15)
    assert results["flows"]["a"]["goodput_gbps"] > 0.97 * LINE_RATE


@pytest.mark.parametrize("keys, times", [(dict(repeat=3), 3), ({}, 5)])
def test_a_link_flaps(verbena, keys, times):
    results = verbena.run("star:hosts=3", "flow.a.from=h1", "flow.a.to=h2", "run.warmup=0",
                          "run.duration=10ms", *fault(kind="link-down", where="h1:1", at="500us",
                                                      until="1500us", every="2ms", **keys))
    [outage] = [finding for finding in results["findings"] if finding["kind"] == "outage"]
    assert f"not active {times} times" in outage["text"]
    assert results["flows"]["a"]["goodput_gbps"] == approx(LINE_RATE * (1 - times / 10), rel=0.1)


def test_repeats_take_no_memory(verbena):
    def peak(duration):
        return verbena.run("star:hosts=3", "flow.a.from=h0", "flow.a.to=h1", "flow.a.load=0.0001",
                           f"run.duration={duration}",
                           *fault(kind="link-down", where="h2:1", until="100us",
                                  every="500us"))["cost"]["peak_rss_bytes"]

    assert peak("5s") - peak("500ms") < 500_000


def test_opensm_mends_a_timed_fault(verbena):
    cut = [f"fault.{name}.{key}" for name, where in (("a", "leaf0:3"), ("b", "leaf1:4"))
           for key in ("kind=link-down", f"where={where}")]
    results = verbena.run(TREE, "sm.manager=opensm", "flow.a.from=[h0,h1]", "flow.a.to=[h6,h7]",
                          "flow.a.load=0.01", "flow.a.arrivals=periodic", *cut, "run.warmup=3s",
                          "run.duration=10ms")
    assert results["totals"]["dropped"] > 0
    assert kinds(results) == {"outage", "packet-loss"}
    assert results["flows"]["a"]["goodput_gbps"] == approx(0.02 * LINE_RATE, rel=0.03)


@pytest.mark.parametrize("keys, message", [
    (dict(kind="flood", where="h0"), "one of link-down"),
    (dict(kind="reset", where="leaf0:1"), "a whole node"),
    (dict(kind="reset", where="leaf9"), "no node is named"),
    (dict(kind="bit-errors", where="h0"), "needs `where` and `rate`"),
    (dict(kind="mad-loss", where="h0", rate=2), "rate"),
    (dict(kind="link-down", where="h0", rate=1), "does not apply"),
    (dict(kind="link-down", where="h0", at="2us", until="1us"), "later than"),
    (dict(kind="link-down", where="h0", until="2ms", every="2ms"), "strikes again"),
    (dict(kind="reset", where="h0", repeat=2), "needs `every`")])
def test_bad_faults(verbena, keys, message):
    sets = [word for setting in fault(**keys) for word in ("--set", setting)]
    assert message in verbena("run", TREE, *sets, status=2).stderr


def test_ibsim_moves_cables(up):
    fabric = up(TREE)

    def neighbour():
        return re.findall(r'==>.* (\d)\[ +\] "(\w+)"', fabric("iblinkinfo", "-D", "0", host="h7"))

    def settles(*inactive):
        eventually(lambda: len(fabric.ctl("status")["inactive_links"]) == len(inactive))

    fabric.script('\ufeff# moved\r\n\r\nUnlink "h7"\r\n  UNLINK  "leaf1"[2]\r\n'
                  'link "h7"[1] "leaf1"[2]\r\n')
    eventually(lambda: "Active" in fabric("ibstat", host="h7"))
    assert neighbour() == [("2", "leaf1")]
    assert "not linked" in fabric.script('Unlink "h3"[1]', status=2)
    assert "free" in fabric.script('ReLink "h3"[1]', status=2)
    fabric.script('Unlink "leaf1"[2]\nReLink "h3"\nLink "leaf3"[2] "h7"[1]\nClear "spine0"')
    settles("leaf0", "leaf1", "leaf2", "leaf3")
    assert fabric.ctl("regs", "spine0", "address")["port[0].address"]["lid"] == 0
    fabric.script('ReLink "spine0"')
    settles()
    assert neighbour() == [("2", "leaf3")]


def test_ibsim_sets_values(verbena, up):
    fabric = up("star:hosts=3", "--sm", "none")
    fabric.opensm()
    verbena.write("inner", 'PerformanceSet "sw0"[2] PortCounters.SymbolErrorCounter=77\nWait 1\n')
    fabric.script('Guid "h1" 0xabc\nGuid "h1"[1] 0xabd\nBaselid "h2"[1] 40 2\n!inner\n'
                  'Error "h1"[1] 100 16\n')
    info = fields(fabric("smpquery", "-D", "nodeinfo", "0,1,2"))
    assert (int(info["Guid"], 16), int(info["PortGuid"], 16)) == (0xabc, 0xabd)
    fabric("smpquery", "-t", "20", "-D", "nodedesc", "0,1,2", status=255)
    assert "Base lid: 40\n\t\tLMC: 2" in fabric("ibstat", host="h2")
    switch = fabric.ctl("regs", "sw0", "address")["port[0].address"]["lid"]
    assert fields(fabric("perfquery", switch, 2))["SymbolErrorCounter"] == "77"


def test_ibsim_reports(up):
    fabric = up(TREE)
    ends = fabric.lid("h1"), fabric.lid("h7")
    hops = re.findall(r'^\[(\d)\] -> .*"(\w+)"', fabric("ibtracert", *ends), re.MULTILINE)
    assert re.findall(r'^\[(\d)\] -> "(\w+)"', fabric.script("Route %d %d" % ends), re.M) == hops
    assert len(hops) == 4
    switch = fabric.ctl("regs", "leaf0", "address")["port[0].address"]["lid"]
    for route, links in (((ends[0], switch), 1), ((switch, ends[1]), 3), ((switch, switch), 0)):
        assert fabric.script("Route %d %d" % route).count(" -> ") == links
    assert f'"leaf0"[2]\t lid {ends[0]} lmc 0  4x 10.0G Active/LinkUp' in fabric.script('Dump "h1"')
    assert "dumped 14 nodes" in fabric.script("Dump")


def test_a_bad_line_is_named_and_the_script_goes_on(up):
    fabric = up(TREE)
    said = fabric.script('Unlnk "h1"\nUnlink "h1"[9]\nWait soon\nUnlink "h1"\n', status=2)
    assert re.findall(r"^script:(\d)", said, re.MULTILINE) == ["1", "2", "3"]
    assert 'did you mean "unlink"' in said
    assert fabric.ctl("status")["active_links"] == 15
