"""A run that lost packets, was cut off or delivered nothing says so, and no rate is impossible."""

import csv
import re

import pytest
from pytest import approx

STAR = "star:hosts=3"
ACROSS = ["flow.f.from=h1", "flow.f.to=h2"]
UNITS_MS = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}


def fault(name="f", **keys):
    return [f"fault.{name}.{key}={value}" for key, value in keys.items()]


def of_kind(results, kind):
    return [finding for finding in results["findings"] if finding["kind"] == kind]


def kinds(results):
    return {finding["kind"] for finding in results["findings"]}


def length_ms(outage):
    number, unit = re.search(r" for ([\d.]+) (\w+)", outage["text"]).groups()
    return float(number) * UNITS_MS[unit]


@pytest.mark.parametrize("transport", ["uc", "rc", "tcp"])
def test_a_sender_without_a_cable_is_an_outage_although_it_catches_up(verbena, transport):
    results = verbena.run(STAR, *ACROSS, "flow.f.load=0.1", f"flow.f.transport={transport}",
                          *fault(kind="link-down", where="h1:1", at="1ms", until="6ms"),
                          "run.warmup=0", "run.duration=10ms")
    outage = of_kind(results, "outage")[0]
    assert (outage["ports"], outage["flows"]) == (["h1:1"], ["f"])
    assert length_ms(outage) == approx(5, abs=0.3)


def test_an_unplugged_receiver_loses_packets_and_rc_waits_for_its_timeout(verbena):
    results = verbena.run(STAR, *ACROSS, "flow.f.transport=rc",
                          *fault(kind="link-down", where="h2:1", at="100us", until="1ms"),
                          "run.warmup=0", "run.duration=3ms")
    [loss] = of_kind(results, "packet-loss")
    assert f"{results['totals']['dropped']:,} packets of flow f" in loss["text"]
    assert "sw0:3" in loss["ports"] and "link was down" in loss["text"]
    assert length_ms(of_kind(results, "outage")[0]) == approx(0.9, abs=0.2)

    one_message = verbena.run(STAR, *ACROSS, "flow.f.transport=rc", "flow.f.pattern=sequence-once",
                              "flow.f.message=1MiB", "run.warmup=0", "run.duration=70ms",
                              *fault(kind="link-down", where="h2:1", at="100us", until="1ms"))
    assert length_ms(of_kind(one_message, "outage")[1]) == approx(4.096e-3 * 2**14, rel=0.01)
    assert one_message["totals"]["delivered"] == 2**20 // 2048


def test_a_cut_between_switches_is_an_outage(verbena):
    net = verbena.write("two.net", 'Switch 2 "A"\n[1] "h1"[1]\n[2] "B"[2]\n\nSwitch 2 "B"\n'
                                   '[1] "h2"[1]\n\nHca 1 "h1"\n\nHca 1 "h2"\n')
    results = verbena.run(net, *ACROSS,
                          *fault(kind="link-down", where="A:2", at="1ms", until="3ms"),
                          "run.duration=5ms")
    [outage] = of_kind(results, "outage")
    assert length_ms(outage) == approx(2, abs=0.3)


def test_bit_errors_are_losses_and_no_outage(verbena):
    results = verbena.run(STAR, *ACROSS, *fault(kind="bit-errors", where="h2:1", rate=1e-6),
                          "run.duration=2ms")
    [loss] = results["findings"]
    assert (loss["kind"], loss["ports"]) == ("packet-loss", ["h2:1"])
    assert "bit errors" in loss["text"]


def test_a_fault_that_touches_no_flow_is_no_finding(verbena):
    results = verbena.run("star:hosts=4", *ACROSS, *fault(kind="link-down", where="h3:1"))
    assert results["findings"] == []


@pytest.mark.parametrize("where", ["sw0", "h0"])
def test_the_manager_sweeps_as_soon_as_its_own_port_is_back(verbena, where):
    results = verbena.run(STAR, "flow.f.from=h0", "flow.f.to=h2", "flow.f.load=0.1",
                          "flow.f.arrivals=periodic", *fault(kind="reset", where=where, at="100us"),
                          "run.warmup=1ms", "run.duration=1ms")
    assert results["flows"]["f"]["goodput_gbps"] == approx(3.16, rel=0.05)
    assert max(map(length_ms, of_kind(results, "outage"))) < 0.5


def test_multicast_copies_without_a_member_are_no_losses(verbena):
    results = verbena.run("fat-tree:radix=4", "flow.m.from=[h0,h2]", "flow.m.to=h7",
                          "flow.m.pattern=multicast", "flow.m.load=0.2")
    totals = results["totals"]
    assert (totals["dropped"], results["findings"]) == (0, [])
    assert totals["unclaimed"] == approx(totals["sent"], abs=4)


@pytest.mark.parametrize("settings, cause", [
    (["flow.f.pattern=sequence-once", "run.warmup=100us"], "run.warmup = 0"),
    (["flow.f.start=1s"], "before its start"),
    (["flow.f.gap=1s"], "no message was due"),
    (["run.duration=100ns"], "under way"),
    (["flow.f.transport=tcp", "offload.loss=1"], "under way")])
def test_a_flow_that_delivers_nothing_fails_the_run(verbena, settings, cause):
    [finding] = verbena.run(STAR, *ACROSS, *settings, status=1)["findings"]
    assert (finding["kind"], finding["flows"]) == ("no-delivery", ["f"])
    assert cause in finding["text"]


def test_a_flow_that_another_finding_explains_does_not(verbena):
    results = verbena.run(STAR, *ACROSS, *fault(kind="link-down", where="h2:1"))
    assert kinds(results) == {"unreachable", "outage", "packet-loss", "no-delivery"}


def test_a_port_has_the_rate_at_which_it_carried_its_bytes(verbena):
    results = verbena.run(STAR, *ACROSS, "fabric.link=4xEDR", "run.warmup=0", "run.duration=1ms",
                          *fault("cut", kind="link-down", where="h1:1", at="900us"),
                          *fault("reset", kind="reset", where="h1", at="950us"))
    [port] = [port for port in results["ports"] if port["node"] == "h1"]
    assert (port["link"], port["utilisation"]) == ("4xEDR", approx(0.9, abs=0.01))


@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.parametrize("settings", [
    [], ["flow.uniform.transport=rc", "fabric.mtu=4096"],
    ["sink.s.hiccup_length=9us", "sink.s.hiccup_interval=60us"]])
def test_no_host_exceeds_its_link(verbena, seed, settings):
    flow = verbena.run("fat-tree:radix=4", "run.duration=20us", f"run.seed={seed}",
                       *settings)["flows"]["uniform"]
    for side in ("senders", "receivers"):
        rates = [host["goodput_gbps"] for host in flow[side]]
        assert max(rates) <= 32 * 4096 / 4122
        assert sum(rates) == approx(flow["goodput_gbps"], abs=1e-4)
    assert flow["goodput_gbps"] > 8 * 20


def test_no_bin_of_the_time_series_exceeds_the_link(verbena):
    verbena.run(STAR, *ACROSS, "fabric.link=1xSDR", "fabric.mtu=4096", "run.duration=200us")
    with open(verbena.folder / "out/timeseries.csv", newline="") as file:
        rates = [float(row["goodput_gbps"]) for row in csv.DictReader(file)]
    assert max(rates) <= 2
    assert rates[10:-10] == approx([2 * 4096 / 4122] * 80, rel=0.01)
