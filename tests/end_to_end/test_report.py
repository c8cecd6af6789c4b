"""report.html, as Chromium shows it, and timeseries.csv."""

import csv
import itertools
import json
import math
import random
import re

import pytest
from pytest import approx

from support.browser import open_page

PICTURES = ["Load: time spent sending", "Credit stalls: time spent waiting with data"]
THROUGHPUT = "Throughput over time"
LATENCY = "Latency distribution"


def open_report(verbena, *steps):
    return open_page(verbena.folder / "out" / "report.html", *steps)


def open_idle(verbena, topology, *steps):
    verbena("up", topology, "--sm", "none", "--out", "out", "--", "true")
    return open_report(verbena, *steps)


def write_net(verbena, switches, cables):
    """A net file with a host on each switch, whose cables take their ports in no order."""
    cables = list(cables)
    random.Random(1).shuffle(cables)
    used = dict.fromkeys(switches, 1)
    text = {name: f'Switch 16 "{name}"\n[1] "on-{name}"[1]\n' for name in switches}
    for one, other in cables:
        used[one] += 1
        used[other] += 1
        text[one] += f'[{used[one]}] "{other}"[{used[other]}]\n'
    return verbena.write("f.net", "\n".join(
        [*text.values(), *(f'Hca 1 "on-{name}"\n' for name in switches)]))


def series(verbena):
    with open(verbena.folder / "out" / "timeseries.csv", newline="") as file:
        return list(csv.DictReader(file))


def length_ns(row):
    return float(row["end_ns"]) - float(row["start_ns"])


def mean_goodput(rows):
    return sum(float(row["goodput_gbps"]) * length_ns(row) for row in rows) / sum(
        map(length_ns, rows))


def test_charts_show_the_results(verbena, examples):
    results = verbena.run(examples / "vl-weights.toml", "flow.sl2.load=0.1")
    seen = open_report(verbena)
    assert seen["headings"][0] == "Findings"
    assert seen["findings"] == [finding["text"] for finding in results["findings"]] != []
    assert list(seen["colours"]) == [*PICTURES, THROUGHPUT, LATENCY, "sw0:1 to h0"]
    assert min(seen["colours"].values()) > 10

    for name, flow in results["flows"].items():
        rates = [point["y"] for point in seen["charts"][THROUGHPUT][name]]
        assert sum(rates) / len(rates) == approx(flow["goodput_gbps"], abs=0.01)
        quantiles = {point["y"]: point["x"] for point in seen["charts"][LATENCY][name]}
        assert [quantiles[share] for share in (0.5, 0.99, 1)] == [
            flow["latency_ns"][key] for key in ("p50", "p99", "max")]
    # VL2 leaves most of its half, and the others divide that by their weights.
    assert seen["charts"]["sw0:1 to h0"] == {
        "By weights": approx([1 / 6, 2 / 6, 3 / 6], abs=0.002),
        "Measured": approx([0.3, 0.6, 0.1], abs=0.005)}

    assert {"h0", "h1", "h2", "h3"} <= set(seen["tips"])
    assert seen["captionsAfterClick"][:2] == ["Out of sw0", "Into sw0"]
    assert list(seen["chartsAfterClick"][THROUGHPUT]) == ["sl1", "sl2"]


def test_users_names_stay_text(verbena):
    switch = "</script><img/src=x/onerror=alert(1)>"
    flow = "=1+1,\"<i>\" <!--<script> \u2028&amp;"
    hosts = "".join(f'Hca 1 "h{i}"\n[1] "{switch}"[{i + 1}]\n\n' for i in range(3))
    verbena.write("star.net", f'Switch 3 "{switch}"\n\n{hosts}')
    name = verbena.write("<i>.toml", f"[fabric]\ntopology = 'star.net'\n[flow.{json.dumps(flow)}]\n"
                                     "from = ['h1', 'h2']\nto = 'h0'\n")
    verbena.run(name)
    seen = open_report(verbena)
    assert seen["title"].startswith("<i>.toml")
    assert switch in seen["findings"][0] and flow in seen["findings"][0]
    assert f"{switch}:1" in seen["buttons"] and list(seen["charts"][THROUGHPUT]) == [flow]
    assert {row["flow"] for row in series(verbena)} == {"'" + flow}


def test_2000_hosts(verbena):
    verbena.run("fat-tree:radix=20,levels=3", "run.warmup=0us", "run.duration=8us")
    assert (verbena.folder / "out" / "report.html").stat().st_size < 1_000_000
    seen = open_report(verbena, 'choose("Enlarge until every switch has a label")')
    assert len(seen["colours"]) >= 3 and min(seen["colours"].values()) > 10
    assert "leaf199" not in seen["drawn"]
    assert {"leaf0", "leaf199", "spine199"} <= set(seen["after"][0]["drawn"])
    assert len(seen["buttons"]) <= 20
    assert any(re.match(r"h\d+:1 to leaf\d+:\d+, 4xQDR\nsending \d+%", tip) for tip in seen["tips"])


def test_a_fabric_without_flows(verbena):
    verbena("up", "ring:switches=5,hosts=2", "--out", "out", "--", "true")
    seen = open_report(verbena)
    assert list(seen["colours"]) == PICTURES[:1] and "A ring of 5 switches" in seen["notes"]
    assert seen["headings"] == ["Findings", "Fabric", "Run"]
    assert series(verbena) == []


@pytest.mark.parametrize("duration_ns", [700, 5_001, 333_333, 20_000_000])
def test_bins_are_few_and_add_up(verbena, examples, duration_ns):
    # In the shortest run, two of the flows have no turn, which is a finding.
    results = verbena.run(examples / "parking-lot.toml", f"run.duration={duration_ns}ns",
                          status=int(duration_ns < 1000))
    for name, flow in results["flows"].items():
        rows = [row for row in series(verbena) if row["flow"] == name]
        assert 1 <= len(rows) <= 101
        assert [row["start_ns"] for row in rows] == ["0", *(row["end_ns"] for row in rows[:-1])]
        assert float(rows[-1]["end_ns"]) == duration_ns
        assert mean_goodput(rows) == approx(flow["goodput_gbps"], abs=1e-5)


def test_a_fault_shows_at_its_time(verbena):
    verbena.run("star:hosts=3", "flow.a.from=h1", "flow.a.to=h2", "run.warmup=0us",
                "fault.f.kind=link-down", "fault.f.where=h2:1", "fault.f.at=400us",
                "run.duration=1ms")
    rows = series(verbena)
    assert [float(row["goodput_gbps"]) for row in rows[1:40]] == approx([31.6] * 39, rel=0.06)
    assert [float(row["mean_latency_ns"]) for row in rows[:40]] == approx([639] * 40, abs=1.5)
    assert {(row["goodput_gbps"], row["mean_latency_ns"]) for row in rows[41:]} == {
        ("0.000000", "")}


def test_a_live_fabric_merges_its_bins(verbena, up):
    fabric = up("star:hosts=2", "--out", "out", "--set", "flow.a.from=h0", "--set", "flow.a.to=h1")
    fabric.ctl("pause")
    fabric.ctl("step", "10ms")
    fabric.close()
    rows = series(verbena)
    assert 100 <= len(rows) <= 200 and len({length_ns(row) for row in rows[:-1]}) == 1
    assert [float(row["goodput_gbps"]) for row in rows] == approx([30.7] * len(rows), rel=0.03)


def test_a_job_has_its_result_its_time_line_and_its_message_times(verbena):
    name = "</script><i>&amp;"
    verbena.write("jobs.toml", f"""
        [fabric]
        topology = "star:hosts=8"
        [job.{json.dumps(name)}]
        hosts = "h[0-3]"
        collective = "broadcast"
        algorithm = "ring"
        size = "256KiB"
        repeat = 2
        compute = "50us"
        [job.cut]
        hosts = "h[4-7]"
        collective = "allreduce"
        size = "1GiB"
        [run]
        duration = "1ms"
        """)
    verbena("run", "jobs.toml", "--out", "out")
    job = json.loads((verbena.folder / "out" / "results.json").read_text())["jobs"][name]
    seen = open_report(verbena)
    assert seen["headings"][:3] == ["Findings", "Jobs", "Fabric"]
    assert "Flows" not in seen["headings"]
    rows = {row[0]: dict(zip(seen["jobs"][0], row)) for row in seen["jobs"][1:]}
    assert rows[name]["Time"] == f"{job['time_ns'] / 1000:.3g} \u00b5s"
    assert float(rows[name]["busbw, GB/s"]) == approx(job["busbw_gbps"] / 8, abs=0.01)
    assert rows["cut"]["Time"] == "not finished after 1 ms"

    done = seen["charts"][f"Time line of {name}"]["Done"]
    assert len(done) == 4 and done[job["slowest_rank"]] == max(done) == approx(job["time_ns"])
    assert seen["colours"][f"Time line of {name}"] > 10
    # Its messages have one size, which takes a sentence and no chart.
    [size] = job["message_latency_ns"]
    assert f"{size['p50'] / 1000:.3g} \u00b5s at the median" in seen["notes"]
    assert f"Completion time by message size in {name}" not in seen["charts"]


def test_a_job_with_several_sizes_and_a_fault(verbena):
    job = verbena.run("star:hosts=3", "job.a.collective=allreduce", "job.a.size=100KiB",
                      "job.a.start=50us", "fault.f.kind=bit-errors", "fault.f.rate=1e-15",
                      "fault.f.where=sw0", "fault.f.at=60us")["jobs"]["a"]
    seen = open_report(verbena)
    assert seen["charts"]["Completion time by message size in a"] == {
        key: approx([size[key] for size in job["message_latency_ns"]])
        for key in ("p50", "p99", "max")}
    assert seen["axes"]["Time line of a"]["faults"] == {
        "bit-errors sw0": approx([10_000 / job["time_ns"], 1], abs=0.01)}


def test_faults_are_on_the_picture_and_the_time_axis(verbena):
    faults = {
        "cut": "kind=link-down where=leaf0:3 at=200us until=300us",
        "noise": "kind=bit-errors rate=1e-9 where=h7:1 at=50us until=60us every=100us repeat=3",
        "late": "kind=reset where=spine1 at=1s"}
    verbena.run("fat-tree:radix=4", "run.warmup=100us", "run.duration=400us", *(
        f"fault.{name}.{setting}" for name, text in faults.items() for setting in text.split()))
    seen = open_report(verbena)
    assert seen["axes"][THROUGHPUT]["faults"] == {
        "link-down leaf0:3": approx([0.25, 0.5], abs=0.005),
        "bit-errors h7:1": approx([0.125, 0.15, 0.375, 0.4], abs=0.005)}
    drawn = seen["drawn"]
    assert drawn["spine0"][1] < drawn["link-down leaf0:3"][1] < drawn["leaf0"][1]
    assert drawn["leaf3"][1] < drawn["bit-errors h7:1"][1] and "reset spine1" not in drawn
    assert [row[1:] for row in seen["tables"]["Faults"][1:]] == [
        ["h7:1", "from 50 \u00b5s to 60 \u00b5s, every 100 \u00b5s, 3 times, first in the warm-up"],
        ["leaf0:3", "from 200 \u00b5s to 300 \u00b5s"],
        ["spine1", "at 1 s, which is after the run"]]


def test_a_finding_shows_its_ports(verbena, examples):
    [finding] = [finding for finding in verbena.run(examples / "credit-loop.toml", status=1)[
        "findings"] if finding["kind"] == "deadlock"]
    box = 'all(".finding").find((box) => box.textContent.startsWith("deadlock"))'
    enter, leave = (f'{box}.dispatchEvent(new MouseEvent("mouse{what}"));'
                    for what in ("enter", "leave"))
    seen = open_report(verbena, enter, leave, f"{enter}{box}.click();{leave}", f"{box}.click()")
    pointed, left, clicked, clicked_again = seen["after"]
    caption = "Ports of the deadlock finding"
    for shown in (pointed, clicked):
        assert [row[0] for row in shown["tables"][caption][1:]] == finding["ports"]
        assert finding["ports"][0] in shown["drawn"]
    for hidden in (seen, left, clicked_again):
        assert caption not in hidden["tables"] and finding["ports"][0] not in hidden["drawn"]
    # Nothing moves, so only the stalls are worth a chart.
    assert list(seen["colours"]) == PICTURES[1:]


def test_the_settings_are_shown_and_empty_charts_are_not(verbena):
    verbena.run(verbena.write("s.toml", """
        [fabric]
        topology = "star:hosts=2"
        mtu = 512
        [flow.a]
        from = "h0"
        to = "h1"
        load = 0.9
        arrivals = "periodic"
        """), "flow.a.load=0.5")
    seen = open_report(verbena)
    settings = {key: rest for key, *rest in seen["tables"]["Settings"]}
    assert settings["fabric.mtu"] == ["512", "the input"]
    assert settings["flow.a.load"] == ["0.5", "--set"]
    assert settings["fabric.vls"] == ["8", "default"]
    # No port stalls, every packet takes as long, and there is one VL.
    assert list(seen["colours"]) == [PICTURES[0], THROUGHPUT]
    assert seen["headings"] == ["Findings", "Fabric", "Flows", "Run"]


@pytest.mark.parametrize("topology, said", [
    ("torus:dims=4x4x4", "A torus of 4\u00d74\u00d74 "),
    ("torus:dims=2x3x4x5", "A torus of 2\u00d73\u00d74\u00d75 "),
    ("dragonfly:groups=9,switches=4", "A dragonfly of 9 groups of 4"),
    ("dragonfly:groups=5,switches=2", "A dragonfly of 5 groups of 2"),
    ("rail:servers=12,rails=4,radix=12", "4 rails"),
    ("fat-tree:radix=4,levels=3", None),
    ("fat-tree:radix=4", None),
])
def test_a_shape_is_recognised_in_a_dump(verbena, topology, said):
    verbena("topo", topology, "--write", "dump.topo")
    notes = open_idle(verbena, "dump.topo")["notes"]
    assert said in notes if said else not re.search("torus|dragonfly|rail|ring of|mesh", notes)


def test_a_torus_with_any_port_numbers_and_a_missing_cable_is_a_grid(verbena):
    def name(x, y):
        return f"s{x % 5}{y % 6}"
    places = list(itertools.product(range(5), range(6)))
    cables = [(name(x, y), name(x + dx, y + 1 - dx)) for x, y in places for dx in (0, 1)][1:]
    drawn = open_idle(verbena, write_net(verbena, [name(*at) for at in places], cables))["drawn"]
    assert sorted(len({drawn[name(*at)][axis] for at in places}) for axis in (0, 1)) == [5, 6]
    for one, other in cables:
        assert drawn[one][0] == drawn[other][0] or drawn[one][1] == drawn[other][1]


def test_a_dragonfly_has_its_groups_together(verbena):
    # By their names, the switches of a group are far apart.
    groups = [[f"s{member}{group}" for member in range(4)] for group in range(5)]
    cables = [pair for group in groups for pair in itertools.combinations(group, 2)][1:]
    cables += [(groups[a][b - 1], groups[b][a]) for a, b in itertools.combinations(range(5), 2)]
    drawn = open_idle(verbena, write_net(verbena, sorted(sum(groups, [])), cables))["drawn"]
    for number, group in enumerate(groups):
        for switch in group:
            assert number == min(range(5), key=lambda other: math.dist(
                drawn[switch], drawn[f"group {other}"]))


def test_rails_have_a_column_each_and_servers_a_line(verbena):
    drawn = open_idle(verbena, "rail:servers=32,rails=8,radix=64")["drawn"]
    assert [drawn[f"rail {rail}"][0] for rail in range(8)] == [
        drawn[f"leaf{rail}"][0] for rail in range(8)]
    lines = [drawn["leaf0"][1], *(drawn[f"n{server}"][1] for server in range(32))]
    assert lines == sorted(set(lines))


def test_every_leaf_of_a_real_cluster_has_a_label_of_its_own(verbena, fabrics):
    dump = fabrics / "topograph-ndr.topo"
    seen = open_idle(verbena, dump)
    leaves = set(re.findall(r"MF0;(\w+)-P1-IBLEAF-(\d+)-(\d+):", dump.read_text()))
    assert len(leaves) == 31 and {" ".join(leaf) for leaf in leaves} <= set(seen["drawn"])
    assert "A10-P1-IBSPINE-04" in seen["drawn"] and "4 rails" in seen["notes"]
