"""Runs programs that meet through the connection manager."""

import re
import subprocess
import time

from support.live import eventually

REFUSED = re.compile(r"REJECTED|UNREACHABLE|refused|Unexpected CM event")


def start(fabric, command, host):
    return fabric.start(*command.split(), host=host, stdout=subprocess.PIPE,
                        stderr=subprocess.STDOUT)


def ended_well(program, said):
    """When rping has finished, its CM thread can find the event channel closed and fail. That race
    is rping's own; rdma-core mended it in pull request 1622."""
    return program.returncode == 0 or ("rping" in program.args and "DISCONNECT EVENT" in said
                                       and "rdma_get_cm_event: Bad file descriptor" in said)


def finish(program):
    said = program.communicate(timeout=60)[0]
    assert ended_well(program, said), said
    return said


def try_once(fabric, command, host):
    """What a client says, in a list; an empty one if it was refused."""
    client = start(fabric, command, host)
    said = client.communicate(timeout=60)[0]
    if REFUSED.search(said):
        return []
    assert ended_well(client, said), said
    return [said]


def once_admitted(fabric, command, host="h7"):
    """Runs a client, and again for as long as its server is not yet listening."""
    return eventually(lambda: try_once(fabric, command, host), seconds=20)[0]


def pair(fabric, server, client, host="h7"):
    """Runs a server on h0 and its client to their ends. Returns what the client says."""
    # A server that got only some of a client's connections is spoilt, so both start afresh.
    for head_start in (0.1, 0.3, 1, 3, 10):
        serving = start(fabric, server, "h0")
        time.sleep(head_start)
        for said in try_once(fabric, client, host):
            finish(serving)
            return said
        serving.kill()
        serving.wait()
    raise AssertionError(f"{client} is always refused")
