"""How fast the RISC-V cores run the firmware."""

import os
from pathlib import Path
from statistics import median

from measure import VERBENA, run_verbena, show

FABRIC = "fat-tree:radix=36,levels=2"
NO_TRAFFIC = ("run.warmup=0", "run.duration=10us", "flow.uniform.load=0.01")  # or next to none


def riscv(rounds: int) -> bool:
    """The cores are charged what they add to the same bring-up under native firmware."""
    runs, native = [], []
    for _ in range(rounds):
        runs.append(run_verbena(FABRIC, *NO_TRAFFIC, "firmware.cpu=riscv"))
        native.append(run_verbena(FABRIC, *NO_TRAFFIC)[1])
    whole = [seconds for _, seconds in runs]
    seconds = median(whole)
    memory = max(results["cost"]["peak_rss_bytes"] for results, _ in runs) / 1e6
    millions = runs[0][0]["cost"]["instructions"] / 1e6
    rate = median(millions / (a - b) for a, b in zip(whole, native))

    met = show("702 cores: CPU-seconds to come up", f"{seconds:.2f}", "under 10", seconds < 10)
    show("with native firmware", f"{median(native):.2f}")
    met &= show("peak memory, MB", f"{memory:.0f}", "under 500", memory < 500)
    show("M instructions", f"{millions:.0f}")
    met &= show("M a CPU-second that the cores add", f"{rate:.0f}", "at least 150", rate >= 150)
    return show("M a CPU-second of the whole process", f"{millions / seconds:.0f}") and met


def riscv_release(rounds: int) -> bool:
    """Beside a build of 0.1.0, each with its own firmware. The fastest round of each counts."""
    if "VERBENA_RELEASED" not in os.environ:
        print("  no comparison: set VERBENA_RELEASED to the path of 0.1.0's verbena")
        return True
    programs = (VERBENA, Path(os.environ["VERBENA_RELEASED"]).resolve())
    runs = [[run_verbena(FABRIC, *NO_TRAFFIC, f"firmware.cpu={cpu}", program=program)
             for program in programs for cpu in ("riscv", "native")] for _ in range(5 * rounds)]
    seconds = [min(run[1] for run in alike) for alike in zip(*runs)]
    ours, theirs = (runs[0][at][0]["cost"]["instructions"] / (seconds[at] - seconds[at + 1]) / 1e6
                    for at in (0, 2))
    show("M instructions a CPU-second", f"{ours:.0f}")
    show("those of 0.1.0", f"{theirs:.0f}")
    return show("the core's speed", f"{ours / theirs:.2f}", "at least 1", ours >= theirs)
