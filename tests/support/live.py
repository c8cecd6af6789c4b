"""For tests of live fabrics."""

import contextlib
import re
import socket
import subprocess
import time
from pathlib import Path

# The options for a fabric whose figures arithmetic can check.
IDEAL = ("--set", "fabric.hardware=ideal")


def eventually(condition, seconds=60):
    """Waits for a true value, and returns it. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


def fields(text):
    """The "Name:.....value" lines of smpquery, perfquery and saquery."""
    return dict(re.findall(r"^\s*(\w+):?\.{2,}(.*?)\s*$", text, re.MULTILINE))


def tshark(capture, display_filter, *fields):
    columns = [word for field in fields or ["frame.number"] for word in ("-e", field)]
    done = subprocess.run(["tshark", "-r", capture, "-Y", display_filter, "-T", "fields", *columns],
                          check=True, capture_output=True, text=True)
    return [line.split("\t") for line in done.stdout.splitlines()]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    return any(re.search(rf":{port:04X} \w+:0000 0A", table.read_text())
               for table in Path("/proc/net").glob("tcp*"))


def client_and_server(fabric, command, client="h7", launch=()):
    """Runs a program that finds its server on h0 by a TCP port. Returns what the client says."""
    port = free_port()
    server = fabric.start(*command, "-p", port, host="h0", launch=launch)
    eventually(lambda: is_listening(port) or server.poll() is not None)
    said = fabric(*command, "-p", port, "h0", host=client, launch=launch)
    assert server.wait(timeout=60) == 0
    return said


def processes_in(folder):
    """The ids of those that work in a folder, or below it."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink().is_relative_to(folder):
                found.append(int(link.parent.name))
    return found
