"""Debian's librdmacm and rsocket programs, between hosts that are three switches apart."""

import filecmp
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.live import eventually, fields, free_port, tshark
from support.rdma_cm import finish, once_admitted, pair, start

TREE = "fat-tree:radix=4"
either_manager = pytest.mark.parametrize("manager", ["builtin", "opensm"])
REQ, MRA, REJ, REP, RTU, DREQ, DREP = range(0x10, 0x17)


def counter(fabric, host, name):
    return int(fields(fabric("perfquery", host=host))[name])


def rping(fabric, host="h7", to="h0"):
    said = pair(fabric, "rping -s -C 3 -V", f"rping -c -a {to} -C 3 -V -v", host)
    assert said.count("ping data: rdma-ping-") == 3


@either_manager
def test_connections(up, manager):
    fabric = up(TREE, "--sm", manager)
    rping(fabric)
    rping(fabric, host="h0", to="127.0.0.1")
    options = "-c 4 -C 5 -m"
    assert "return status 0" in pair(fabric, f"ucmatose {options}", f"ucmatose -s h0 {options}")


@either_manager
def test_datagrams(up, manager):
    fabric = up(TREE, "--sm", manager)
    assert "data transfers complete" in pair(fabric, "udaddy -C 5", "udaddy -s h0 -C 5")


@either_manager
def test_multicast(up, manager):
    fabric = up(TREE, "--sm", manager)

    def members():
        return fabric("saquery", "--smkey", "1", "MCMR").count("ff12:4001:ffff::101:203")

    receivers = [start(fabric, "mckey -m 225.1.2.3 -C 5", host) for host in ("h0", "h3", "h3")]
    eventually(lambda: members() == 2)
    finish(start(fabric, "mckey -m 225.1.2.3 -C 5 -s", "h7"))
    for receiver in receivers:
        assert "data transfers complete" in finish(receiver)
    eventually(lambda: members() == 0)


@pytest.fixture(scope="module")
def group_member(tmp_path_factory):
    program = tmp_path_factory.mktemp("cm") / "group_member"
    source = Path(__file__).parent / "programs/group_member.c"
    subprocess.run(["cc", "-o", program, source, "-lrdmacm", "-libverbs"], check=True)
    return program


@pytest.mark.parametrize("manager, event", [("builtin", "flap"), ("opensm", "flap"),
                                            ("none", "new manager")])
def test_a_lost_membership_is_reported_and_a_new_join_works(up, group_member, manager, event):
    fabric = up(TREE, "--sm", manager)
    first = fabric.start_opensm(host="h1")[0] if manager == "none" else None
    member = fabric.start(group_member, "h3", "225.1.2.3", host="h3", stdout=subprocess.PIPE,
                          stdin=subprocess.PIPE, bufsize=1)
    assert member.stdout.readline() == "joined\n"
    if event == "flap":
        fabric.ctl("link", "down", "h3:1")
        fabric.ctl("link", "up", "h3:1")
    else:
        first.kill()
        first.wait()
        fabric.start_opensm(host="h5")
    assert member.stdout.readline() == "lost\n"
    eventually(lambda: not fabric.ctl("status")["inactive_links"])
    member.stdin.write("go\n")
    assert member.stdout.readline() == "joined\n"

    def has_received():
        finish(start(fabric, "mckey -m 225.1.2.3 -C 5 -s", "h7"))
        return member.poll() is not None

    eventually(has_received)
    assert (member.returncode, member.stdout.read()) == (0, "received\n")


@pytest.fixture(params=["builtin", "opensm"])
def tree(up, request):
    return up(TREE, "--sm", request.param)


@pytest.mark.parametrize("program", ["rstream", "riostream"])
def test_streams(tree, program):
    command = f"{program} -T v -T b -S 70000 -C 4 -I 2"
    assert re.search(r"^custom +68k +4 +2 ", pair(tree, command, f"{command} -s h0"), re.M)


def test_rcopy(tree, tmp_path):
    (tmp_path / "sent").write_bytes(os.urandom(100_000_000))
    start(tree, "rcopy", "h0")
    assert "100000000 bytes" in once_admitted(tree, "rcopy sent h0:received")
    assert filecmp.cmp(tmp_path / "sent", tmp_path / "received", shallow=False)
    for name in ("sent", "received"):
        (tmp_path / name).unlink()


def test_udpong(tree):
    port = free_port()
    start(tree, f"udpong -p {port} -b h0 -T b", "h0")
    eventually(lambda: f":{port:04X} " in Path("/proc/net/udp").read_text())
    said = finish(start(tree, f"udpong -p {port} -s h0 -T b -T e -S 500 -C 200", "h7"))
    assert re.search(r"^custom +500 ", said, re.M)
    assert counter(tree, "h7", "PortXmitPkts") > 100  # not the machine's UDP


def test_iperf3(tree, monkeypatch):
    port = free_port()
    monkeypatch.setenv("LD_PRELOAD", str(next(Path("/usr/lib").glob("*/rsocket/librspreload.so"))))
    said = pair(tree, f"iperf3 -s -1 -p {port}", f"iperf3 -c h0 -p {port} -n 4M -J")
    monkeypatch.delenv("LD_PRELOAD")
    sent = json.loads(said)["end"]["sum_sent"]["bytes"]
    assert 4 * counter(tree, "h7", "PortXmitData") > sent >= 4 << 20


@pytest.mark.parametrize("verb", ["send", "write", "read", "atomic"])
@pytest.mark.parametrize("measure", ["bw", "lat"])
def test_perftest(tree, verb, measure):
    command = f"ib_{verb}_{measure} -R -F -n 20"
    assert re.search(r"^ \d+ +20 ", pair(tree, command, f"{command} h0"), re.M)


def test_libfabric(tree):
    port = free_port()
    command = "fi_pingpong -p verbs -e msg -c -I 5 -S 4096"
    said = pair(tree, f"{command} -B {port}", f"{command} -P {port} h0")
    assert re.search(r"^4k +5 +=5 ", said, re.M)


def test_tshark_decodes_a_connection_on_the_managers_sl(up, verbena):
    policy = verbena.write("policy", "qos-ulps\ndefault : 0\nany, service-id 0x1061C06 : 3\n"
                                     "end-qos-ulps\n")
    fabric = up(TREE, "--sm", "none", "--capture", "h7:1", "--out", "out")
    fabric.start_opensm("-Q", "-Y", policy)
    rping(fabric)
    addresses = [fabric("getent", "ahostsv4", host).split()[0] for host in ("h7", "h0")]
    fabric.close()
    [capture] = (verbena.folder / "out").rglob("*.pcap*")

    def numbers(*query):
        return [[int(value, 0) for value in row] for row in tshark(capture, *query)]

    assert tshark(capture, "_ws.malformed") == []
    messages = [kind for [kind] in numbers("infiniband.mad.mgmtclass == 7",
                                           "infiniband.mad.attributeid") if kind != MRA]
    assert messages[messages.index(REP) - 1] == REQ
    assert {RTU, DREQ, DREP} <= set(messages)
    assert tshark(capture, "infiniband.cm.req", "infiniband.cm.req.ip_cm.sip4",
                  "infiniband.cm.req.ip_cm.dip4")[-1] == addresses
    [port, sl, client_qp] = numbers("infiniband.cm.req", "infiniband.cm.req.serviceid.dport",
                                    "infiniband.cm.req.prim_sl", "infiniband.cm.req.localqpn")[-1]
    assert (port, sl) == (7174, 3)
    [server_qp] = numbers("infiniband.cm.rep", "infiniband.cm.rep.localqpn")[-1]
    data = numbers("infiniband.bth.opcode < 32", "infiniband.bth.destqp", "infiniband.lrh.sl")
    assert {tuple(packet) for packet in data} == {(client_qp, 3), (server_qp, 3)}
    assert len(tshark(capture, 'frame contains "rdma-ping-2"')) == 2  # read, and written back


def test_a_port_without_a_listener_refuses(up):
    said = start(up(TREE), "rping -c -a h3", "h7").communicate(timeout=60)[0]
    assert "RDMA_CM_EVENT_REJECTED, error 8" in said


@pytest.mark.parametrize("host, message", [("h0", REQ), ("h7", REP), ("h0", RTU)])
def test_a_lost_mad_is_sent_again(up, host, message):
    fabric = up(TREE)
    start(fabric, "rping -s -P -C 1 -V", "h0")
    once_admitted(fabric, "rping -c -a h0 -C 1")
    fabric.ctl("errors", host, "--mads", "1", "--attribute", str(message))
    client = start(fabric, "rping -c -a h0 -C 1 -V -v", "h7")
    eventually(lambda: counter(fabric, host, "PortRcvErrors") > 0)
    fabric.ctl("errors", host, "--mads", "0")
    assert "ping data" in finish(client)


def test_a_killed_peer_is_disconnected(up):
    fabric = up(TREE)
    server = start(fabric, "rping -s", "h0")

    def pinging():
        client = start(fabric, "rping -c -a h0 -v", "h7")
        return "ping data" in client.stdout.readline() and client

    # With a read under way, the server would see that fail first.
    client = eventually(pinging)
    client.send_signal(signal.SIGSTOP)
    eventually(lambda: len({counter(fabric, "h0", "PortXmitPkts") for _ in range(3)}) == 1)
    client.kill()
    assert "server DISCONNECT EVENT" in server.communicate(timeout=60)[0]
