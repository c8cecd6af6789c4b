"""Collectives take their textbook times, a job's result says why, and a stuck job ends the run."""

import math

import pytest
from pytest import approx

MIB = 2 ** 20
# Ideal 4xEDR with an MTU of 4,096. A byte takes this long, with its share of the headers.
BETA_NS = 8 / 100 * (4096 + 26) / 4096
EDR = ("fabric.link=4xEDR", "fabric.mtu=4096")
# An empty message through one switch: the doorbell and two fetches, two cables, the switch, the
# PHY, 46 bytes, and the write to the receiver's memory.
ALPHA_NS = 5 * 250 + 2 * 10 + 100 + 10 + 46 * 0.08 + 250


def keys(name="j", **values):
    return [f"job.{name}.{key}={value}" for key, value in values.items()]


def allreduce(name="j", size="4MiB", **values):
    return keys(name, collective="allreduce", size=size, **values)


def finding(results, kind):
    [found] = [each for each in results["findings"] if each["kind"] == kind]
    return found


def textbook_ns(collective, algorithm, ranks, size):
    """Latency plus bytes, as in Thakur, Rabenseifner and Gropp. Trees are double binary trees."""
    phases = 2 if collective == "allreduce" else 1
    steps = math.ceil(math.log2(ranks)) if algorithm in ("tree", "halving-doubling") else ranks - 1
    is_pipeline = algorithm == "tree" or collective in ("broadcast", "reduce")
    return phases * (steps * ALPHA_NS + size * BETA_NS * (1 if is_pipeline else 1 - 1 / ranks))


PAIRS = [(collective, algorithm) for collective, algorithms in {
    "allreduce": "ring tree halving-doubling pairwise",
    "allgather": "ring halving-doubling pairwise",
    "reduce-scatter": "ring halving-doubling pairwise",
    "alltoall": "pairwise",
    "broadcast": "ring tree",
    "reduce": "ring tree",
}.items() for algorithm in algorithms.split()]


@pytest.mark.parametrize("ranks", [5, 8])
@pytest.mark.parametrize("collective, algorithm", PAIRS)
def test_textbook_time_and_exact_bytes(verbena, collective, algorithm, ranks):
    size = 32 * MIB
    results = verbena.run(f"star:hosts={ranks}", *EDR,
                          *keys(collective=collective, algorithm=algorithm, size=size))
    job = results["jobs"]["j"]
    assert job["finished"] and results["flows"] == {}
    assert job["time_ns"] == approx(textbook_ns(collective, algorithm, ranks, size), rel=0.03)
    assert job["bytes"] == (2 if collective == "allreduce" else 1) * (ranks - 1) * size
    assert job["algbw_gbps"] == approx(size * 8 / job["time_ns"])
    factors = {"allreduce": 2 - 2 / ranks, "broadcast": 1, "reduce": 1}
    factor = factors.get(collective, 1 - 1 / ranks)
    assert job["busbw_gbps"] == approx(job["algbw_gbps"] * factor)
    assert 0.95 * job["time_ns"] < job["bound_ns"] <= job["time_ns"]
    assert results["run"]["warmup_ns"] == 0
    assert results["run"]["duration_ns"] == approx(job["time_ns"], abs=1)


@pytest.mark.parametrize("algorithm, latencies", [
    ("halving-doubling", 4), ("ring", 14), ("pairwise", 14), ("tree", 6)])
def test_a_barrier_takes_its_latencies(verbena, algorithm, latencies):
    results = verbena.run("star:hosts=15", *EDR, *keys(collective="barrier", algorithm=algorithm))
    job = results["jobs"]["j"]
    assert job["time_ns"] == approx(latencies * ALPHA_NS, rel=0.03)
    assert job["critical_path"]["latency_ns"] == approx(job["time_ns"], rel=0.03)
    assert job["bytes"] == 0 and results["findings"] == []


def test_a_message_pays_the_hosts_time(verbena):
    def time(*settings):
        return verbena.run("star:hosts=3", *keys(collective="barrier", algorithm="tree"),
                           *settings)["jobs"]["j"]["time_ns"]

    # One post up, then two posts down, one after the other; and a poll each way.
    assert time("host.post_time=1us", "host.poll_time=100ns") - time() == approx(3200, abs=30)


@pytest.mark.parametrize("topology, adapters, settings", [
    ("star:hosts=8", 1, ()),
    ("rail:servers=3,rails=4,radix=8", 4, ("server.interconnect=450GB/s",)),
])
def test_ndr_reaches_the_bus_bandwidth_of_hardware(verbena, topology, adapters, settings):
    results = verbena.run(topology, "fabric.hardware=auto", "fabric.link=4xNDR", *settings,
                          *allreduce(size="64MiB"))
    assert 46 <= results["jobs"]["j"]["busbw_gbps"] / 8 / adapters <= 49.5


@pytest.mark.parametrize("algorithm, share_in_fabric", [("ring", 1 / 4), ("tree", 3 / 15)])
def test_only_the_rails_carry_traffic_between_servers(verbena, algorithm, share_in_fabric):
    results = verbena.run("rail:servers=4,rails=4,radix=8", *EDR, "server.interconnect=450GB/s",
                          *allreduce(size="16MiB", algorithm=algorithm))
    sent = {"h": 0, "s": 0}
    for port in results["ports"]:
        sent[port["node"][0]] = sent.get(port["node"][0], 0) + port["xmit_bytes"]
    assert sent["h"] == approx(results["jobs"]["j"]["bytes"] * share_in_fabric, rel=0.02)
    assert sent["s"] < 10_000


def test_the_interconnect_has_its_rate(verbena):
    results = verbena.run("rail:servers=2,rails=4,radix=8", "server.interconnect=100GB/s",
                          *allreduce(size="256MiB", hosts="h[0-3]"))
    job = results["jobs"]["j"]
    assert job["busbw_gbps"] == approx(800, rel=0.01)
    assert "interconnect" in job["bound_links"] and results["totals"]["sent"] == 0


def test_start_repeat_and_compute(verbena):
    once = verbena.run("star:hosts=4", *allreduce())["jobs"]["j"]
    results = verbena.run("star:hosts=4", *allreduce(repeat=3, compute="2ms", start="5ms"))
    job = results["jobs"]["j"]
    assert job["time_ns"] == approx(3 * once["time_ns"] + 4e6, rel=0.001)
    assert job["bytes"] == 3 * once["bytes"]
    assert job["algbw_gbps"] == approx(once["algbw_gbps"], rel=0.001)
    assert results["run"]["duration_ns"] == approx(5e6 + job["time_ns"], abs=1)
    path = job["critical_path"]
    assert path["compute_ns"] == 4e6
    assert sum(path[part + "_ns"] for part in ("compute", "latency", "transfer", "waiting")) == \
        approx(job["time_ns"])


def test_a_message_may_exceed_a_write(verbena):
    size = 2 ** 30 + 5
    job = verbena.run("star:hosts=2", *EDR, *keys(collective="allgather", size=2 * size,
                                                  algorithm="halving-doubling"))["jobs"]["j"]
    assert (job["bytes"], job["messages"]) == (2 * size, 2)
    assert job["time_ns"] == approx(size * BETA_NS, rel=0.01)


def test_jobs_and_flows_share_a_link_by_their_sls(verbena):
    verbena.write("opensm.conf", "qos TRUE\nqos_high_limit 0\nqos_vlarb_high 0:0\n"
                  "qos_vlarb_low 0:64,1:64,2:128\nqos_sl2vl 0,1,2,0,0,0,0,0,0,0,0,0,0,0,0,0\n")
    send = {"collective": "broadcast", "hosts": "h[0-1]"}
    results = verbena.run("star:hosts=2", "sm.config=opensm.conf", "flow.f.from=h0", "flow.f.to=h1",
                          *keys("a", **send, size="4MiB", sl=1),
                          *keys("b", **send, size="8MiB", sl=2))
    assert list(results["flows"]) == ["f"]
    assert [results["flows"]["f"]["goodput_gbps"], results["jobs"]["a"]["algbw_gbps"],
            results["jobs"]["b"]["algbw_gbps"]] == approx([7.9, 7.9, 15.8], rel=0.03)


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
def test_a_job_keeps_to_its_paths_rate_limit(verbena, manager):
    verbena.write("policy", "qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nrate-limit: 3\n"
                  "end-qos-level\nend-qos-levels\n")
    results = verbena.run("star:hosts=4", "sm.qos_policy=policy", f"sm.manager={manager}",
                          *allreduce(algorithm="halving-doubling", size="8MiB"))
    assert results["jobs"]["j"]["busbw_gbps"] == approx(7.9, rel=0.03)


def test_the_result_names_the_port_that_held_the_job_up(verbena):
    results = verbena.run("star:hosts=6", *allreduce(hosts="h[0-3]", size="8MiB"),
                          "flow.f.from=h[4-5]", "flow.f.to=h2")
    job = results["jobs"]["j"]
    worst = job["critical_path"]["ports"][0]
    assert worst["port"] == "sw0:3" and worst["waiting_ns"] > job["time_ns"] / 2
    assert job["bound_ns"] == approx(job["time_ns"] / 3, rel=0.05)
    root = finding(results, "congestion-root")
    assert (root["ports"], root["flows"], root["jobs"]) == (["sw0:3"], ["f"], ["j"])
    assert "flow f and job j" in root["text"]


def test_the_bound_knows_oversubscription(verbena):
    job = verbena.run("fat-tree:radix=4,levels=2,oversubscription=3",
                      *keys(collective="alltoall", size="1200KiB"))["jobs"]["j"]
    # Three hosts send nine of their twelve blocks over one up-link.
    assert job["bound_ns"] == approx(3 * 9 * 102_400 * 8 / 31.6, rel=0.001)
    assert job["bound_links"].startswith("the up-links of leaf")
    assert job["bound_ns"] <= job["time_ns"]


def test_the_summary(verbena):
    sets = [word for setting in allreduce() for word in ("--set", setting)]
    lines = verbena("run", "star:hosts=4", *sets).stdout.splitlines()
    [row] = [line.split() for line in lines if "ring allreduce" in line]
    algbw, algbw_bytes, busbw, busbw_bytes = map(float, row[-4:])
    assert [algbw_bytes * 8, busbw, busbw_bytes * 8] == approx([algbw, 1.5 * algbw, busbw],
                                                               rel=0.01)
    assert any(line.startswith("  Slowest   rank") for line in lines)
    assert not any("no flows" in line for line in lines)


CUT = ("fault.cut.kind=link-down", "fault.cut.where=h1:1", "fault.cut.at=100us")
BACKGROUND = ("flow.f.from=h4", "flow.f.to=h5", "flow.f.load=0.001")


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
def test_a_job_outlasts_a_short_outage(verbena, manager):
    results = verbena.run("star:hosts=4", *allreduce(), *CUT, "fault.cut.until=3ms",
                          f"sm.manager={manager}")
    job = results["jobs"]["j"]
    assert job["finished"] and job["time_ns"] > 3e6 and job["bytes"] == 24 * MIB
    assert finding(results, "packet-loss")["jobs"] == ["j"]


@pytest.mark.parametrize("settings, cause", [
    (CUT, "RC gave up a message"),
    ((*CUT, "run.duration=2ms"), "none of its packets arrived"),
    (("sm.config=starved.conf", "job.j.sl=1"), "none of its packets arrived"),
    (("job.j.pkey=0x22",), "no path"),
])
def test_a_job_that_cannot_finish_says_who_waits(verbena, settings, cause):
    verbena.write("starved.conf", "qos TRUE\nqos_vlarb_high 0:0\nqos_vlarb_low 0:64,1:0\n"
                  "qos_sl2vl 0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n")
    results = verbena.run("star:hosts=6", *allreduce(hosts="h[0-3]"), *BACKGROUND, *settings,
                          status=1)
    stall = finding(results, "job-stalled")
    assert cause in stall["text"] and stall["jobs"] == ["j"]
    assert "Rank 2 (h2) waits for a message from rank 1." in stall["text"]
    assert not results["jobs"]["j"]["finished"]


def test_a_job_that_the_duration_cuts_short_has_not_stalled(verbena):
    results = verbena.run("star:hosts=4", *allreduce(), "run.duration=200us")
    assert finding(results, "unfinished")["jobs"] == ["j"] and len(results["findings"]) == 1
    assert not results["jobs"]["j"]["finished"] and results["jobs"]["j"]["time_ns"] == 200_000


def test_a_deadlock_ends_the_job_at_once(verbena):
    results = verbena.run("ring:switches=5,hosts=2", "sm.routing=min-hop", "flow.f.pattern=shift",
                          "flow.f.shift=4", *keys(collective="alltoall", size="64MiB"), status=1)
    assert "deadlocked" in finding(results, "job-stalled")["text"]
    assert finding(results, "deadlock") and results["run"]["duration_ns"] < 20e6


@pytest.mark.parametrize("settings, message", [
    (keys(collective="alltoall", algorithm="tree", size=1),
     'must be pairwise for alltoall, not "tree"'),
    (keys(collective="allreduce"), "needs a size"),
    (keys(size="1MiB"), "needs a collective"),
    (allreduce(size="0"), "from 1B to 1024GiB"),
    (allreduce(hosts="h0"), "at least two hosts"),
    (allreduce(schedule="a.goal"), "cannot go with a schedule"),
    (allreduce(start_unit="us"), "is for a schedule"),
    (allreduce(repeat=100, compute="1h"), "more than an hour"),
    (allreduce() + ["flow.j.load=1"], "has the name of a flow"),
])
def test_bad_jobs_are_refused(verbena, settings, message):
    sets = [word for setting in settings for word in ("--set", setting)]
    assert message in verbena("run", "star:hosts=4", *sets, status=2).stderr
