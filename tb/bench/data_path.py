"""How fast packets cross switches."""

import os
import struct
import tempfile
from pathlib import Path
from statistics import median

from measure import ROOT, run_verbena, show, timed

HOSTS = 648
SHIFT = 18
SWITCHES_CROSSED = 3
HTSIM_OPTIONS = (
    f"-nodes {HOSTS} -tiers 2 -tm matrix -strat ecmp_host -paths 1 -linkspeed 32000 -mtu 2048 "
    "-q 1000 -queue_type lossless_input -pfc_thresholds 12 15 -hop_latency 0.1 "
    "-switch_latency 0.1 -seed 13 -end 1000 -log sink -logtime 0.99")


def htsim_hops_per_second(program: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flows = [f"{host}->{(host + SHIFT) % HOSTS} id {host + 1} start 0 size 2000000000"
                 for host in range(HOSTS)]
        lines = [f"Nodes {HOSTS}", f"Connections {HOSTS}", *flows]
        (folder / "matrix").write_text("\n".join(lines) + "\n")
        _, seconds = timed([Path(program).resolve(), *HTSIM_OPTIONS.split()], folder)
        trace = (folder / "logout.dat").read_bytes().partition(b"# TRACE\n")[2]
    # Its sinks log the bytes that they have received, last at 99% of the run.
    received = {sink: count for _, _, sink, _, count, _, _ in struct.iter_unpack("=dIIIddd", trace)}
    if len(received) != HOSTS:
        raise SystemExit("htsim did not log every sink")
    return float(sum(received.values())) / 0.99 / 2048 * SWITCHES_CROSSED / seconds


def fat_tree(rounds: int) -> bool:
    """Both sides are charged for their whole process, set-up included."""
    htsim = os.environ.get("HTSIM_ROCE")
    ours, theirs, costs = [], [], []
    for _ in range(rounds):
        results, seconds = run_verbena(ROOT / "examples" / "fat-tree-648.toml")
        ours.append(results["totals"]["data_hops"] / seconds)
        costs.append(results["cost"])
        if htsim:
            theirs.append(htsim_hops_per_second(htsim))

    setup = median(cost["setup_cpu_s"] for cost in costs)
    memory = max(cost["peak_rss_bytes"] for cost in costs) / 1e6
    met = show("CPU-seconds to bring the subnet up", f"{setup:.2f}", "under 1", setup < 1)
    met &= show("peak memory, MB", f"{memory:.0f}", "under 150", memory < 150)
    show("hops per CPU-second", f"{median(ours):,.0f}")
    if not htsim:
        print("  no comparison: set HTSIM_ROCE to the path of htsim_roce")
        return met
    ratio = median(a / b for a, b in zip(ours, theirs))
    show("htsim's hops per CPU-second", f"{median(theirs):,.0f}")
    return show("ratio", f"{ratio:.1f}", "at least 5", ratio >= 5) and met


def scale(rounds: int) -> bool:
    runs = [run_verbena("fat-tree:radix=36,levels=3", "flow.all.pattern=shift",
                        "flow.all.shift=324", "run.warmup=0")[0] for _ in range(rounds)]
    show("11,664 hosts: CPU-seconds to bring up",
         f"{median(run['cost']['setup_cpu_s'] for run in runs):.1f}")
    show("peak memory, MB", f"{max(run['cost']['peak_rss_bytes'] for run in runs) / 1e6:.0f}")
    rate = median(run["totals"]["data_hops"] / run["cost"]["traffic_cpu_s"] for run in runs)
    return show("hops per CPU-second of traffic", f"{rate:,.0f}")


def rtl(rounds: int) -> bool:
    """A leaf carries two thirds of each of its hosts' hops, so it is the dearest switch."""
    cases: dict[str, list[str]] = {
        "model": [], "one switch": ["blocks.mode=rtl", "blocks.nodes=leaf0"],
        "every block": ["blocks.mode=rtl"], "lockstep": ["blocks.mode=lockstep"]}
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, settings in cases.items():
            seconds[name].append(run_verbena(ROOT / "examples" / "fat-tree-648.toml", *settings)[1])
    met = show("648 hosts: CPU-seconds of the models", f"{median(seconds['model']):.1f}")
    for name, most in (("one switch", 2), ("every block", 30), ("lockstep", 0)):
        ratio = median(a / b for a, b in zip(seconds[name], seconds["model"]))
        met &= show(f"{name}: times that", f"{ratio:.1f}", f"at most {most}" if most else "",
                    not most or ratio <= most)
    return met
