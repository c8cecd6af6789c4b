"""Runs stock perftest on the model, as the sources of hardware.csv ran it on hardware.

hardware.csv holds figures from public logs, which docs/accuracy.md describes: a latency test's
typical microseconds, and a bandwidth test's average Gb/s.
"""

import csv
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Curve = dict[int, float]  # by the bytes of a message


@dataclass(frozen=True)
class Source:
    link: str
    has_switch: bool = True
    mtu: int = 4096
    post_time: str = ""  # of its host, where that differs from the profile's


SOURCES = {
    "Q1": Source("4xQDR", mtu=2048),
    "F1": Source("4xFDR"),
    "F3": Source("4xFDR"),
    "F4": Source("4xFDR", mtu=2048),
    "E2": Source("4xEDR", post_time="270ns"),
    "E3": Source("4xEDR", has_switch=False),
    "H1": Source("4xHDR", post_time="386ns"),
    "H2": Source("4xHDR"),
    "N1": Source("4xNDR", has_switch=False),
}

BACK_TO_BACK = 'Ca 1 "h0"\n[1] "h1"[1]\n\nCa 1 "h1"\n[1] "h0"[1]\n'


def hardware_curves() -> dict[tuple[str, str], Curve]:
    """By source and tool."""
    curves: dict[tuple[str, str], Curve] = {}
    with (Path(__file__).parent / "hardware.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            curve = curves.setdefault((row["source"], row["tool"]), {})
            curve[int(row["bytes"])] = float(row["value"])
    return curves


def _iterations(tool: str, size: int) -> int:
    """Fewer than perftest's default for large messages, whose bytes take wall time."""
    return 10 if tool.endswith("_lat") else max(5, min(2000, (32 << 20) // size))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_listening(port: int) -> bool:
    return any(re.search(rf":{port:04X} \w+:0000 0A", table.read_text())
               for table in Path("/proc/net").glob("tcp*"))


@dataclass(frozen=True)
class Bench:
    """Two hosts of a live fabric."""

    verbena: Path
    environment: dict[str, str]
    mtu: int

    def measure(self, tool: str, sizes: Iterable[int]) -> Curve:
        return {size: self._run(tool, size) for size in sizes}

    def _run(self, tool: str, size: int) -> float:
        port = _free_port()
        command = [tool, "-F", "-s", str(size), "-n", str(_iterations(tool, size)),
                   "-m", str(self.mtu), "-p", str(port)]

        def on(host: str) -> list[str]:
            return [str(self.verbena), "exec", "--host", host, "--clock", "sim", "--", *command]

        with subprocess.Popen(on("h0"), env=self.environment, stdout=subprocess.DEVNULL) as server:
            try:
                while not _is_listening(port) and server.poll() is None:
                    time.sleep(0.005)
                said = subprocess.run([*on("h1"), "h0"], env=self.environment, check=True,
                                      timeout=300, stdout=subprocess.PIPE, text=True).stdout
                server.wait(timeout=60)
            finally:
                server.kill()
        row = re.findall(rf"^ {size} .*", said, re.MULTILINE)[0].split()
        # The message rate has more digits than the bandwidth.
        return float(row[4]) * (1 if tool.endswith("_lat") else size * 8 / 1000)


@contextmanager
def bench_for(verbena: Path, source: Source) -> Iterator[Bench]:
    """A fabric with default settings, but for the source's host's posting time."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"XDG_RUNTIME_DIR": folder}
        pair = Path(folder, "pair.net")
        pair.write_text(BACK_TO_BACK)
        command = [str(verbena), "up", "star:hosts=2" if source.has_switch else str(pair),
                   "--set", f"fabric.link={source.link}"]
        if source.post_time:
            command += ["--set", f"host.post_time={source.post_time}"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE,
                              text=True) as fabric:
            try:
                if fabric.stdout is None or " is up" not in fabric.stdout.readline():
                    raise RuntimeError(f"{' '.join(command)} did not come up")
                yield Bench(verbena, environment, source.mtu)
            finally:
                fabric.terminate()
