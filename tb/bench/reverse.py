"""What going backwards under GDB costs on 648 hosts."""

import shlex
import socket
import subprocess
import time
from pathlib import Path

from measure import ROOT, VERBENA, show

LINEAR_TABLE = "40110000"


class Remote:
    """Just enough of GDB's remote protocol."""

    def __init__(self, address: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(address)

    def seconds_for(self, request: str) -> float:
        start = time.monotonic()
        self.socket.sendall(b"$%s#%02x" % (request.encode(), sum(request.encode()) % 256))
        reply = b""
        while reply[-3:-2] != b"#" or b"$OK#" not in reply and b"$T" not in reply:
            reply += self.socket.recv(4096)
        return time.monotonic() - start


def proportional_bytes(process: int) -> int:
    """Of a process and its descendants. A page that several share counts once."""
    folder = Path(f"/proc/{process}")
    own = sum(int(line.split()[1]) * 1024 for line in (folder / "smaps_rollup").open()
              if line.startswith("Pss:"))
    children = (folder / f"task/{process}/children").read_text().split()
    return own + sum(proportional_bytes(int(child)) for child in children)


def reverse(rounds: int) -> bool:
    """Every chip has a core. One leaf is stepped back in the bring-up, and after the traffic."""
    command: list[str | Path] = [VERBENA, "run", ROOT / "examples/fat-tree-648.toml", "--set",
                                 "firmware.cpu=riscv", "--gdb", "leaf35"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as simulator:
        try:
            assert simulator.stderr
            simulator.stderr.readline()
            invitation = shlex.split(simulator.stderr.readline())
            gdb = Remote(invitation[-1].removeprefix("target remote "))
            for request in ("qRcmd," + b"stop-at-end".hex(), f"Z2,{LINEAR_TABLE},4", "c",
                            f"z2,{LINEAR_TABLE},4"):
                gdb.seconds_for(request)
            steps = [gdb.seconds_for("bs") for _ in range(10 * rounds)]
            forward = gdb.seconds_for("c")
            memory = proportional_bytes(simulator.pid)
            steps += [gdb.seconds_for("bs") for _ in range(10 * rounds)]
            gdb.seconds_for(f"Z2,{LINEAR_TABLE},4")
            back = gdb.seconds_for("bc")
        finally:
            simulator.kill()
    met = show("slowest step back, s", f"{max(steps):.3f}", "under 1", max(steps) < 1)
    show("median step back, s", f"{sorted(steps)[len(steps) // 2]:.3f}")
    show("running to the end, s", f"{forward:.1f}")
    show("back from there to a watchpoint, s", f"{back:.1f}")
    return show("simulator and checkpoints, MB", f"{memory / 1e6:.0f}", "under 1,000",
                memory < 1e9) and met
