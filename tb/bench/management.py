"""How fast OpenSM brings a live fabric up, and what an idle one costs."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from measure import VERBENA, show, timed

FABRIC = "fat-tree:radix=36,levels=2"
IBSIM_SIZES = "-N 14000 -S 2000 -P 80000 -L 30000"
Command = list[str | Path]


@contextmanager
def scratch_environment() -> Iterator[tuple[Path, dict[str, str]]]:
    with tempfile.TemporaryDirectory() as name:
        settings = {"XDG_RUNTIME_DIR": name, "OSM_TMP_DIR": name, "OSM_CACHE_DIR": name,
                    "IBSIM_SOCKNAME": Path(name).name, "PATH": os.environ["PATH"] + ":/usr/sbin"}
        yield Path(name), settings


@contextmanager
def serving(command: Command, ready: str, environment: dict[str, str]) -> Iterator[int]:
    """Runs a simulator, from when it prints `ready`. Gives its process id."""
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            if not any(ready in line for line in process.stdout):
                raise SystemExit(f"{command[0]} did not start")
            yield process.pid
        finally:
            process.terminate()


def opensm_seconds(fabric: str, on_ibsim: bool) -> float:
    """Wall time of a first sweep, on a simulator that has already started."""
    with scratch_environment() as (folder, environment):
        net, log = folder / "fabric.net", folder / "opensm.log"
        subprocess.run([VERBENA, "topo", fabric, "--write", net], check=True, capture_output=True)
        simulator: Command = [VERBENA, "up", net, "--sm", "none"]
        launcher: Command = [VERBENA, "exec", "--"]
        if on_ibsim:
            simulator = ["stdbuf", "-oL", "ibsim", *IBSIM_SIZES.split(), "-s", "-n", net]
            launcher = ["ibsim-run"]
        with serving(simulator, "simulator ready" if on_ibsim else " is up", environment):
            began = time.monotonic()
            subprocess.run([*launcher, "opensm", "-o", "-R", "ftree", "-f", log], cwd=folder,
                           env={**environment, "SIM_HOST": "h0"}, check=True, capture_output=True)
            seconds = time.monotonic() - began
        if not all(text in log.read_text() for text in ("ftree tables configured", "SUBNET UP")):
            raise SystemExit("OpenSM did not bring the subnet up:\n" + log.read_text())
        return seconds


def beside_ibsim(fabric: str, rounds: int) -> bool:
    pairs = [(opensm_seconds(fabric, False), opensm_seconds(fabric, True))
             for _ in range(max(rounds, 5))]
    show("seconds for opensm -o -R ftree", f"{median(a for a, _ in pairs):.2f}")
    show("the same on ibsim", f"{median(b for _, b in pairs):.2f}")
    ratio = median(a / b for a, b in pairs)
    return show("ratio", f"{ratio:.2f}", "at most 0.9", ratio <= 0.9)


def opensm(rounds: int) -> bool:
    return beside_ibsim(FABRIC, rounds)


def opensm_large(rounds: int) -> bool:
    return beside_ibsim("fat-tree:radix=36,levels=3", rounds)


def cpu_seconds(process: int) -> float:
    tasks = Path(f"/proc/{process}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def idle(rounds: int) -> bool:
    """Each round spans one of the manager's light sweeps."""
    met = True
    for manager in ("builtin", "opensm", "none"):
        command: Command = [VERBENA, "up", FABRIC, "--sm", manager]
        with scratch_environment() as (_, environment):
            with serving(command, " is up", environment) as process:
                before, seconds = cpu_seconds(process), 10 * rounds + 1
                time.sleep(seconds)
                percent = (cpu_seconds(process) - before) / seconds * 100
        met &= show(f"648 hosts, --sm {manager}: % of a core", f"{percent:.3f}", "under 1",
                    percent < 1)
    return met


def audit(rounds: int) -> bool:
    """The audit of a real dump of 2,328 adapters, beside a run of the same file."""
    if "VERBENA_CORPUS" not in os.environ:
        print("  not measured: set VERBENA_CORPUS, as docs/development.md describes")
        return True
    dump = Path(os.environ["VERBENA_CORPUS"]).resolve() / "fabrics/ufm-hdr-director-putty.topo"
    pairs = [[timed([VERBENA, command, dump], dump.parent)[1] for command in ("audit", "run")]
             for _ in range(rounds)]
    show("audit, CPU seconds", f"{median(pair[0] for pair in pairs):.2f}")
    ratio = median(audited / ran for audited, ran in pairs)
    return show("as a share of the run's", f"{ratio:.3f}", "at most 0.2", ratio <= 0.2)
