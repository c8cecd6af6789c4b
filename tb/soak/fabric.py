"""A live fabric under OpenSM, for the soak."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

LEAVES, HOSTS_PER_LEAF = 4, 2
# Longer than RC's retries and the connection manager's, together.
SECONDS_TO_HANG = 120


class SoakFailure(Exception):
    pass


class Fabric:
    hosts = [f"h{n}" for n in range(LEAVES * HOSTS_PER_LEAF)]
    # Every cable has one end here.
    cables = [f"leaf{leaf}:{port}" for leaf in range(LEAVES)
              for port in range(1, 2 * HOSTS_PER_LEAF + 1)]

    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.log = folder / "opensm.log"
        self.environment = {"PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(folder),
                            "HOME": str(folder)}
        self.children: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> "Fabric":
        return self

    def __exit__(self, *exception: object) -> None:
        for child in reversed(self.children):
            child.kill()
            child.wait()

    def bring_up(self) -> None:
        self.simulator = self._spawn(["up", f"fat-tree:radix={LEAVES}", "--sm", "none"],
                                     subprocess.PIPE)
        if self.simulator.stdout is None or b" is up" not in self.simulator.stdout.readline():
            raise SoakFailure("the simulator did not start")
        self.opensm = self._spawn(["exec", "--", "opensm", "-d2", "-s", "1", "-f", str(self.log)],
                                  subprocess.DEVNULL)

    def _spawn(self, words: list[str], output: IO[str] | int,
               errors: int | None = None) -> subprocess.Popen[bytes]:
        self.children = [child for child in self.children if child.poll() is None]
        self.children.append(subprocess.Popen([self.program, *words], env=self.environment,
                                              stdin=subprocess.DEVNULL, stdout=output,
                                              stderr=errors))
        return self.children[-1]

    def start(self, host: str, command: list[str], output: IO[str]) -> subprocess.Popen[bytes]:
        return self._spawn(["exec", "--host", host, "--", *command], output, subprocess.STDOUT)

    def mpirun(self, words: list[str], output: IO[str]) -> subprocess.Popen[bytes]:
        return self._spawn(["mpirun", *words], output, subprocess.STDOUT)

    def ctl(self, *words: str) -> Any:
        try:
            return json.loads(subprocess.check_output([self.program, "ctl", "--json", *words],
                                                      env=self.environment,
                                                      timeout=SECONDS_TO_HANG))
        except subprocess.SubprocessError as error:
            raise SoakFailure(str(error)) from error

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + SECONDS_TO_HANG
        while not condition():
            for name, process in (("the simulator", self.simulator), ("OpenSM", self.opensm)):
                if process.poll() is not None:
                    raise SoakFailure(f"{name} ended with status {process.returncode}")
            if time.monotonic() > deadline:
                raise SoakFailure(f"a hang, waiting for {what}: {self.ctl('status')}")
            time.sleep(0.1)

    def resident_megabytes(self) -> dict[str, float]:
        def of(process: subprocess.Popen[bytes]) -> float:
            status = Path(f"/proc/{process.pid}/status").read_text()
            return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6

        return {"the simulator": of(self.simulator), "OpenSM": of(self.opensm)}

    def cpu_seconds(self) -> float:
        """Of this process, the simulator, OpenSM and the programs that have ended."""
        ticks = 0
        for process in (self.simulator, self.opensm):
            after_name = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2]
            ticks += sum(map(int, after_name.split()[11:13]))
        return ticks / os.sysconf("SC_CLK_TCK") + sum(os.times()[:4])
