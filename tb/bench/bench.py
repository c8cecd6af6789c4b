"""Measures speed and memory, beside the peers. docs/performance.md explains the figures."""

import argparse
import sys
from collections.abc import Callable

import data_path
import htsim
import jobs
import management
import offload
import reverse
import riscv
import rtl_speed
import schedules
import threads
import verbs

BENCHMARKS: dict[str, Callable[[int], bool]] = {
    "fat-tree": htsim.fat_tree,
    "threads": threads.threads,
    "threads-large": threads.threads_large,
    "threads-busy": threads.threads_busy,
    "projection": threads.projection,
    "bring-up": data_path.bring_up,
    "release": data_path.release,
    "profile": data_path.profile,
    "many-flows": data_path.many_flows,
    "uniform": data_path.uniform,
    "scale": data_path.scale,
    "largest": data_path.largest,
    "memory": data_path.memory,
    "job": jobs.job_cost,
    "job-memory": jobs.job_memory,
    "schedule": schedules.schedule,
    "rtl": data_path.rtl,
    "rtl-switch": rtl_speed.rtl_switch,
    "riscv": riscv.riscv,
    "riscv-release": riscv.riscv_release,
    "reverse": reverse.reverse,
    "opensm": management.opensm,
    "opensm-large": management.opensm_large,
    "audit": management.audit,
    "idle": management.idle,
    "verbs": verbs.verbs,
    "verbs-release": verbs.verbs_release,
    "offload": offload.offload,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side (default 3)")
    args = parser.parse_args()
    if unknown := set(args.names) - BENCHMARKS.keys():
        parser.error(f"no benchmark named {min(unknown)}")
    met = True
    for name in args.names or BENCHMARKS:
        print(f"{name}:", flush=True)
        met &= BENCHMARKS[name](args.rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
