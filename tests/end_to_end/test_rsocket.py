"""Our rsocket library through the model, against stock programs and against itself."""

import re
import signal
import subprocess
import sys

import pytest

from conftest import BUILD, ROOT
from support.live import eventually, fields

OURS = BUILD / "bin" / "verbena-rstream"
CONVERSATIONS = [sys.executable, "-B", ROOT / "tests/host/rsocket/conversations.py",
                 BUILD / "lib" / "libverbena-rsocket.so"]
PIPES = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


@pytest.fixture
def fabric(up):
    return up("fat-tree:radix=4")


def serve(fabric, *command):
    server = fabric.start(*command, host="h0", **PIPES)
    assert (line := server.stdout.readline()).startswith("listening"), line + server.stdout.read()
    return server


def finish(program, status=0):
    said = program.communicate(timeout=60)[0]
    assert program.returncode == status, said
    return said


def report(said):
    assert "verified" in said
    return dict(re.findall(r"(\w+)=(\S+)", said))


def between_ours(fabric, *options):
    server = serve(fabric, OURS, "-v", *options)
    client = fabric.start(OURS, "-v", *options, "-s", "h0", host="h7", **PIPES)
    return report(finish(client)), report(finish(server))


def stock_passed(said):
    """Stock programs exit with 0 whatever they met, but print a row only for a test that passed."""
    return re.search(r"^custom ", said, re.MULTILINE) and "failed" not in said


def ours_to_stock_server(fabric, stock, ours):
    server = fabric.start(*stock, host="h0", **PIPES)

    def attempt():
        client = fabric.start(*ours, "-s", "h0", host="h7", **PIPES)
        said = client.communicate(timeout=60)[0]
        return "Connection refused" not in said and said  # it does not say when it listens

    said = eventually(attempt)
    assert stock_passed(finish(server))
    return report(said)


def stock_to_our_server(fabric, stock, ours):
    server = serve(fabric, *ours)
    assert stock_passed(finish(fabric.start(*stock, "-s", "h0", host="h7", **PIPES)))
    return report(finish(server))


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
@pytest.mark.parametrize("meet", [ours_to_stock_server, stock_to_our_server])
def test_stock_peers(up, manager, meet):
    fabric = up("fat-tree:radix=4", "--sm", manager)
    # Many small messages run out of credits, and large ones out of buffer.
    for port, (size, count) in enumerate([(100, 1000), (300_001, 4)], 7471):
        test = ["-S", size, "-C", count, "-I", 2, "-p", port]
        ours = meet(fabric, ["rstream", *test, "-T", "v", "-T", "b"],
                    [OURS, *test, "-v", "--sgl", 256])
        assert (ours["encoding"], ours["sgl"]) == ("stock", "2")
        assert int(ours["messages_sent"]) >= 2 * count * (1 + size // 65536)
    test = ["-S", 100_000, "-C", 3, "-I", 2, "-p", 7480]
    ours = meet(fabric, ["riostream", *test, "-T", "v", "-T", "b"], [OURS, *test, "-v", "--place"])
    assert int(ours["placements"]) >= 12


def test_8_mib_are_one_message(fabric):
    for side in between_ours(fabric, "-S", "8M", "-C", 1, "-B", "32M"):
        assert side["encoding"] == "extended"
        assert side["messages_sent"] == side["messages_received"] == "2"  # one is the start signal


def test_an_sgl_of_256_entries(fabric):
    for side in between_ours(fabric, "-S", 100_003, "-C", 20, "--sgl", 256, "--nonblocking"):
        assert side["sgl"] == side["sgl_used"] == "256"


def test_wrong_data_is_noticed(fabric):
    server = serve(fabric, OURS, "-v")
    client = fabric.start(OURS, "-s", "h0", host="h7", **PIPES)
    assert "byte 1 is wrong" in finish(server, status=1)
    assert "reset by peer" in finish(client, status=1)


@pytest.mark.parametrize("case", ["half_close", "nonblocking", "threads", "lengths", "sizes",
                                  "placement", "exit_without_close", "killed"])
def test_conversation(fabric, case):
    server = serve(fabric, *CONVERSATIONS, case, "server")
    finish(fabric.start(*CONVERSATIONS, case, "client", host="h7", **PIPES))
    finish(server, status=-signal.SIGKILL if case == "killed" else 0)


def test_bit_errors(fabric):
    for port in ("h0:1", "h7:1"):
        fabric.ctl("errors", port, "--bits", 1e-7)
    between_ours(fabric, "-S", 1_000_003, "-C", 10)
    for host in ("h0", "h7"):
        assert int(fields(fabric("perfquery", host=host))["PortRcvErrors"]) > 0


def test_a_link_cut_and_restored(fabric):
    test = [OURS, "-v", "-S", 1_000_003, "-C", 4, "-I", 20]
    server = serve(fabric, *test)
    client = fabric.start(*test, "-s", "h0", host="h7", **PIPES)
    assert client.stdout.readline().startswith("connected")
    fabric.ctl("link", "down", "h7:1")
    assert client.poll() is None
    fabric.ctl("link", "up", "h7:1")
    assert report(finish(client))["bytes"] == report(finish(server))["bytes"]
