"""Jobs from GOAL schedules and htsim's matrices. The judge is arithmetic."""

import csv
import os
from pathlib import Path

import pytest
from pytest import approx

EDR = "fabric.link=4xEDR"
NS_PER_BYTE = 8 / 99.37  # of payload, at an MTU of 4,096
PING = """num_ranks 2
rank 0 {{
a: calc {calc}
b: send {size}b to 1 tag 7
b requires a
}}
rank 1 {{
recv {size}b from 0 tag {tag}
}}
"""


def ping(verbena, calc=0, size=1, tag=7):
    return verbena.write("ping.txt", PING.format(calc=calc, size=size, tag=tag))


def run(verbena, hosts, schedule, *settings, status=0):
    return verbena.run(f"star:hosts={hosts}", EDR, "fabric.mtu=4096", f"job.j.schedule={schedule}",
                       *settings, status=status)


def job_of(*args):
    results = run(*args)
    assert results["jobs"]["j"]["finished"] and results["totals"]["dropped"] == 0
    return results["jobs"]["j"]


@pytest.fixture
def workloads():
    if "VERBENA_CORPUS" not in os.environ:
        pytest.skip("VERBENA_CORPUS is not set")
    return Path(os.environ["VERBENA_CORPUS"]).resolve() / "workloads"


@pytest.fixture
def latency(verbena):
    """Of one byte."""
    return job_of(verbena, 2, ping(verbena))["time_ns"]


def test_a_goal_schedule_computes_and_then_sends(verbena, latency):
    job = job_of(verbena, 4, ping(verbena, calc=50_000, size=1 << 20))
    assert job["time_ns"] == approx(50_000 + (1 << 20) * NS_PER_BYTE + latency, rel=0.002)
    assert (job["ranks"], job["bytes"], job["slowest_rank"]) == (2, 1 << 20, 1)


def test_a_receive_that_nothing_matches_stalls_the_job(verbena):
    results = run(verbena, 2, ping(verbena, tag=8), status=1)
    [finding] = results["findings"]
    assert finding["kind"] == "job-stalled" and not results["jobs"]["j"]["finished"]
    assert "from rank 0 with tag 8" in str(finding) and "from rank 0 with tag 7" in str(finding)


def test_a_matrix_starts_on_time_and_on_triggers(verbena, latency):
    matrix = verbena.write("relay.cm", "Nodes 3\nConnections 2\nTriggers 1\n"
                           "0->1 start 30 size 1000000 recv_done_trigger 1\n"
                           "1->2 trigger 1 size 1000000\ntrigger id 1 oneshot\n")
    for unit, start in (("us", 30_000), ("ps", 0)):
        job = job_of(verbena, 3, matrix, f"job.j.start_unit={unit}")
        # The last ACK takes less than a message does, as it waits for no fetch.
        assert 2 < (job["time_ns"] - start - 2e6 * NS_PER_BYTE) / latency < 3
    for hosts, place, cause in ((3, 4, "start_unit"), (2, 1, "3 ranks")):
        error = verbena("run", f"star:hosts={hosts}", "--set", f"job.j.schedule={matrix}",
                        status=2).stderr
        assert f"relay.cm:{place}: " in error and cause in error


def test_a_sweep_notices_that_its_schedule_has_changed(verbena, monkeypatch):
    monkeypatch.setenv("PARALLEL_HOME", str(verbena.folder))
    verbena.write("s.toml", '[fabric]\ntopology = "star:hosts=2"\n[job.j]\nschedule = "ping.txt"\n')
    times = []
    for calc in (1000, 9000):
        ping(verbena, calc=calc)
        verbena("sweep", "s.toml", "--out", "sweep", "--seeds", 1)
        with open(verbena.folder / "sweep/sweep.csv", newline="") as file:
            [row] = csv.DictReader(file)
        times.append(float(row["time_ns"]))
    assert times[1] - times[0] == approx(8000)


def test_ring_allreduce(verbena, workloads, latency):
    job = job_of(verbena, 8, workloads / "ring-allreduce-8.goal")
    assert job["time_ns"] == approx(14 * ((1 << 20) * NS_PER_BYTE + latency), rel=0.002)
    assert job["bytes"] == 8 * 14 << 20


def test_dissemination(verbena, workloads, latency):
    job = job_of(verbena, 16, workloads / "dissemination-16.goal")
    assert job["time_ns"] == approx(4 * latency, rel=0.03)


def test_binomial_tree(verbena, workloads, latency):
    job = job_of(verbena, 32, workloads / "binomial-tree-32.goal")
    assert job["time_ns"] == approx(5 * latency, rel=0.03)


@pytest.mark.parametrize("name, in_turn", [("incast-128.cm", 127), ("permutation-128.cm", 1)])
def test_matrices_that_one_link_bounds(verbena, workloads, latency, name, in_turn):
    job = job_of(verbena, 128, workloads / name)
    assert job["time_ns"] == approx(in_turn * 2e6 * NS_PER_BYTE + latency, rel=0.005)


def test_serial_alltoall(verbena, workloads):
    job = job_of(verbena, 16, workloads / "alltoall-serial-16.cm")
    assert 15 < job["time_ns"] / (2e6 * NS_PER_BYTE) < 45
    assert job["bytes"] == 240 * 2_000_000


def test_a_matrix_that_was_cut_short(verbena, workloads):
    error = verbena("run", "star:hosts=16", "--set",
                    f"job.j.schedule={workloads / 'alltoall-cut-short.cm'}", status=2).stderr
    assert "alltoall-cut-short.cm:2: the header promises 3600 connections" in error
    assert "has 240" in error
