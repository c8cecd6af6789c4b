"""`verbena sweep`, on GNU parallel. The scripts in tb/cluster try it on Slurm and sshd."""

import csv
import json
import os
import shutil
import signal
import statistics
import subprocess

import pytest
from pytest import approx

from conftest import BUILD, ROOT
from support.browser import open_page
from support.live import eventually, processes_in

SCENARIO = """
[fabric]
topology = "star:hosts=4"
[flow.all]
from = "h*"
to = "h*"
[run]
duration = "200us"
"""


@pytest.fixture
def scenario(verbena, monkeypatch):
    monkeypatch.setenv("PARALLEL_HOME", str(verbena.folder))
    return verbena.write("s.toml", SCENARIO)


def table(verbena, out="sweep"):
    with open(verbena.folder / out / "sweep.csv", newline="") as file:
        return list(csv.DictReader(file))


def finished(verbena):
    return {path: path.stat().st_mtime_ns
            for path in verbena.folder.glob("sweep/runs/*/results.json")
            if path.with_name("status").exists()}


def test_every_combination_has_the_mean_and_interval_of_its_runs(verbena, scenario):
    verbena("sweep", scenario, "--vary", "flow.all.load=0.5, 1", "--vary", "fabric.mtu=512,2048",
            "--seeds", 3, "--set", "run.seed=7")
    rows = table(verbena)
    assert [(row["flow.all.load"], row["fabric.mtu"], row["runs"]) for row in rows] == [
        (load, mtu, "3") for load in ("0.5", "1") for mtu in ("512", "2048")]
    alone = [verbena.run(scenario, "fabric.hardware=auto", "fabric.mtu=512",
                         f"run.seed={seed}")["flows"]["all"] for seed in (7, 8, 9)]
    for column, samples in (("goodput_gbps", [flow["goodput_gbps"] for flow in alone]),
                            ("latency_p99_ns", [flow["latency_ns"]["p99"] for flow in alone])):
        assert float(rows[2][column]) == approx(statistics.mean(samples))
        # Student's t for two degrees of freedom, from the tables.
        margin = 4.303 * statistics.stdev(samples) / 3**0.5
        assert float(rows[2][column + "_ci95"]) == approx(margin, rel=1e-3) and margin > 0
    lines = open_page(verbena.folder / "sweep/sweep.html")["charts"]["Goodput of all"]
    assert lines["fabric.mtu=512"][1] == {
        "x": 1, "value": "1", "runs": 3, "y": approx(float(rows[2]["goodput_gbps"])),
        "margin": approx(float(rows[2]["goodput_gbps_ci95"]), abs=1e-6)}


def test_jobs_and_finite_flows_have_their_times(verbena, scenario):
    verbena.write(scenario, SCENARIO.replace("[run]", """
        messages = 4
        message = "16KiB"
        [job."=sum"]
        collective = "allreduce"
        size = "64KiB"
        [run]
        warmup = 0"""))
    said = verbena("sweep", scenario, "--vary", "run.duration=1ms,5us", "--seeds", 1).stdout
    flow, job, cut_flow, cut_job = table(verbena)
    assert [(row["flow"], row["job"]) for row in (flow, job)] == [("all", ""), ("", "'=sum")]
    alone = json.loads(
        (verbena.folder / f"sweep/runs/{job['point']}-1/results.json").read_text())
    for column in ("time_ns", "algbw_gbps", "busbw_gbps"):
        assert float(job[column]) == approx(alone["jobs"]["=sum"][column]) and cut_job[column] == ""
    assert float(job["message_latency_max_ns"]) == approx(
        max(size["max"] for size in alone["jobs"]["=sum"]["message_latency_ns"]))
    for key, value in alone["flows"]["all"]["message_latency_ns"].items():
        assert float(flow[f"message_latency_{key}_ns"]) == approx(value) and value > 0
    assert float(flow["finish_ns"]) == approx(alone["flows"]["all"]["finish_ns"])
    assert cut_flow["finish_ns"] == ""
    assert f"{float(job['busbw_gbps']) / 8:.2f}" in said.split("busbw, GB/s")[1]

    charts = open_page(verbena.folder / "sweep/sweep.html")["charts"]
    for title, nanoseconds in (("Time of =sum", job["time_ns"]),
                               ("Finish time of all", flow["finish_ns"]),
                               ("p99 message latency of all", flow["message_latency_p99_ns"])):
        point = charts[title][""][-1]
        assert (point["value"], point["y"]) == ("1ms", approx(float(nanoseconds) / 1000))


@pytest.mark.parametrize("variation, scale, ticks, numbers", [
    ("flow.all.load=0.4,0.1,0.2,1,0.3", "linear", "0.1 0.2 0.3 0.4 1", [1, 2, 3, 4, 10]),
    ("flow.all.message=64,16KiB,128,2KiB", "logarithmic", "64 128 2KiB 16KiB", [6, 7, 11, 14]),
    ("flow.all.gap=0,250ns,1us", "linear", "0 250ns 1us", [0, 1, 4]),
    ("fault.f.rate=0,1e-9,1e-8,1e-6", "logarithmic", "0 1e-9 1e-8 1e-6", [-10, -9, -8, -6]),
    ("fabric.link=4xEDR,4xSDR,4xQDR", "category", "4xEDR 4xSDR 4xQDR", [0, 1, 2]),
])
def test_numbers_lie_on_the_axis_by_their_size(verbena, scenario, variation, scale, ticks, numbers):
    verbena("sweep", scenario, "--seeds", 1, "--vary", variation, "--set=run.warmup=0",
            "--set=fault.f.kind=bit-errors", "--set=fault.f.where=h0:1",
            *["--set=fault.f.rate=0"] * ("fault" not in variation))
    axis = open_page(verbena.folder / "sweep/sweep.html")["axes"]["Goodput of all"]
    assert (axis["type"], axis["ticks"]) == (scale, ticks.split())

    def shares(values):
        return [(value - values[0]) / (values[-1] - values[0]) for value in values]
    assert shares(axis["points"]) == approx(shares(numbers), abs=0.005)


def test_any_figure_and_any_key_can_be_chosen(verbena, scenario):
    verbena("sweep", scenario, "--seeds", 2, "--vary", "flow.all.load=0.2,0.5", "--vary",
            "fabric.mtu=512,2048", "--set=run.warmup=0")
    rows = table(verbena)
    seen = open_page(verbena.folder / "sweep/sweep.html",
                     'choose("Longest latency"); choose("Goodput"); choose("fabric.mtu")',
                     'all("#figures input").forEach((box) => box.checked || box.click())')
    chosen, everything = seen["after"]
    assert "Longest latency of all" not in seen["charts"]
    assert "Goodput of all" not in chosen["charts"]
    line = chosen["charts"]["Longest latency of all"]["flow.all.load=0.5"]
    assert [(point["x"], point["y"]) for point in line] == [
        (int(row["fabric.mtu"]), approx(float(row["latency_max_ns"]))) for row in rows[2:]]
    assert len(everything["charts"]) == sum(
        name.endswith("_ci95") and value != "" for name, value in rows[0].items())

    headings, *shown = chosen["tables"][""]
    assert len(shown) == len(rows)
    for cells, row in zip(shown, rows):
        assert cells[:3] == [row["flow.all.load"], row["fabric.mtu"], "all"]
        cell = cells[headings.index("Longest latency, ns")].replace(",", "")
        assert [float(part) for part in cell.split("\u00b1")] == approx(
            [float(row["latency_max_ns"]), float(row["latency_max_ns_ci95"])], abs=0.006)


def test_one_point_has_a_table_and_no_chart(verbena, scenario):
    verbena("sweep", scenario, "--seeds", 1)
    seen = open_page(verbena.folder / "sweep/sweep.html")
    assert seen["charts"] == {}
    assert f"{float(table(verbena)[0]['goodput_gbps']):.2f}" in seen["tables"][""][1]


def test_failed_points_do_not_lose_the_rest(verbena, scenario, examples):
    verbena("sweep", examples / "credit-loop.toml", "--seeds", 1, "--vary",
            "sm.routing=min-hop,wrong,up-down", status=1)
    looped, wrong, sound = table(verbena)
    assert "deadlock" in looped["findings"] and (looped["runs"], looped["failed"]) == ("1", "1")
    assert "sm.routing" in wrong["error"] and (wrong["runs"], wrong["goodput_gbps"]) == ("0", "")
    assert sound["failed"] == "0" and float(sound["goodput_gbps"]) > 0
    assert sound["goodput_gbps_ci95"] == ""
    # This one fails only when it runs.
    verbena("sweep", scenario, "--seeds", 1, "--vary", "sm.manager=none,builtin", status=1)
    refused, sound = table(verbena)
    assert "needs a subnet manager" in refused["error"] and sound["runs"] == "1"


def test_it_repeats_only_what_is_missing_or_has_changed(verbena, scenario):
    verbena("sweep", scenario, "--seeds", 2, "--vary", "fabric.mtu=512")
    first = finished(verbena)
    assert "4 runs to do" in verbena("sweep", scenario, "--seeds", 3, "--vary",
                                     "fabric.mtu=512,1024").stdout
    assert len(first) == 2 and first.items() <= finished(verbena).items()
    before = float(table(verbena)[0]["goodput_gbps"])
    verbena.write(scenario, SCENARIO.replace("hosts=4", "hosts=8"))
    verbena("sweep", scenario, "--seeds", 2, "--vary", "fabric.mtu=512")
    assert float(table(verbena)[0]["goodput_gbps"]) == approx(2 * before, rel=0.1)


def stand_in(verbena, monkeypatch, **scripts):
    """Puts shell scripts in the place of tools."""
    folder = verbena.folder / "tools"
    folder.mkdir(exist_ok=True)
    for name, text in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


def run_queued(verbena):
    """Does what Slurm would, and returns the exit statuses."""
    return [subprocess.call(["sh", script])
            for script in (verbena.folder / "sweep/pending").read_text().splitlines()]


def append(path, text="\n"):
    with open(path, "a") as file:
        file.write(text)


def test_gathering_after_an_edit_keeps_the_table(verbena, scenario):
    line = ["sweep", scenario, "--seeds", 2, "--vary", "fabric.mtu=512,1024"]
    verbena(*line)
    good = table(verbena)
    for text in (SCENARIO.replace("hosts=4", "hosts=8") + "seed = 9", "no longer a scenario"):
        verbena.write(scenario, text)
        assert "have changed since" in verbena(*line, "--gather").stderr
        assert table(verbena) == good
        verbena(*line, "--gather", "--set", "run.warmup=0", status=2)
        assert table(verbena) == good
    # Nor does the script of a finished run spoil its results.
    results = finished(verbena)
    assert run_queued(verbena) == [2] * 4 and finished(verbena) == results
    verbena.write(scenario, SCENARIO)
    assert "0 runs to do" in verbena(*line).stdout and table(verbena) == good


@pytest.mark.parametrize("edited", ["s.toml", "star.net", "roots", "switch.elf", "extra.svh"])
def test_a_queued_run_stores_nothing_once_an_input_is_edited(verbena, scenario, monkeypatch,
                                                             edited):
    stand_in(verbena, monkeypatch, sbatch="", squeue="")
    verbena("topo", "star:hosts=2", "--write", "star.net")
    verbena.write("opensm.conf", f"root_guid_file {verbena.folder / verbena.write('roots', '')}\n")
    shutil.copy(BUILD / "lib/verbena/firmware/switch.elf", verbena.folder)
    verbena.write("mft.sv", (ROOT / "rtl_models/blocks/mft/mft.sv").read_text().replace(
        "endmodule", f'`include "{verbena.write("extra.svh", "")}"\nendmodule'))
    settings = {"s.toml": [], "star.net": ["fabric.topology=star.net"],
                "roots": ["sm.manager=opensm", "sm.config=opensm.conf"],
                "switch.elf": ["firmware.switch=switch.elf"],
                "extra.svh": ["blocks.source.mft=mft.sv"]}[edited]
    line = ["sweep", scenario, "--seeds", 1, *(f"--set={setting}" for setting in settings)]
    verbena(*line, "--slurm", "--no-wait")
    original = (verbena.folder / edited).read_bytes()
    append(verbena.folder / edited)
    assert run_queued(verbena) == [2] and not list(verbena.folder.rglob("results.json"))
    (verbena.folder / edited).write_bytes(original)
    verbena(*line, "--gather", status=1)
    assert "has changed since the sweep began" in table(verbena)[0]["error"]
    assert "1 run to do" in verbena(*line).stdout and table(verbena)[0]["runs"] == "1"


def test_an_edit_that_is_undone_while_the_run_lasts_is_noticed(verbena, scenario, monkeypatch):
    stand_in(verbena, monkeypatch, opensm=f"""cp s.toml kept; echo >>s.toml; cp -p kept s.toml
                                             exec {shutil.which("opensm")} "$@" """)
    verbena("sweep", scenario, "--seeds", 1, "--set", "sm.manager=opensm", status=1)
    assert "has changed since the sweep began" in table(verbena)[0]["error"]
    assert not list(verbena.folder.rglob("results.json"))


def test_another_build_repeats_the_runs(verbena, scenario):
    verbena("sweep", scenario, "--seeds", 1)
    for folder in ("bin", "lib/verbena"):
        shutil.copytree(BUILD / folder, verbena.folder / "copy" / folder)
    verbena.program = verbena.folder / "copy/bin/verbena"
    assert "0 runs to do" in verbena("sweep", scenario, "--seeds", 1).stdout
    for part in ("bin/verbena", "lib/verbena/firmware/nic.elf", "lib/verbena/rtl/mft.so"):
        append(verbena.folder / "copy" / part)
        assert "1 run to do" in verbena("sweep", scenario, "--seeds", 1).stdout
    assert len(finished(verbena)) == 4


def test_only_squeue_can_say_that_slurm_has_no_jobs(verbena, scenario, monkeypatch):
    line = ["sweep", scenario, "--seeds", 1, "--slurm", "--no-wait"]
    stand_in(verbena, monkeypatch, sbatch="echo job >>submitted")
    verbena(*line)
    for squeue, cause in (("exit 1", "squeue: failed"), ("echo 7_0", "still has jobs")):
        stand_in(verbena, monkeypatch, squeue=squeue)
        assert cause in verbena(*line, status=2).stderr
    assert (verbena.folder / "submitted").read_text() == "job\n"
    stand_in(verbena, monkeypatch, squeue="")
    verbena(*line)
    assert (verbena.folder / "submitted").read_text() == "job\n" * 2


def test_a_flow_may_have_the_name_of_a_list_that_is_skipped(verbena, scenario):
    verbena.write(scenario, SCENARIO.replace("flow.all", "flow.senders") + "[flow.ports]")
    verbena("sweep", scenario, "--seeds", 1)
    assert [row["flow"] for row in table(verbena)] == ["senders", "ports"]


@pytest.mark.parametrize("whole_group", [True, False])
def test_an_interruption_leaves_no_process_and_keeps_what_is_done(verbena, scenario, whole_group):
    line = ["sweep", scenario, "--seeds", "1", "--jobs", "1", "--vary"]
    sweep = subprocess.Popen([verbena.program, *line, "run.duration=100us,100s,200us"],
                             cwd=verbena.folder, start_new_session=True)
    eventually(lambda: len(list(verbena.folder.glob("sweep/runs/*/errors.txt"))) == 2)
    assert "another sweep" in verbena(*line, "run.duration=100us", status=2).stderr
    (os.killpg if whole_group else os.kill)(sweep.pid, signal.SIGINT)
    assert sweep.wait(timeout=60) == -signal.SIGINT
    eventually(lambda: not processes_in(verbena.folder))
    assert [row["runs"] for row in table(verbena)] == ["1", "0", "0"]
    assert "1 run to do" in verbena(*line, "run.duration=100us,200us").stdout
    assert not list(verbena.folder.rglob("*.part"))


def test_users_text_stays_text(verbena, scenario):
    name = "=<i>$(touch gone);'{}.net"
    verbena("topo", "star:hosts=2", "--write", name)
    out = "o {} $(touch gone) '%a"
    verbena("sweep", scenario, "--seeds", 1, "--out", out, "--vary",
            f'fabric.topology="{name}","ring:switches=3,hosts=1"', "--vary",
            "flow.all.to=[h0,h1],h*")
    rows = table(verbena, out)
    assert [row["runs"] for row in rows] == ["1"] * 4
    assert (rows[0]["fabric.topology"], rows[0]["flow.all.to"]) == ("'" + name, "[h0,h1]")
    assert not list(verbena.folder.rglob("gone"))
    assert open_page(verbena.folder / out / "sweep.html")["charts"]


@pytest.mark.parametrize("variations, cause", [
    (["fabric.mtu"], "expected KEY=A,B"),
    (["fabric.mut=512,1024"], "mtu"),
    (["fabric.mtu=512,512"], "twice"),
    (["fabric.mtu=512,"], "empty"),
    (["fabric.mtu=512", "fabric.mtu=1024"], "varied already"),
    (["run.seed=1,2"], "--seeds"),
    (["fabric.topology=ring:switches=3,hosts=1"], "needs quotes"),
    ([f"flow.f{n}.sl=0,1,2,3,4,5,6,7,8,9" for n in range(30)], "at most 100,000 runs"),
])
def test_bad_input_starts_nothing(verbena, scenario, variations, cause):
    options = [word for variation in variations for word in ("--vary", variation)]
    assert cause in verbena("sweep", scenario, *options, status=2).stderr
    assert not (verbena.folder / "sweep").exists()


def test_runs_on_an_ssh_login(verbena, scenario):
    """A script stands in for ssh. Like a login, it starts elsewhere, with other variables."""
    ssh = verbena.folder / verbena.write("ssh", f"""#!/bin/sh
        echo "$1" >>{verbena.folder}/logins
        shift; [ "$1" = -- ] && shift
        cd / && exec env -i PATH=/usr/bin:/bin SHELL=/bin/sh HOME={verbena.folder} sh -c "$*" """)
    verbena("sweep", scenario, "--seeds", 3, "--sshlogin", f"2/sh {ssh} far")
    assert (verbena.folder / "logins").read_text().count("far") >= 3
    assert {json.loads(path.read_text())["run"]["seed"] for path in finished(verbena)} == {1, 2, 3}
    verbena("sweep", scenario, "--seeds", 3, "--out", "here")
    assert table(verbena) == table(verbena, "here")
