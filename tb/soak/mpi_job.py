"""An MPI job that checks all that it receives, and how it ended."""

import random
import subprocess
import tempfile
import time
from pathlib import Path

from fabric import Fabric, SoakFailure

FLAVOURS = ("openmpi", "mpich")
RANKS = 3
SOURCE = Path(__file__).resolve().parents[2] / "examples/mpi/collectives.c"
# A rank whose peer has been cut off may rightly wait for ever.
SECONDS_IN_A_STORM = 15


def build_programs(folder: Path) -> None:
    for flavour in FLAVOURS:
        subprocess.run([f"mpicc.{flavour}", "-O2", "-o", folder / flavour, SOURCE], check=True)


class MpiJob:
    def __init__(self, fabric: Fabric, dice: random.Random, rounds: int) -> None:
        flavour, hosts = dice.choice(FLAVOURS), ",".join(dice.sample(fabric.hosts, RANKS))
        self.name = f"the {flavour} job on {hosts}"
        self.output = tempfile.TemporaryFile("w+", errors="replace")
        self.began = time.monotonic()
        self.process = fabric.mpirun(
            ["--launcher", f"mpirun.{flavour}", "--hosts", hosts, "--",
             str(fabric.folder / flavour), str(dice.choice([1_000, 70_000])), str(rounds)],
            self.output)

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def is_over(self) -> bool:
        return self.has_ended() or time.monotonic() > self.began + SECONDS_IN_A_STORM

    def finish(self) -> bool:
        """Ends it. True if it verified all its data."""
        self.process.terminate()
        status = self.process.wait()
        with self.output:
            self.output.seek(0)
            said = self.output.read()
        if "in place of" in said:
            raise SoakFailure(f"{self.name} received a wrong word:\n{said}")
        return status == 0 and "alltoall" in said
