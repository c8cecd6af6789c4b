"""RTL blocks in a fabric."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from conftest import outcome_of

BLOCKS = Path(__file__).parents[2] / "rtl_models" / "blocks"
SHORT = ["run.warmup=20us", "run.duration=300us"]
PAIR = ["flow.a.from=h0", "flow.a.to=h1", "run.duration=20us"]


def as_vcd(file):
    return subprocess.run(["fst2vcd", file], check=True, capture_output=True, text=True).stdout


def assert_same_in_all_modes(verbena, source, *settings, status=0):
    model, rtl, lockstep = (verbena.run(source, f"blocks.mode={mode}", *settings, status=status)
                            for mode in ("model", "rtl", "lockstep"))
    assert 0 == model["cost"]["rtl_cycles"] < rtl["cost"]["rtl_cycles"]
    assert model["totals"]["delivered"] > 0
    assert outcome_of(model) == outcome_of(rtl) == outcome_of(lockstep)


@pytest.mark.parametrize("name, settings, status", [
    ("point-to-point", SHORT, 0), ("incast", SHORT, 0), ("parking-lot", SHORT, 0),
    ("multicast", SHORT, 0), ("vl-weights", SHORT, 0), ("vl-high-limit", SHORT, 0),
    ("credit-loop", [], 1), ("fat-tree-648", ["run.warmup=0", "run.duration=20us"], 0)])
def test_examples(verbena, examples, name, settings, status):
    assert_same_in_all_modes(verbena, examples / f"{name}.toml", *settings, status=status)


def test_faults_and_a_shared_buffer(verbena):
    assert_same_in_all_modes(
        verbena, "fat-tree:radix=4", "switch.buffer_per_vl=4KiB", "switch.shared_buffer=200KiB",
        "flow.a.sl=0", "flow.b.sl=5", "flow.b.message=[64,9000]", "flow.c.pattern=multicast",
        "flow.c.from=h2", "fault.r.kind=reset", "fault.r.where=leaf2", "fault.r.at=100us",
        "fault.e.kind=bit-errors", "fault.e.where=spine0", "fault.e.rate=1e-6", "run.duration=2ms")


def test_blocks_and_nodes_are_chosen(verbena):
    def cycles(*settings):
        results = verbena.run("star:hosts=3", *PAIR, "blocks.mode=rtl", *settings)
        return results["cost"]["rtl_cycles"]

    by_block = [cycles(f"blocks.only={name}") for name in ("credit_control", "vl_arbiter")]
    by_node = [cycles(f"blocks.nodes={name}") for name in ("sw0", "h*")]
    assert min(by_block + by_node) > 0
    assert sum(by_node) == cycles() == sum(by_block) + cycles("blocks.only=mft")


def test_an_idle_block_is_not_clocked(verbena):
    short, long = (verbena.run("star:hosts=2", "blocks.mode=rtl", "flow.a.pattern=sequence-once",
                               "run.warmup=0", f"run.duration={time}")["cost"]["rtl_cycles"]
                   for time in ("1ms", "1s"))
    assert short == long


@pytest.mark.parametrize("mode", ["rtl", "lockstep"])
def test_opensm_brings_rtl_up(up, mode):
    fabric = up("fat-tree:radix=8", "--sm", "none", "--set", f"blocks.mode={mode}")
    fabric.opensm("-R", "ftree", "-Q")
    assert fabric.ctl("status")["inactive_links"] == []
    assert "PortXmitData" in fabric("perfquery", fabric.lid("h31"))


def test_a_wave(verbena):
    plain = verbena.run("star:hosts=2", *PAIR)
    waved = verbena.run("star:hosts=2", *PAIR, options=["--wave", "sw0", "--wave", "h1"])
    assert outcome_of(plain) == outcome_of(waved)
    vcd = as_vcd(verbena.folder / "out" / "sw0.fst")
    assert {"port2_vl_arbiter", "port1_credit_control", "chip_mft"} <= set(
        re.findall(r"\$scope module (\w+)", vcd))
    assert re.search(r"\$var .*_q\b", vcd)
    end_ns = plain["subnet"]["up_after_ns"] + 70_000
    last_ps = int(re.findall(r"^#(\d+)", vcd, re.MULTILINE)[-1])
    assert last_ps / 1000 == pytest.approx(end_ns, abs=600)
    assert "port1_credit_control" in as_vcd(verbena.folder / "out" / "h1.fst")


def test_the_example_of_own_rtl(verbena, examples, monkeypatch):
    scenario = examples / "own-rtl" / "scenario.toml"
    results = verbena.run(scenario, status=1)
    [finding] = results["findings"]
    assert (finding["kind"], finding["ports"]) == ("lockstep-mismatch", ["sw0:1"])
    cycle = int(re.search(r"vl_arbiter of sw0 port 1, .* cycle (\d+): for grant.* model answers "
                          r".* the RTL .*inputs were .*_i=0x", finding["text"])[1])
    wave = as_vcd(verbena.folder / "out" / "mismatch.fst")
    for pin, value in re.findall(r"(\w+_[io])=0x(\w+)", finding["text"]):
        code = re.escape(re.search(rf"\$var \w+ \d+ (\S+) {pin} ", wave)[1])
        assert int(re.findall(rf"^b?([01]+) ?{code}$", wave, re.MULTILINE)[-1], 2) == int(value, 16)
    times = re.findall(r"^#(\d+)", wave, re.MULTILINE)
    assert int(times[-1]) // 1000 == cycle + 1 and len(times) > min(cycle, 100)
    assert "lockstep-mismatch" in verbena("up", scenario, status=1).stderr

    # Alone it runs, and gives other shares. It comes from the cache, so it needs no tools.
    monkeypatch.setenv("PATH", "/nonexistent")
    wrong = verbena.run(scenario, "blocks.mode=rtl")["flows"]["sl0"]["goodput_gbps"]
    right = verbena.run(scenario, "blocks.mode=model")["flows"]["sl0"]["goodput_gbps"]
    assert wrong > 1.1 * right


def test_the_example_is_our_arbiter_with_its_first_planted_bug(examples):
    bug = tomllib.loads((BLOCKS.parents[1] / "tb/mutants/vl_arbiter.toml").read_text())["bug"][0]
    ours = (BLOCKS / "vl_arbiter" / "vl_arbiter.sv").read_text()
    assert (examples / "own-rtl" / "my_arbiter.sv").read_text().endswith(
        ours.replace(bug["old"], bug["new"]))


def test_a_change_in_an_included_file_is_built(verbena):
    (verbena.folder / "my rtl").mkdir()
    text = (BLOCKS / "mft" / "mft.sv").read_text()
    verbena.write("my rtl/top.sv", text.replace("endmodule", '`include "extra.svh"\nendmodule')
                  .replace("\n", "\r\n"))
    settings = ["star:hosts=3", "flow.m.pattern=multicast", "blocks.source.mft=my rtl/top.sv"]
    verbena.write("my rtl/extra.svh", "\n")
    assert verbena.run(*settings)["cost"]["rtl_cycles"] > 0
    verbena.write("my rtl/extra.svh", "always_ff @(posedge clk_i) if (rst_ni) $finish;\n")
    [finding] = verbena.run(*settings, status=1)["findings"]
    assert finding["kind"] == "rtl-fault" and "$finish" in finding["text"]


@pytest.mark.parametrize("old, new, messages", [
    ("endmodule", "wire;\nendmodule", ["my.sv:", "syntax error"]),
    ("module mft", "module other", ["'mft'", "not found"]),
    ("rst_ni", "reset_n", ["rst_ni is missing", "reset_n is no port"]),
    (r"logic\s+clk_i", "logic [1:0] clk_i", ["clk_i is an input of 2 bits, and must be an input"]),
])
def test_rtl_that_does_not_fit(verbena, old, new, messages):
    verbena.write("my.sv", re.sub(old, new, (BLOCKS / "mft" / "mft.sv").read_text()))
    said = verbena("run", "star:hosts=2", "--set", "blocks.source.mft=my.sv", status=2).stderr
    assert all(message in said for message in messages), said


@pytest.mark.parametrize("setting, message", [
    ("blocks.only=arbiter", "one of credit_control"), ("blocks.nodes=x*", "no node matches"),
    ("blocks.source.mtf=a.sv", '"mft"'), ("blocks.source.mft=absent.sv", "absent.sv")])
def test_bad_settings(verbena, setting, message):
    assert message in verbena("run", "star:hosts=2", "--set", setting, status=2).stderr
