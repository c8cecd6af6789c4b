"""What it costs to load a long trace."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import run_verbena, show

RANKS = 16
OPERATIONS = 10_000_000


def ring_trace(operations: int) -> Iterator[str]:
    """Each rank exchanges messages with its neighbours and computes, over and over."""
    yield f"num_ranks {RANKS}\n"
    for rank in range(RANKS):
        yield f"rank {rank} {{\nl0: calc 1000\n"
        for last in range(0, operations // RANKS, 3):
            send, recv, calc = (f"l{last + step}" for step in (1, 2, 3))
            yield (f"{send}: send 65536b to {(rank + 1) % RANKS} tag {last} cpu 0 nic 0\n"
                   f"{recv}: recv 65536b from {(rank - 1) % RANKS} tag {last} cpu 0 nic 0\n"
                   f"{calc}: calc 1000 cpu 0\n"
                   f"{send} requires l{last}\n{recv} requires l{last}\n"
                   f"{calc} requires {send}\n{calc} requires {recv}\n")
        yield "}\n"


def cost_of_loading(operations: int) -> tuple[float, float]:
    """The CPU-seconds and peak megabytes of a process that runs the trace's first 100 us."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "ring.goal")
        with trace.open("w") as file:
            file.writelines(ring_trace(operations))
        show(f"{operations:,} operations: MB of text", f"{trace.stat().st_size / 1e6:.0f}")
        results, seconds = run_verbena(f"star:hosts={RANKS}", f"job.trace.schedule={trace}",
                                       "run.duration=100us")
    if not results["jobs"]["trace"]["bytes"]:
        raise SystemExit("the trace did not run")
    show("CPU-seconds", f"{seconds:.1f}")
    return seconds, results["cost"]["peak_rss_bytes"] / 1e6


def schedule(_rounds: int) -> bool:
    short, _ = cost_of_loading(OPERATIONS // 10)
    long, megabytes = cost_of_loading(OPERATIONS)
    met = show("times that of a tenth", f"{long / short:.1f}", "at most 15", long <= 15 * short)
    return show("peak memory, MB", f"{megabytes:.0f}", "under 1,000", megabytes < 1000) and met
