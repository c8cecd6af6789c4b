"""Verified streams between two hosts, and how each ended."""

import random
import re
import tempfile
import time

from fabric import Fabric, SoakFailure

# There are no keepalives, so an end whose peer has gone may rightly wait for ever.
SECONDS_ALONE = 2


class End:
    """One rstream process: rdma-core's or ours."""

    def __init__(self, fabric: Fabric, host: str, stock: bool, options: list[str]) -> None:
        self.stock = stock
        self.output = tempfile.TemporaryFile("w+", errors="replace")
        program = (["rstream", "-T", "v", "-T", "b"] if stock
                   else [str(fabric.program.with_name("verbena-rstream")), "-v"])
        self.process = fabric.start(host, program + options, self.output)

    def running(self) -> bool:
        return self.process.poll() is None

    def finish(self) -> bool:
        """Ends it. True if it verified all its data."""
        self.process.kill()
        status = self.process.wait()
        with self.output:
            self.output.seek(0)
            said = self.output.read()
        if re.search("is wrong|verification failed", said) or status not in (0, 1, 255, -9):
            raise SoakFailure(f"{self.process.args!r} ended with status {status}:\n{said}")
        # Stock rstream's status says nothing, but it prints a row only for a test that passed.
        return bool(re.search("^custom " if self.stock else "verified", said, re.MULTILINE))


class Stream:
    def __init__(self, fabric: Fabric, dice: random.Random, port: int, megabytes: float) -> None:
        server, client = dice.sample(fabric.hosts, 2)
        # Odd sizes, so that a lost or repeated transfer shifts the pattern of 256 bytes.
        size = dice.choice([1_001, 4_099, 70_001, 1_000_003])
        count = max(1, min(200, int(megabytes * 1e5 / size)))
        self.bytes = 2 * 5 * count * size
        options = ["-S", str(size), "-C", str(count), "-I", "5", "-p", str(port)]
        self.name = f"the stream from {client} to {server} on port {port}"
        self.ends = [End(fabric, server, dice.random() < 0.5, options)]
        time.sleep(0.1)  # a client that comes too early is refused, which is no harm
        self.ends.append(End(fabric, client, dice.random() < 0.5, [*options, "-s", server]))
        self.alone_since: float | None = None

    def is_over(self) -> bool:
        running = sum(end.running() for end in self.ends)
        if running == 1 and self.alone_since is None:
            self.alone_since = time.monotonic()
        return running == 0 or (self.alone_since is not None
                                and time.monotonic() > self.alone_since + SECONDS_ALONE)

    def finish(self) -> bool:
        """Ends both programs. True if both verified all their data."""
        return all([end.finish() for end in self.ends])
