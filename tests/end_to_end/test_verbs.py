"""Debian's verbs programs, and some that misbehave, across three switches."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.live import client_and_server, eventually, fields

TREE = "fat-tree:radix=4"
MESSAGE_BYTES = 1 << 16  # what verbs_pair moves, at an MTU of 1,024
either_manager = pytest.mark.parametrize("manager", ["builtin", "opensm"])


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verbs")
    for name in ("verbs_pair", "verbs_rules"):
        source = Path(__file__).parent / "programs" / f"{name}.c"
        subprocess.run(["cc", "-o", folder / name, source, "-libverbs"], check=True)
    return folder


def run_pair(fabric, programs, case, target_status=0):
    """Returns what the requester on h7 and the target on h0 say."""
    there, back = os.pipe(), os.pipe()
    ends = [fabric.start(programs / "verbs_pair", role, case, host=host, stdin=source, stdout=sink,
                         stderr=subprocess.PIPE)
            for role, host, source, sink in (("requester", "h7", back[0], there[1]),
                                             ("target", "h0", there[0], back[1]))]
    for descriptor in (*there, *back):
        os.close(descriptor)
    said = tuple(end.communicate(timeout=90)[1] for end in ends)
    assert [end.returncode for end in ends] == [0, target_status], (case, said)
    return said


@either_manager
def test_devinfo(up, manager):
    fabric = up(TREE, "--sm", manager, "--set", "fabric.link=4xEDR")
    info = dict(re.findall(r"(\w+):\s+(.*)", fabric("ibv_devinfo", "-v", host="h5")))
    expected = {"state": "PORT_ACTIVE (4)", "max_mtu": "4096 (5)", "link_layer": "InfiniBand",
                "active_width": "4X (2)", "active_speed": "25.0 Gbps (32)",
                "node_guid": "0000:0000:0010:000a", "port_lid": str(fabric.lid("h5")),
                "sm_lid": str(fabric.lid("h0"))}
    assert {name: info[name] for name in expected} == expected


@either_manager
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(up, manager, kind):
    fabric = up(TREE, "--sm", manager)
    for options in (["-c"], ["-e", "-g", "0"]):
        said = client_and_server(fabric, [f"ibv_{kind}_pingpong", "-n", 40, *options])
        assert "40 iters in" in said and "invalid data" not in said


@either_manager
@pytest.mark.parametrize("verb", ["send", "write", "read", "atomic"])
@pytest.mark.parametrize("measure", ["bw", "lat"])
def test_perftest(up, verb, measure, manager):
    said = client_and_server(up(TREE, "--sm", manager), [f"ib_{verb}_{measure}", "-F", "-n", 20])
    assert re.search(r"^ \d+ +20 +\d", said, re.MULTILINE), said


def test_switch_counters_account_for_a_write(up, programs):
    fabric = up(TREE)
    lid = fabric.ctl("regs", "leaf0", "address")["port[0].address"]["lid"]

    def sent_to_h0():
        counters = fields(fabric("perfquery", "-x", lid, 1, host="h7"))
        return int(counters["PortXmitPkts"]), 4 * int(counters["PortXmitData"])

    before = sent_to_h0()
    assert run_pair(fabric, programs, "write") == ("success", "")
    packets, size = (now - was for now, was in zip(sent_to_h0(), before))
    lrh_bth_icrc, reth = 8 + 12 + 4, 16
    assert packets == MESSAGE_BYTES // 1024
    assert size == MESSAGE_BYTES + packets * lrh_bth_icrc + reth


def test_a_request_touches_only_what_it_may(up, programs):
    fabric = up(TREE)
    refused = ("remote access error, then flushed", "")
    unprotected = ("local protection error, then flushed", "")
    expected = {
        **dict.fromkeys(["read", "iova"], ("success", "")),
        **dict.fromkeys(["bad_rkey", "deregistered", "other_domain", "read_only", "overrun",
                         "underrun", "wrap", "read_overrun", "unmapped_target"], refused),
        **dict.fromkeys(["bad_lkey", "local_overrun", "unmapped_source", "unmapped_sink"],
                        unprotected),
        "short_receive": ("remote invalid request error, then flushed", "local length error")}
    assert {case: run_pair(fabric, programs, case) for case in expected} == expected


def test_a_killed_peer_exhausts_the_retries(up, programs):
    said = run_pair(up(TREE), programs, "killed", target_status=-signal.SIGKILL)
    assert said == ("transport retry counter exceeded, then flushed", "")


@pytest.mark.parametrize("case", ["transitions", "refusals", "cq_overrun", "srq_limit",
                                  "notification", "malformed"])
def test_rules(up, programs, case):
    up(TREE)(programs / "verbs_rules", case, host="h3")


def test_a_reset_is_fatal_to_open_devices(up, programs):
    fabric = up(TREE)
    program = fabric.start(programs / "verbs_rules", "reset", host="h3", stdout=subprocess.PIPE)
    assert program.stdout.readline() == "ready\n"
    fabric.ctl("reset", "h3")
    assert program.wait(timeout=60) == 0


@either_manager
def test_asyncwatch_sees_the_link(up, manager):
    fabric = up(TREE, "--sm", manager)
    log = fabric.verbena.folder / "events"
    with log.open("w") as output:
        fabric.start("ibv_asyncwatch", host="h3", stdout=output)
    eventually(lambda: "async event FD" in log.read_text())
    fabric.ctl("link", "down", "h3:1")
    eventually(lambda: "IBV_EVENT_PORT_ERR (10), port 1" in log.read_text())
    assert "PORT_ACTIVE" not in log.read_text()
    fabric.ctl("link", "up", "h3:1")
    eventually(lambda: "IBV_EVENT_PORT_ACTIVE (9), port 1" in log.read_text())
