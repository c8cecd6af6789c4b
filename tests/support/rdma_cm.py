"""Runs programs that meet through the connection manager."""

import re
import subprocess

from support.live import eventually

REFUSED = re.compile(r"REJECTED|UNREACHABLE|refused|Unexpected CM event")


def start(fabric, command, host):
    return fabric.start(*command.split(), host=host, stdout=subprocess.PIPE,
                        stderr=subprocess.STDOUT)


def finish(program):
    said = program.communicate(timeout=60)[0]
    assert program.returncode == 0, said
    return said


def once_admitted(fabric, command, host="h7"):
    """Runs a client, and again for as long as its server is not yet listening."""

    def attempt():
        client = start(fabric, command, host)
        said = client.communicate(timeout=60)[0]
        if REFUSED.search(said):
            return None
        assert client.returncode == 0, said
        return [said]

    return eventually(attempt, seconds=20)[0]


def pair(fabric, server, client, host="h7"):
    """Runs a server on h0 and its client to their ends. Returns what the client says."""
    serving = start(fabric, server, "h0")
    said = once_admitted(fabric, client, host)
    finish(serving)
    return said
