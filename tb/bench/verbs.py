"""What a verbs program gets, by the wall clock, beside the machine's own TCP."""

import json
import os
import re
import socket
import subprocess
import time
from pathlib import Path
from statistics import median

from management import Command, scratch_environment, serving
from measure import VERBENA, show

ITERATIONS = 20_000
WRITE_BW: Command = ["ib_write_bw", "-F", "-s", "65536", "-n", str(ITERATIONS), "-N",
                     "--report_gbits"]
GIGABITS = r"^ 65536 +\d+ +[\d.]+ +([\d.]+)"


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def pair(server: Command, client: Command, environment: dict[str, str]) -> str:
    """What the client prints."""
    with subprocess.Popen(server, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(0.5)
            return subprocess.run(client, env=environment, check=True, stdout=subprocess.PIPE,
                                  text=True).stdout
        finally:
            process.kill()


def through_three_switches(command: Command, pattern: str, verbena: Path = VERBENA) -> float:
    command = [*command, "-p", free_port()]
    fabric: Command = [verbena, "up", "fat-tree:radix=4", "--set", "fabric.link=4xEDR"]
    with scratch_environment() as (_, environment), serving(fabric, " is up", environment):
        said = pair([verbena, "exec", "--host", "h0", "--", *command],
                    [verbena, "exec", "--host", "h7", "--", *command, "h0"], environment)
    return float(re.findall(pattern, said, re.MULTILINE)[0])


def tcp_megabytes_per_second() -> float:
    port = free_port()
    with scratch_environment() as (_, environment):
        said = pair(["iperf3", "-s", "-B", "127.0.0.1", "-p", port],
                    ["iperf3", "-c", "127.0.0.1", "-p", port, "-t", "2", "-l", "64K", "-J"],
                    environment)
    return float(json.loads(said)["end"]["sum_received"]["bits_per_second"]) / 8e6


def tcp_round_trip_us() -> float:
    """4,096 bytes each way, as the pingpong sends, with cat at the other end."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = socket.create_connection(listener.getsockname())
        far, _ = listener.accept()
    with near, far, subprocess.Popen(["cat"], stdin=far.fileno(), stdout=far.fileno()):
        message = bytes(4096)
        began = time.monotonic()
        for _ in range(ITERATIONS):
            near.sendall(message)
            near.recv(len(message), socket.MSG_WAITALL)
        seconds = time.monotonic() - began
        near.shutdown(socket.SHUT_WR)
    return seconds / ITERATIONS * 1e6


def verbs(rounds: int) -> bool:
    figures = [(through_three_switches(WRITE_BW, GIGABITS) * 125,
                tcp_megabytes_per_second(),
                through_three_switches(["ibv_rc_pingpong", "-n", str(ITERATIONS)],
                                       r"([\d.]+) usec/iter"),
                tcp_round_trip_us()) for _ in range(rounds)]
    rate, tcp_rate, trip, tcp_trip = (median(row[i] for row in figures) for i in range(4))
    show("ib_write_bw, 64 KiB: MB a second", f"{rate:,.0f}")
    show("loopback TCP", f"{tcp_rate:,.0f}")
    ratio = median(row[0] / row[1] for row in figures)
    met = show("ratio", f"{ratio:.2f}", "at least 0.7", ratio >= 0.7)
    show("ibv_rc_pingpong: us an iteration", f"{trip:.0f}")
    show("loopback TCP", f"{tcp_trip:.0f}")
    ratio = median(row[2] / row[3] for row in figures)
    return show("ratio", f"{ratio:.2f}", "at most 2", ratio <= 2) and met


def verbs_release(rounds: int) -> bool:
    if "VERBENA_RELEASED" not in os.environ:
        print("  no comparison: set VERBENA_RELEASED to the path of 0.1.0's verbena")
        return True
    released = Path(os.environ["VERBENA_RELEASED"]).resolve()
    ratio = median(through_three_switches(WRITE_BW, GIGABITS)
                   / through_three_switches(WRITE_BW, GIGABITS, released) for _ in range(rounds))
    return show("ib_write_bw, 64 KiB: times 0.1.0's rate", f"{ratio:.2f}", "at least 1", ratio >= 1)
