"""Runs OpenSM, verified streams and MPI under random link flaps, bit errors and killed programs.

Each round is a storm of faults and then a calm, in which every stream must end, every link must
become active, a new stream and a new MPI job must pass, and the simulator must let go of the
programs that have gone.
"""

import argparse
import itertools
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from fabric import Fabric, SoakFailure
from mpi_job import MpiJob, build_programs
from streams import Stream

STREAMS = 3
FAULTS_IN_A_STORM = 8
SECONDS_FOR_A_SWEEP = 20
MOST_GROWTH_MEGABYTES = 4  # two huge pages


class Soak:
    def __init__(self, fabric: Fabric, seed: int) -> None:
        self.fabric = fabric
        self.dice = random.Random(seed)
        self.ports = itertools.cycle(range(10_000, 30_000))
        self.streams: list[Stream] = []
        self.cut: set[str] = set()
        self.noisy: set[str] = set()
        self.tally: Counter[str] = Counter()
        self.memory: list[dict[str, float]] = []

    def start_stream(self, megabytes: float) -> None:
        self.streams.append(Stream(self.fabric, self.dice, next(self.ports), megabytes))

    def collect_streams(self) -> bool:
        """True if none is left."""
        for stream in [stream for stream in self.streams if stream.is_over()]:
            self.streams.remove(stream)
            if stream.finish():
                self.tally.update({"streams verified": 1, "bytes verified": stream.bytes})
            else:
                self.tally["streams broken"] += 1
        return not self.streams

    def flap_link(self) -> None:
        cable = self.dice.choice(sorted(self.cut) if len(self.cut) > 1 else self.fabric.cables)
        self.fabric.ctl("link", "up" if cable in self.cut else "down", cable)
        self.cut ^= {cable}
        self.tally["link flaps"] += cable in self.cut

    def damage_bits(self) -> None:
        place = self.dice.choice(self.fabric.cables + self.fabric.hosts)
        self.fabric.ctl("errors", place, "--bits", self.dice.choice(["1e-8", "1e-7", "1e-6"]))
        self.noisy.add(place)
        self.tally["spells of bit errors"] += 1

    def kill_program(self) -> None:
        end = self.dice.choice(self.dice.choice(self.streams).ends)
        self.tally["programs killed"] += end.running()
        end.process.kill()

    def finish_job(self, job: MpiJob) -> bool:
        passed = job.finish()
        self.tally["MPI jobs verified" if passed else "MPI jobs broken"] += 1
        return passed

    def a_job_passes(self) -> bool:
        job = MpiJob(self.fabric, self.dice, rounds=1)
        self.fabric.wait_until(job.has_ended, job.name)
        return self.finish_job(job)

    def start_job(self) -> MpiJob:
        """Returns once it sends, so that the faults strike its traffic and not only its start."""
        before = self.fabric.ctl("status")["totals"]["sent"]
        job = MpiJob(self.fabric, self.dice, rounds=30)
        self.fabric.wait_until(
            lambda: job.is_over() or self.fabric.ctl("status")["totals"]["sent"] > before, job.name)
        return job

    def storm(self) -> None:
        faults = [self.flap_link, self.flap_link, self.damage_bits, self.kill_program]
        faults *= FAULTS_IN_A_STORM // len(faults)
        self.dice.shuffle(faults)
        for fault in faults:
            self.collect_streams()
            while len(self.streams) < STREAMS:
                self.start_stream(self.dice.uniform(2, 30))
            time.sleep(self.dice.uniform(0, 0.15))
            fault()

    def a_stream_passes(self) -> bool:
        """OpenSM may have yet to route the links that are active."""
        before = self.tally["streams verified"]
        self.start_stream(1)
        self.fabric.wait_until(self.collect_streams, self.streams[0].name)
        return self.tally["streams verified"] > before

    def is_at_rest(self) -> bool:
        status = self.fabric.ctl("status")
        # OpenSM alone, with its umad and issm files.
        return (not status["inactive_links"] and status["programs"] == 1
                and status["open_files"] == 2 and status["totals"]["in_flight"] == 0)

    def come_to_rest(self) -> None:
        """OpenSM ignores a switch that has sent ten traps in a row, and can then miss a change."""
        patience = time.monotonic() + SECONDS_FOR_A_SWEEP
        self.fabric.wait_until(lambda: self.is_at_rest() or time.monotonic() > patience, "a sweep")
        log = self.fabric.log.read_text(errors="replace")
        if (links := self.fabric.ctl("status")["inactive_links"]) and "ERR 3804" in log:
            print(f"OpenSM has left {links} inactive. Its log ends:\n{log[-4000:]}", flush=True)
            self.fabric.opensm.send_signal(signal.SIGHUP)
            self.tally["sweeps that OpenSM had to be asked for"] += 1
        self.fabric.wait_until(self.is_at_rest, "the fabric to come to rest")

    def calm(self, job: MpiJob) -> None:
        while self.cut:
            self.fabric.ctl("link", "up", self.cut.pop())
        while self.noisy:
            self.fabric.ctl("errors", self.noisy.pop(), "--bits", "0")
        self.fabric.wait_until(self.collect_streams,
                               " or ".join(stream.name for stream in self.streams))
        self.fabric.wait_until(job.is_over, job.name)
        self.finish_job(job)
        self.come_to_rest()
        self.fabric.wait_until(self.a_stream_passes, "a stream to pass on a sound fabric")
        self.fabric.wait_until(self.a_job_passes, "an MPI job to pass on a sound fabric")
        self.memory.append(self.fabric.resident_megabytes())

    def run(self, seconds: float, cpu_share: float) -> None:
        began = time.monotonic()
        self.fabric.wait_until(self.is_at_rest, "the subnet to come up")
        while not self.memory or time.monotonic() < began + seconds:
            job = self.start_job()
            self.storm()
            self.calm(job)
            self.tally["rounds"] += 1
            print(f"{time.monotonic() - began:4.0f} s:",
                  ", ".join(f"{name} {size:.1f} MB" for name, size in self.memory[-1].items()),
                  flush=True)
            time.sleep(max(0, began + self.fabric.cpu_seconds() / cpu_share - time.monotonic()))

    def check_memory(self) -> None:
        """Tables and queues grow on first use, so the first quarter does not count."""
        for name, last in self.memory[-1].items():
            growth = last - self.memory[len(self.memory) // 4][name]
            print(f"{name} grew by {growth:.1f} MB after the first quarter")
            if growth > MOST_GROWTH_MEGABYTES:
                raise SoakFailure(f"the memory of {name} grows")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="default 600")
    parser.add_argument("--seed", type=int, default=1, help="of the faults and streams")
    parser.add_argument("--cpu-share", type=float, default=float("inf"), metavar="CORES",
                        help="rest between rounds, so as to use no more on average")
    parser.add_argument("--verbena", type=Path, metavar="PROGRAM",
                        default=Path(__file__).resolve().parents[2] / "build/bin/verbena")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Fabric(args.verbena, Path(folder)) as fabric:
        soak = Soak(fabric, args.seed)
        try:
            build_programs(fabric.folder)
            fabric.bring_up()
            soak.run(args.seconds, args.cpu_share)
            soak.check_memory()
        except SoakFailure as failure:
            log = fabric.log.read_text(errors="replace") if fabric.log.exists() else ""
            print(f"The end of OpenSM's log:\n{log[-2000:]}\nFAILED: {failure}", file=sys.stderr)
            return 1
        finally:
            for name, count in sorted(soak.tally.items()):
                print(f"{count:,} {name}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
