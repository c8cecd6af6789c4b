"""report.html, as Chromium shows it, and timeseries.csv."""

import csv
import json
import re

import pytest
from pytest import approx

from support.browser import open_page

PICTURES = ["Load: time spent sending", "Credit stalls: time spent waiting with data"]
THROUGHPUT = "Throughput over time"
LATENCY = "Latency distribution"


def open_report(verbena):
    return open_page(verbena.folder / "out" / "report.html")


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
    seen = open_report(verbena)
    assert len(seen["colours"]) == 5 and min(seen["colours"].values()) > 10
    assert len(seen["buttons"]) <= 20
    assert any(re.match(r"h\d+:1 to leaf\d+:\d+, 4xQDR\nsending \d+%", tip) for tip in seen["tips"])


def test_a_fabric_without_flows(verbena):
    verbena("up", "ring:switches=5,hosts=2", "--out", "out", "--", "true")
    assert list(open_report(verbena)["colours"]) == PICTURES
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
    assert seen["charts"][f"Completion time by message size in {name}"] == {
        key: approx([size[key] for size in job["message_latency_ns"]])
        for key in ("p50", "p99", "max")}
