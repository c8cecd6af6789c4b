"""Whole fabrics whose firmware runs on the RISC-V core, and the traces of either kind of core."""

import csv
import json
import re
from collections import Counter

import pytest

from conftest import outcome_of
from support.live import tshark
from support.rdma_cm import pair

BRIEF = ["run.warmup=0", "run.duration=3us"]


@pytest.mark.parametrize("name, settings, status", [
    ("point-to-point", [], 0), ("incast", [], 0), ("parking-lot", [], 0), ("multicast", [], 0),
    ("vl-weights", [], 0), ("vl-high-limit", [], 0), ("credit-loop", [], 1),
    ("fat-tree-648", ["run.warmup=10us", "run.duration=100us"], 0)])
def test_examples_agree(verbena, examples, name, settings, status):
    native, riscv = (verbena.run(examples / f"{name}.toml", f"firmware.cpu={cpu}", *settings,
                                 status=status) for cpu in ("native", "riscv"))
    assert 0 == native["cost"]["instructions"] < riscv["cost"]["instructions"]
    for flow, result in native["flows"].items():
        assert riscv["flows"][flow]["goodput_gbps"] == pytest.approx(result["goodput_gbps"], 0.01)
    assert [f["kind"] for f in riscv["findings"]] == [f["kind"] for f in native["findings"]]


def test_opensm_writes_the_same_tables_and_rstream_runs(up):
    def bring_up(cpu):
        fabric = up("fat-tree:radix=4", "--sm", "none", "--set", f"firmware.cpu={cpu}", name=cpu)
        fabric.start_opensm("-R", "ftree", "-Q", "--reassign_lids")
        nodes = re.findall(r'^(?:Switch|Ca)\s+\d+ "\w-\w+"\s+# "(\w+)', fabric("ibnetdiscover"),
                           re.M)
        assert len(nodes) == 14
        listed = [fabric.ctl("regs", node, table) for node in sorted(nodes)
                  for table in ("sl2vl", "arbitration", "pkey", "address")]
        assert all(listed)
        return fabric, [fabric("dump_fts"), fabric("dump_fts", "-M"), *listed]

    _, expected = bring_up("native")
    fabric, tables = bring_up("riscv")
    assert "valid lids dumped" in tables[0] and tables == expected
    rstream = "rstream -T v -T b -S 70000 -C 4 -I 2"
    assert re.search(r"^custom +68k +4 +2 ", pair(fabric, rstream, f"{rstream} -s h0"), re.M)


def test_cores_are_chosen_by_node(verbena):
    def instructions(*settings):
        return verbena.run("star:hosts=2", *BRIEF, *settings)["cost"]["instructions"]

    switch, hosts = (instructions("firmware.cpu=riscv", f"firmware.nodes={n}")
                     for n in ("sw0", "h*"))
    everywhere = instructions("firmware.cpu=riscv")
    assert 0 < min(switch, hosts) and max(switch, hosts) < everywhere
    assert switch == instructions("firmware.cpu=riscv", "firmware.group.old.nodes=h*",
                                  "firmware.group.old.cpu=native")


def test_an_image_of_the_wrong_kind(verbena):
    image = verbena.program.parents[1] / "lib/verbena/firmware/nic.elf"
    for settings in ([f"firmware.switch={image}"], [f"firmware.nic={image}", "firmware.cpu=native"],
                     ["firmware.nic=absent.elf"], [f"firmware.nic={verbena.write('a.elf', 'a')}"]):
        sets = [word for setting in settings for word in ("--set", setting)]
        assert ".elf: " in verbena("run", "star:hosts=2", *sets, status=2).stderr


def events_by_track(file):
    events = json.loads(file.read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    return {name: [e for e in events if e["tid"] == track and e["ph"] != "M"]
            for track, name in names.items()}


@pytest.mark.parametrize("cpu", ["native", "riscv"])
def test_a_trace_agrees_with_the_wire(verbena, cpu):
    settings = ["star:hosts=3", *BRIEF, f"firmware.cpu={cpu}"]
    plain = verbena.run(*settings)
    traced = verbena.run(*settings, options=["--trace", "h1", "--capture", "h1:1"])
    assert outcome_of(plain) == outcome_of(traced)

    out = verbena.folder / "out"
    tracks = events_by_track(out / "h1.trace.json")
    for events in tracks.values():
        assert [e["ts"] for e in events] == sorted(e["ts"] for e in events)
    handlers = tracks["Handlers"]
    assert handlers[0]["name"] == "boot" and "interrupt" in {e["name"] for e in handlers}
    assert "".join(e["ph"] for e in handlers) == "BE" * (len(handlers) // 2)
    assert "write port[1].address" in {e["name"] for e in tracks["Registers"]}
    mads = [e for e in tracks["MADs"] if not e["args"]["host"]]
    assert "in: Set PortInfo" in {e["name"] for e in mads}
    on_wire = tshark(out / "h1-1.pcap", "infiniband.mad", "infiniband.mad.transactionid")
    assert Counter(int(e["args"]["transaction"], 16) for e in mads) == Counter(
        int(row[0], 16) for row in on_wire)


def test_the_profile_accounts_for_every_instruction(verbena):
    results = verbena.run("fat-tree:radix=8", *BRIEF, "firmware.cpu=riscv", "firmware.nodes=leaf0",
                          options=["--trace", "leaf0"])
    rows = list(csv.DictReader((verbena.folder / "out/leaf0.profile.csv").open()))
    assert sum(int(row["instructions"]) for row in rows) == results["cost"]["instructions"]
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1, abs=0.01)
    assert any("SwitchFirmware" in row["function"] for row in rows)


@pytest.mark.parametrize("cpu", ["native", "riscv"])
def test_a_live_trace_has_log_lines(verbena, cpu):
    verbena("up", "star:hosts=2", "--set", f"firmware.cpu={cpu}", "--trace", "sw0", "--",
            "sh", "-c", f"! '{verbena.program}' exec -- smpquery -t 20 -D nodeinfo 0,1,200")
    lines = events_by_track(verbena.folder / "sw0.trace.json")["Log"]
    assert {e["name"] for e in lines} == {"discarded an SMP with a bad directed route on port 1"}
