"""Results, captures and traces are the same on any number of threads."""

import json
import os
import random
import re
import subprocess

import pytest

from conftest import outcome_of
from support.live import client_and_server, eventually

TREE = "fat-tree:radix=8"
LEAVES, HOSTS = 8, 32
THREADS = (1, 2, 3, 8)
TRANSPORTS = ["rc", "uc", "ud", "tcp", "iwarp"]

GOAL = "num_ranks 4\n" + "".join(
    f"rank {rank} {{\nc: calc {300 * rank}\ns: send 90000b to {(rank + 1) % 4} tag 1\n"
    f"r: recv 90000b from {(rank - 1) % 4} tag 1\nt: send 70b to {(rank + 2) % 4} tag 2\n"
    f"u: recv 70b from -1 tag 2\ns requires c\nt requires r\n}}\n" for rank in range(4))
MATRIX = ("Nodes 3\nConnections 2\nTriggers 1\n0->1 id 1 start 0 size 60000 recv_done_trigger 1\n"
          "2->0 id 2 trigger 1 size 60000\ntrigger id 1 oneshot\n")


def hosts(draw, count):
    return "[" + ",".join(f"h{host}" for host in draw.sample(range(HOSTS), count)) + "]"


def mixed_scenario(verbena, seed):
    """Every transport, multicast, jobs, slow hosts and faults. The seed also picks the hardware,
    the firmware's cores, adaptive routing, congestion control and RTL."""
    draw = random.Random(seed)

    def leaf():
        return f"leaf{draw.randrange(LEAVES)}"

    settings = [
        f"run.seed={seed}", "run.warmup=10us", "run.duration=250us",
        f"fabric.hardware={draw.choice(['auto', 'ideal'])}",
        f"fabric.wire_delay={draw.choice([0, 7, 100, 900])}ns",
        f"switch.buffer_per_vl={draw.choice([8448, 65536])}",
        f"sink.s.hosts={hosts(draw, 2)}", "sink.s.rate=9Gb/s",
        "flow.group.pattern=multicast", "flow.group.transport=ud", "flow.group.load=0.05",
        f"flow.group.from={hosts(draw, 2)}", f"flow.group.to={hosts(draw, 9)}",
        "fault.noise.kind=bit-errors", f"fault.noise.where=spine{draw.randrange(4)}",
        "fault.noise.rate=1e-6",
        "fault.flap.kind=link-down", f"fault.flap.where={leaf()}:{draw.randint(5, 8)}",
        "fault.flap.at=60us", "fault.flap.until=150us",
        "fault.boot.kind=reset", f"fault.boot.where=h{draw.randrange(1, HOSTS)}",
        "fault.boot.at=200us",
        "job.sum.collective=allreduce", f"job.sum.algorithm={draw.choice(['ring', 'tree'])}",
        f"job.sum.hosts={hosts(draw, 12)}", "job.sum.size=64KiB", "job.sum.repeat=1000",
        "job.sum.compute=3us",
        f"job.goal.schedule={verbena.write('ring.goal', GOAL)}", f"job.goal.hosts={hosts(draw, 4)}",
        f"job.matrix.schedule={verbena.write('chain.cm', MATRIX)}",
        f"job.matrix.hosts={hosts(draw, 3)}"]
    for name in TRANSPORTS:
        settings += [f"flow.{name}.transport={name}", f"flow.{name}.from={hosts(draw, 6)}",
                     f"flow.{name}.to={hosts(draw, 5)}",
                     f"flow.{name}.load={draw.choice([0.3, 1])}",
                     f"flow.{name}.message={draw.choice([200, 2048, 5001, 70000])}"]
    settings += [f"{user}.ack_timeout=3" for user in ("flow.rc", "job.sum", "job.goal")]
    riscv, adaptive = "firmware.cpu=riscv", "switch.adaptive=free"
    extras = [[riscv, "congestion.control=ib"],
              [adaptive, "blocks.mode=lockstep", f"blocks.nodes={leaf()}"],
              ["congestion.control=receiver-driven", "run.serialize_frames=true"],
              ["sm.routing=up-down", f"datapath.nodes={leaf()}"],
              [riscv, adaptive, "run.serialize_frames=true"],
              ["sm.routing=min-hop"]]
    return settings + extras[seed % len(extras)]


def all_output(verbena, source, settings, threads, options=()):
    """Everything that a run writes and prints, less its cost."""
    folder = verbena.folder / "out"
    settings = (*settings, f"run.threads={threads}")
    said = subprocess.run([verbena.program, "run", source, "--out", folder, *options,
                           *(word for setting in settings for word in ("--set", setting))],
                          cwd=verbena.folder, capture_output=True, text=True, timeout=600)
    # A fault at the end of a run leaves routes broken, and the status is then 1.
    assert said.returncode in (0, 1) and "Cost" in said.stdout, said.stderr
    files = {file.name: file.read_bytes() for file in folder.glob("[!.]*")}
    results = json.loads(files["results.json"])
    assert results["cost"]["threads"] == threads
    files["results.json"] = files["results.json"].partition(b'"cost"')[0]
    files["stdout"] = re.sub(r"(?m)^Cost .*", "", said.stdout)
    files["stderr"] = said.stderr, said.returncode
    del files["report.html"]  # it shows the cost
    return results, files


def assert_same_on_all(verbena, source, settings, threads=THREADS, **more):
    results, expected = all_output(verbena, source, settings, threads[0], **more)
    for count in threads[1:]:
        other, files = all_output(verbena, source, settings, count, **more)
        assert outcome_of(other) == outcome_of(results)
        assert [name for name in expected if files[name] != expected[name]] == []
    return results, expected


@pytest.mark.parametrize("seed", range(int(os.environ.get("VERBENA_SEEDS", 6))))
def test_mixed_scenarios(verbena, seed):
    watched = ["--capture", "leaf7:5", "--capture", "leaf0:8", "--capture", "h20:1",
               "--trace", "h30", "--trace", "spine3", "--console", "leaf5"]
    results, files = assert_same_on_all(verbena, TREE, mixed_scenario(verbena, seed),
                                        options=watched)
    assert all(flow["goodput_gbps"] > 0 for flow in results["flows"].values())
    assert results["totals"]["dropped"] > 0 and results["jobs"]["sum"]["bytes"] > 0
    assert len(files["leaf7-5.pcap"]) > 10_000 and len(files["h30.trace.json"]) > 1000


def test_servers_with_an_interconnect(verbena, examples):
    results, _ = assert_same_on_all(verbena, examples / "gpu-cluster.toml",
                                    ["job.step.size=4MiB"], threads=(1, 3))
    assert all(job["finished"] for job in results["jobs"].values())


def test_routes_that_are_found_on_threads_and_sent_by_lid(verbena):
    """So large a fabric gets most of its tables by LID."""
    results, _ = assert_same_on_all(verbena, "fat-tree:radix=22,levels=3", [
        "flow.f.pattern=shift", "flow.f.shift=121", "run.warmup=0", "run.duration=4us"],
        threads=(1, 3))
    assert results["totals"]["delivered"] > 2662 and results["totals"]["dropped"] == 0


def test_a_warm_up_that_finds_its_own_length(verbena):
    results, _ = assert_same_on_all(verbena, TREE, ["flow.f.transport=rc", "flow.f.load=0.7"])
    assert results["run"]["warmup_ns"] >= 50_000


def test_a_stall_is_timed_alike(verbena):
    """The senders' packets arrive in all partitions, and their logs are merged many times."""
    results, _ = assert_same_on_all(verbena, TREE, [
        "flow.f.transport=rc", "flow.f.load=0.02", "flow.g.transport=rc", "flow.g.from=h31",
        "flow.g.to=h1", "flow.g.load=0.1", "flow.g.ack_timeout=9", "run.warmup=0",
        "run.duration=8ms", "fault.a.kind=bit-errors", "fault.a.where=h1:1", "fault.a.rate=1e-2",
        "fault.a.at=4ms", "fault.a.until=5ms"])
    assert any("delivered nothing from" in finding["text"] for finding in results["findings"])


def test_packets_that_flow_one_way_are_used_again(verbena):
    """One partition takes them from the pool, and the other gives them back."""
    flow = ["flow.f.from=h[0-15]", "flow.f.to=h[16-31]", "flow.f.pattern=permutation",
            "flow.f.transport=uc", "run.threads=2", "run.warmup=0"]
    short, long = (verbena.run(TREE, *flow, f"run.duration={time}")["cost"]["peak_rss_bytes"]
                   for time in ("1ms", "10ms"))
    assert long - short < 10e6  # the packets that were sent would take 50 MB


def test_auto_keeps_to_the_affinity_and_to_what_pays(verbena):
    def threads(source, cores):
        subprocess.run([verbena.program, "run", source, "--out", "out", "--set", "run.warmup=0",
                        "--set", "run.duration=8us"], cwd=verbena.folder, check=True,
                       stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, cores))
        return json.loads((verbena.folder / "out/results.json").read_text())["cost"]["threads"]

    cores = sorted(os.sched_getaffinity(0))[:2]
    assert threads("fat-tree:radix=16", cores[:1]) == 1
    assert threads("fat-tree:radix=4", cores) == 1
    assert 1 <= threads("fat-tree:radix=16", cores) <= len(cores)


def test_a_sweep_gives_its_cores_to_runs_first(verbena):
    seeds = len(os.sched_getaffinity(0))
    verbena("sweep", "fat-tree:radix=16", "--set", "run.warmup=0", "--set", "run.duration=8us",
            "--seeds", seeds, "--out", "sweep")
    assert [json.loads(file.read_text())["cost"]["threads"]
            for file in verbena.folder.glob("sweep/runs/*/results.json")] == [1] * seeds


@pytest.mark.parametrize("value", ["0", "65", "many", "1.5"])
def test_bad_counts(verbena, value):
    said = verbena("run", TREE, "--set", f"run.threads={value}", status=2).stderr
    assert '"auto" or a number from 1 to 64' in said


@pytest.mark.parametrize("clock", ["wall", "sim"])
def test_programs_run_beside_flows_on_other_threads(up, clock):
    fabric = up(TREE, "--set", "run.threads=4", "--set", "flow.f.from=h[8-23]",
                "--set", "flow.f.to=h[8-23]", "--set", "flow.f.load=0.2")
    eventually(lambda: fabric.ctl("status")["totals"]["delivered"] > 1000)
    said = client_and_server(fabric, ["ibv_rc_pingpong", "-c", "-n", "20"], client="h31",
                             launch=("--clock", clock))
    assert "20 iters" in said
    assert fabric.ctl("status")["totals"]["dropped"] == 0


def test_opensm_brings_up_a_fabric_on_threads(verbena):
    results = verbena.run(TREE, "sm.manager=opensm", "run.threads=3", "flow.f.pattern=shift",
                          "flow.f.shift=4", "run.duration=100us")
    assert results["cost"]["threads"] == 3 and results["totals"]["dropped"] == 0
    assert results["flows"]["f"]["goodput_gbps"] > HOSTS * 15
