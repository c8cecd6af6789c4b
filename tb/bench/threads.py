"""What threads gain, by the wall clock."""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Any

from measure import run_verbena, show

CORES = 2
SMALL, LARGE = "fat-tree:radix=36,levels=2", "fat-tree:radix=36,levels=3"


def flow(pattern: str, microseconds: int, shift: int = 0) -> list[str]:
    return ["flow.all.transport=rc", f"flow.all.pattern={pattern}", "run.warmup=0",
            f"run.duration={microseconds}us", *([f"flow.all.shift={shift}"] if shift else [])]


CASES = {
    "648 hosts, shift": (SMALL, flow("shift", 1000, 18)),
    "648 hosts, uniform": (SMALL, flow("uniform", 300)),
    "256-rank all-reduce": ("fat-tree:radix=24", [
        "job.j.collective=allreduce", "job.j.size=16MiB", "job.j.hosts=h[0-255]"]),
    "11,664 hosts, shift": (LARGE, flow("shift", 50, 324)),
    "11,664 hosts, uniform": (LARGE, flow("uniform", 25)),
}


def cost_of(case: str, threads: int | str, *more: str) -> dict[str, Any]:
    topology, settings = CASES[case]
    return dict(run_verbena(topology, *settings, f"run.threads={threads}", *more)[0]["cost"])


def traffic_seconds(case: str, threads: int | str) -> float:
    return float(cost_of(case, threads)["traffic_wall_s"])


def gain_and_ceiling(case: str) -> tuple[float, float]:
    """The ceiling is what two separate runs gain, which share only the machine's caches and memory.
    The slower of them counts, as the slower thread does."""
    alone, threaded = traffic_seconds(case, 1), traffic_seconds(case, 2)
    with ThreadPoolExecutor(CORES) as pool:
        side_by_side = max(pool.map(traffic_seconds, [case] * CORES, [1] * CORES))
    return alone / threaded, CORES * alone / side_by_side


def gains(cases: list[str], rounds: int) -> bool:
    met = True
    for case in cases:
        pairs = [gain_and_ceiling(case) for _ in range(rounds)]
        gain, ceiling = median(a for a, _ in pairs), median(b for _, b in pairs)
        met &= show(f"{case}: two threads", f"{gain:.2f}", "at least 1.6", gain >= 1.6)
        show("two separate runs", f"{ceiling:.2f}")
    return met


def threads(rounds: int) -> bool:
    return gains([case for case in CASES if CASES[case][0] != LARGE], rounds)


def threads_large(rounds: int) -> bool:
    return gains([case for case in CASES if CASES[case][0] == LARGE], rounds)


@contextmanager
def busy_cores() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(CORES):
            hog = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(hog.kill)
        yield


def threads_busy(rounds: int) -> bool:
    """Other programs want both cores."""
    case = "648 hosts, shift"
    with busy_cores():
        ratio = median(traffic_seconds(case, "auto") / traffic_seconds(case, 1)
                       for _ in range(rounds))
    return show("auto: times the time of one thread", f"{ratio:.2f}", "at most 1.3", ratio <= 1.3)


def projection(_rounds: int) -> bool:
    """With a core for each partition, a window would last as long as its longest partition."""
    barrier_s = 1e-6
    for case in ("648 hosts, shift", "648 hosts, uniform", "11,664 hosts, shift"):
        alone = traffic_seconds(case, 1)
        for partitions in (4, 8, 16, 32, 64):
            cost = cost_of(case, partitions, "run.profile_threads=true")
            profile = cost["thread_profile"]
            serial = cost["traffic_wall_s"] - profile["work_s"]
            time = serial + profile["longest_s"] + profile["windows"] * barrier_s
            show(f"{case}, {partitions} partitions",
                 f"{alone / time:.1f}  (work {profile['work_s'] / alone:.2f}, longest "
                 f"{profile['longest_s'] / alone:.3f}, serial {serial / alone:.3f})")
    return True
