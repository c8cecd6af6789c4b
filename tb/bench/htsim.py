"""Beside htsim, by the wall clock, with the default hardware and threads."""

import os
import struct
import tempfile
from pathlib import Path
from statistics import median

from data_path import EVERY_ACK, FAT_TREE, RC
from measure import run_verbena, show, wall_timed

HOSTS, SHIFT, SWITCHES_CROSSED = 648, 18, 3
JOB_BYTES = 4_000_000
DEFAULT_HARDWARE = "fabric.hardware=auto"
OPTIONS = (
    f"-nodes {HOSTS} -tiers 2 -tm matrix -strat ecmp_host -paths 1 -q 1000 -seed 13 "
    "-queue_type lossless_input -pfc_thresholds 12 15 -switch_latency 0.1")


def run_htsim(size: int, options: str) -> tuple[str, bytes, float]:
    """What it prints, its trace, and its wall time."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flows = [f"{host}->{(host + SHIFT) % HOSTS} id {host + 1} start 0 size {size}"
                 for host in range(HOSTS)]
        lines = [f"Nodes {HOSTS}", f"Connections {HOSTS}", *flows]
        (folder / "matrix").write_text("\n".join(lines) + "\n")
        said, seconds = wall_timed(
            [Path(os.environ["HTSIM_ROCE"]).resolve(), *f"{OPTIONS} {options}".split()], folder)
        return said, (folder / "logout.dat").read_bytes().partition(b"# TRACE\n")[2], seconds


def its_hops_per_second() -> float:
    _, trace, seconds = run_htsim(
        2_000_000_000,
        "-linkspeed 32000 -mtu 2048 -hop_latency 0.1 -end 1000 -log sink -logtime 0.99")
    # Its sinks log the bytes that they have received, last at 99% of the run.
    received = {sink: count for _, _, sink, _, count, _, _ in struct.iter_unpack("=dIIIddd", trace)}
    if len(received) != HOSTS:
        raise SystemExit("htsim did not log every sink")
    return float(sum(received.values())) / 0.99 / 2048 * SWITCHES_CROSSED / seconds


def our_hops_per_second() -> float:
    results, seconds = run_verbena(FAT_TREE, RC, EVERY_ACK, DEFAULT_HARDWARE, by_wall=True)
    return float(results["totals"]["data_hops"] / seconds)


def its_job_seconds() -> float:
    said, _, seconds = run_htsim(JOB_BYTES,
                                 "-linkspeed 100000 -mtu 4096 -hop_latency 0.01 -end 5000")
    if said.count("finished at") != HOSTS:
        raise SystemExit("htsim did not finish the job")
    return seconds


def our_job_seconds() -> float:
    results, seconds = run_verbena(
        FAT_TREE, RC, DEFAULT_HARDWARE, "fabric.link=4xEDR", "fabric.mtu=4096",
        "fabric.wire_delay=10ns", f"flow.all.message={JOB_BYTES}", "flow.all.messages=1",
        "run.duration=5ms", by_wall=True)
    if results["flows"]["all"]["finish_ns"] is None:
        raise SystemExit("Verbena did not finish the job")
    return seconds


def fat_tree(rounds: int) -> bool:
    if "HTSIM_ROCE" not in os.environ:
        print("  no comparison: set HTSIM_ROCE to the path of htsim_roce")
        return show("hops a second", f"{our_hops_per_second():,.0f}")
    rates = [(our_hops_per_second(), its_hops_per_second()) for _ in range(rounds)]
    show("hops a second, with an ACK for each packet", f"{median(a for a, _ in rates):,.0f}")
    show("htsim's", f"{median(b for _, b in rates):,.0f}")
    ratio = median(a / b for a, b in rates)
    met = show("ratio", f"{ratio:.1f}", "at least 16", ratio >= 16)
    times = [(our_job_seconds(), its_job_seconds()) for _ in range(rounds)]
    show("seconds for 4 MB from each host", f"{median(a for a, _ in times):.2f}")
    show("htsim's", f"{median(b for _, b in times):.1f}")
    ratio = median(b / a for a, b in times)
    return show("ratio", f"{ratio:.1f}", "at least 30", ratio >= 30) and met
