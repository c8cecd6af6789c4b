"""Hardware profiles, cables, and stock perftest beside real adapters' logs."""

import re
import sys

import pytest
from pytest import approx

from conftest import BUILD, ROOT

sys.path.append(str(ROOT / "tb/accuracy"))
from perftest import SOURCES, bench_for, hardware_curves  # noqa: E402
from targets import LARGE, TARGETS  # noqa: E402

AUTO = "fabric.hardware=auto"
PAIR = ["flow.f.from=h0", "flow.f.to=h1", "fabric.mtu=4096", "flow.f.message=64KiB",
        "run.duration=400us"]
PROFILES = BUILD / "share/verbena/profiles"
# Where the curves bend. `./dev accuracy` measures every size.
LATENCY_SIZES = {2, 32, 128, 256, 1024, 2048, 4096, 8192, 32768}
BANDWIDTH_SIZES = {2, 512, 4096, 1 << 20}
MIXED = """Switch 4 "sw"
[1] "slow"[1] w=4 s=2
[2] "edr"[1] w=4 s=4 e=2

Ca 1 "slow"
[1] "sw"[1] w=4 s=2

Ca 1 "edr"
[1] "sw"[2] w=4 s=4 e=2
"""


def flow(verbena, *settings):
    return verbena.run("star:hosts=2", AUTO, *PAIR, *settings)


def goodput(results):
    return results["flows"]["f"]["goodput_gbps"]


def kinds(results):
    return [finding["kind"] for finding in results["findings"]]


@pytest.mark.parametrize("target", TARGETS, ids=lambda t: f"{t.source}-{t.tool}-{t.tolerance}")
def test_perftest_agrees_with_hardware(verbena, target):
    hardware = hardware_curves()[target.source, target.tool]
    if target.tool.endswith("_lat"):
        sizes = LATENCY_SIZES & set(hardware)
    else:
        sizes = BANDWIDTH_SIZES if target.share < 1 else {min(max(hardware), 16 * LARGE)}
    with bench_for(verbena.program, SOURCES[target.source]) as bench:
        errors = target.errors(bench.measure(target.tool, sizes), hardware)
    assert errors and target.within(errors) == len(errors), errors


def test_a_program_sees_the_time_of_its_posts(verbena):
    """One request after another, whatever the pace of the machine."""
    with bench_for(verbena.program, SOURCES["H1"]) as bench:
        rates = [bench.measure("ib_write_bw", [2])[2] / (2 * 8 / 1000) for _ in range(2)]
    assert rates[0] == approx(1000 / 386, rel=0.01) and rates[1] == approx(rates[0], rel=0.002)


@pytest.mark.parametrize("link, profile, gbps", [
    ("4xDDR", "qdr", 15.45), ("4xQDR", "qdr", 30.7), ("4xFDR10", "qdr", 38.6),
    ("4xFDR", "fdr", 52.4), ("4xEDR", "edr", 96.6), ("4xHDR", "hdr", 196.2),
    ("4xNDR", "ndr", 392.3), ("4xXDR", "xdr", 2 * 392.3)])
def test_auto_follows_the_link_and_fills_100_metres(verbena, link, profile, gbps):
    results = flow(verbena, f"fabric.link={link}", "fabric.cable_length=100m")
    assert results["run"]["hardware"] == [profile] and kinds(results) == []
    assert goodput(results) == approx(gbps, rel=0.015)


def test_auto_is_the_default_and_goes_node_by_node(verbena):
    said = verbena("run", verbena.write("mixed.net", MIXED)).stdout
    assert re.search(r"^Hardware (edr and qdr|qdr and edr)$", said, re.MULTILINE), said


def test_a_key_overrides_the_profile(verbena):
    results = flow(verbena, "fabric.link=4xEDR", "fabric.link_overhead=0.25")
    assert goodput(results) == approx(75 * 4096 / 4122, rel=0.005)


@pytest.mark.parametrize("both_ways", [False, True])
def test_the_message_rate_holds_senders_and_receivers(verbena, both_ways):
    results = verbena.run("star:hosts=3", AUTO, "fabric.link=4xNDR", "flow.f.to=h0",
                          "flow.f.from=" + ("[h1,h2]" if both_ways else "h1"), "flow.f.message=8",
                          "nic.message_rate=50M/s")
    assert goodput(results) == approx(50e6 * 8 * 8 / 1e9, rel=0.01)


def test_a_copied_profile_can_be_changed(verbena):
    text = (PROFILES / "edr.toml").read_text()
    same = flow(verbena, "fabric.link=4xEDR", f"fabric.hardware={verbena.write('a.toml', text)}")
    assert same["flows"] == flow(verbena, "fabric.link=4xEDR")["flows"]
    verbena.write("b.toml", text.replace("pcie_lanes = 16", "pcie_lanes = 8"))
    narrow = flow(verbena, "fabric.link=4xEDR", "fabric.hardware=b.toml")
    assert goodput(narrow) == approx(8 * 8 * 128 / 130 * 256 / 280, rel=0.01)


@pytest.mark.parametrize("profile", sorted(PROFILES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_value_names_its_source(profile):
    values = [line for line in profile.read_text().splitlines() if re.match(r"\w+ =", line)]
    assert len(values) == 22 and all(re.search(r"# \w", line) for line in values)


def test_a_bus_that_limits_its_link_is_pointed_out(verbena):
    said = verbena("run", "star:hosts=2", "--set", "fabric.link=12xQDR").stderr
    assert "the PCIe link of h0 carries 58 Gb/s of its port's 96" in said


@pytest.mark.parametrize("settings, extra_ns", [
    (["fabric.cable_length=30m"], 2 * 140), (["cable.a.where=h1", "cable.a.length=0.1km"], 490),
    (["cable.a.where=[sw0:1, h1]", "cable.a.length=4m", "cable.b.where=h0",
      "cable.b.wire_delay=50ns"], 10 + 40)])
def test_a_metre_takes_5_ns(verbena, settings, extra_ns):
    def latency(*more):
        return flow(verbena, "flow.f.load=0.1", *more)["flows"]["f"]["latency_ns"]["mean"]

    assert latency(*settings) - latency() == approx(extra_ns, abs=2)


@pytest.mark.parametrize("settings, remedy", [
    (["fabric.cable_length=100m", "switch.buffer_per_vl=32KiB"], "switch.buffer_per_vl"),
    (["fabric.cable_length=100m", "nic.buffer_per_vl=32KiB"], "nic.buffer_per_vl"),
    (["cable.a.where=h0", "cable.a.length=200m"], "switch.buffer_per_vl"),
    (["fabric.cable_length=500m"], "No buffer is enough")])
def test_a_credit_limit_is_found_with_its_remedy(verbena, settings, remedy):
    results = flow(verbena, "fabric.link=4xNDR", *settings)
    assert kinds(results) == ["credit-limited"]
    text = results["findings"][0]["text"]
    share = int(re.search(r"only (\d+)%", text)[1]) / 100
    assert remedy in text and goodput(results) == approx(392.3 * share, rel=0.05)
    if needed := re.search(r'needs (\S+) = "(\w+)"', text):
        mended = flow(verbena, "fabric.link=4xNDR", *settings, f"{needed[1]}={needed[2]}")
        assert kinds(mended) == [] and goodput(mended) == approx(392.3, rel=0.015)


def test_congestion_on_long_cables_is_no_credit_limit(verbena):
    results = verbena.run("star:hosts=9", AUTO, "fabric.link=4xNDR", "fabric.cable_length=200m",
                          "flow.f.to=h0", "cable.a.where=h0", "cable.a.length=3m")
    assert "credit-limited" not in kinds(results)


@pytest.mark.parametrize("settings, message", [
    (["fabric.hardware=ddr"], "one of auto, ideal, qdr"),
    (["fabric.hardware=absent.toml"], "absent.toml"),
    (["fabric.hardware=bad.toml"], 'bad.toml:2: unknown key "nic.latancy"'),
    (["fabric.cable_length=3"], "a length with a unit"),
    (["fabric.cable_length=3m", "fabric.wire_delay=1ns"], "give one of them"),
    (["cable.a.where=h7", "cable.a.length=3m"], "h7"),
    (["cable.a.where=h0"], "needs `where`, and `length`"),
    (["nic.message_rate=fast"], 'such as "200M/s"')])
def test_bad_settings_are_refused(verbena, settings, message):
    verbena.write("bad.toml", '[nic]\nlatancy = "1us"\n')
    sets = [word for setting in settings for word in ("--set", setting)]
    assert message in verbena("run", "star:hosts=2", *sets, status=2).stderr
