"""Runs programs and reports figures."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
VERBENA = ROOT / "build" / "bin" / "verbena"


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str | Path], folder: Path) -> tuple[str, float]:
    """A command's output and CPU time."""
    before = _children_cpu_seconds()
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout, _children_cpu_seconds() - before


def wall_timed(command: list[str | Path], folder: Path) -> tuple[str, float]:
    """A command's output and wall time."""
    began = time.monotonic()
    return timed(command, folder)[0], time.monotonic() - began


def run_verbena(source: str | Path, *settings: str, program: Path = VERBENA,
                by_wall: bool = False) -> tuple[dict[str, Any], float]:
    """A run's results, and the CPU time of the whole process on one thread. `by_wall` gives its
    wall time instead, on the default threads."""
    if program == VERBENA and not by_wall:
        settings = ("run.threads=1", *settings)
    with tempfile.TemporaryDirectory() as folder:
        sets = [word for setting in settings for word in ("--set", setting)]
        _, seconds = (wall_timed if by_wall else timed)(
            [program, "run", source, "--out", ".", *sets], Path(folder))
        return json.loads((Path(folder) / "results.json").read_text()), seconds


def show(label: str, figure: str, target: str = "", met: bool = True) -> bool:
    verdict = f"  ({'meets' if met else 'MISSES'} {target})" if target else ""
    print(f"  {label:<44}{figure:>12}{verdict}", flush=True)
    return met
