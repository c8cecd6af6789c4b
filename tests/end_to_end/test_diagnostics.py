"""Debian's infiniband-diags on a live fabric, under either manager."""

import re
import subprocess

import pytest

from support.live import eventually, fields

TREE = "fat-tree:radix=4"
either_manager = pytest.mark.parametrize("manager", ["builtin", "opensm"])


def switch_lid(fabric, name):
    return fabric.ctl("regs", name, "address")["port[0].address"]["lid"]


@either_manager
def test_ports_and_links(up, manager):
    fabric = up(TREE, "--sm", manager, "--set", "fabric.link=4xEDR")
    lid = fabric.ctl("regs", "h5:1", "address")["port[1].address"]["lid"]
    stat = fabric("ibstat", host="h5")
    for line in ("State: Active", "Rate: 100", f"Base lid: {lid}\n", "0x000000000010000b"):
        assert line in stat
    links = fabric("iblinkinfo", "-l").splitlines()
    assert len(links) == 32
    assert all("4X      25.78125 Gbps Active/  LinkUp" in line for line in links)
    assert fields(fabric("smpquery", "nodeinfo", lid))["PortGuid"] == "0x000000000010000b"
    assert "leaf2" in fabric("smpquery", "-D", "nodedesc", "0,1,3,3")
    assert re.search(f"sm lid {fabric.lid('h0')} sm guid 0x100001.*MASTER",
                     fabric("sminfo", host="h5"))


@either_manager
def test_routes(up, manager):
    fabric = up(TREE, "--sm", manager)
    table = fabric("ibroute", switch_lid(fabric, "leaf3"))
    ports = {name: int(port) for port, name in re.findall(r" (\d+) : .*'(\w+)'", table)}
    assert len(ports) == 14
    assert (ports["leaf3"], ports["h6"], ports["h7"]) == (0, 1, 2)
    assert {ports[f"h{n}"] for n in range(6)} == {3, 4}
    trace = fabric("ibtracert", "-G", "0x10000d", "0x100001")
    assert re.findall(r"^\[(\d)\]", trace, re.MULTILINE) == ["1", str(ports["h0"]), "1", "1"]


@either_manager
def test_multicast_tables(up, manager):
    fabric = up("star:hosts=20", "--sm", manager, "--set", "flow.news.pattern=multicast",
                "--set", "flow.news.from=h1", "--set", "flow.news.to=[h1,h3,h17]",
                "--set", "flow.news.load=0.001")
    rows = [line for line in fabric("ibroute", "-M", switch_lid(fabric, "sw0")).splitlines()
            if line.startswith("0xc") and "x" in line[6:]]
    assert [[mark.start() // 2 for mark in re.finditer("x", row[12:])] for row in rows] == [
        [2, 4, 18]]


@either_manager
def test_subnet_administration(up, manager):
    fabric = up("fat-tree:radix=12", "--sm", manager, "--set", "fabric.link=4xFDR")
    # Both answers take many packets, and the second several windows.
    assert len(re.findall("NodeRecord dump", fabric("saquery", host="h9"))) == 72 + 18
    assert len(re.findall("PathRecord dump", fabric("saquery", "-p", host="h9"))) == 90 * 90
    ends = fabric.lid("h9"), fabric.lid("h70")
    path = fields(fabric("saquery", "--src-to-dst", "%d:%d" % ends, host="h9"))
    assert (int(path["slid"]), int(path["dlid"])) == ends
    assert (path["mtu"], path["rate"], path["pkey"]) == ("0x85", "0x8C", "0xFFFF")


def test_a_long_answer_survives_lost_segments(up):
    fabric = up("fat-tree:radix=8", "--sm", "opensm")
    whole = fabric("saquery", host="h9")
    fabric.ctl("errors", "h9:1", "--mads", "0.05")
    assert fabric("saquery", "-t", "60000", host="h9") == whole
    assert fabric.ctl("errors", "h9")["ports"][0]["counters"]["PortRcvErrors"] > 0


def test_counters_follow_traffic(up):
    once = ["from=[h1,h2,h3]", "to=h0", "pattern=sequence-once", "message=2MiB"]
    fabric = up("star:hosts=5", "--set", "sm.host=h4",
                *(word for key in once for word in ("--set", f"flow.a.{key}")))
    eventually(lambda: fabric.ctl("status")["totals"]["delivered"] == 3 * 1024)
    switch = switch_lid(fabric, "sw0")

    def counters(*arguments):
        return {name: int(value, 0) for name, value
                in fields(fabric("perfquery", *arguments, host="h4")).items()}

    for extended in ([], ["-x"]):
        sent = counters(*extended, switch, 1)
        mads = sent["PortXmitPkts"] - 3 * 1024
        assert 0 < mads < 20
        assert sent["PortXmitData"] == 3 * 1024 * 2072 // 4 + mads * 288 // 4
    # Each sender needs a third of the 1,593 us, less what the switch's buffer took at the end.
    assert 1_000_000 < counters(fabric.lid("h2"))["PortXmitWait"] < 1_062_000
    assert counters("-a", switch)["PortRcvPkts"] > 3 * 1024
    fabric("perfquery", "-R", switch, 1, host="h4")
    assert counters(switch, 1)["PortXmitPkts"] == 0


@either_manager
def test_ibqueryerrors_finds_a_noisy_link(up, manager):
    fabric = up(TREE, "--sm", manager, "--set", "flow.a.from=h2", "--set", "flow.a.to=h3",
                "--set", "flow.a.load=0.1")
    assert "0 ports have errors" in fabric("ibqueryerrors", "-s", "PortXmitWait")
    fabric.ctl("errors", "leaf1:1", "--bits", "1e-5")
    eventually(lambda: fabric.ctl("status")["totals"]["dropped"] > 10)
    fabric.ctl("errors", "leaf1:1", "--bits", "0")
    count = fabric.ctl("errors")["ports"][0]["counters"]["PortRcvErrors"]
    report = fabric("ibqueryerrors", "-s", "PortXmitWait", status=1)
    assert re.search(rf"0x200001 port 1: .*\[PortRcvErrors == {count}\b", report)
    assert "1 ports have errors" in report


@either_manager
def test_ibportstate(up, manager):
    fabric = up("star:hosts=3", "--sm", manager, "--set", "fabric.link=4xFDR")
    port = switch_lid(fabric, "sw0"), 2

    def becomes(*lines):
        eventually(lambda: all(line in fabric("ibstat", host="h1") for line in lines))

    fabric("ibportstate", *port, "disable")
    becomes("State: Down", "Polling")
    assert fields(fabric("ibportstate", *port))["PhysLinkState"] == "Disabled"
    fabric("ibportstate", *port, "enable")
    becomes("State: Active", "Rate: 56\n")
    fabric("ibportstate", *port, "width", "1")
    fabric("ibportstate", *port, "reset")
    becomes("State: Active", "Rate: 14\n")
    fabric("ibportstate", *port, "espeed", "30", "fdr10", "0", "speed", "3")
    fabric("ibportstate", *port, "reset")
    becomes("State: Active")
    assert "1X" in fabric("ibstatus", host="h1") and "FDR)" not in fabric("ibstatus", host="h1")


def test_ibping(up):
    fabric = up(TREE)
    lid = fabric.lid("h7")
    assert " 0 received" in fabric("ibping", "-f", "-c", "2", lid, host="h1")
    fabric.start("ibping", "-S", host="h7")
    eventually(lambda: fabric.ctl("status")["mad_agents"] == 3 + 2)
    assert "50 packets transmitted, 50 received" in fabric("ibping", "-f", "-c", "50", lid,
                                                           host="h1")


def test_tshark_reads_a_long_answer(verbena):
    verbena("up", "star:hosts=20", "--capture", "h3:1", "--", "verbena", "exec", "--host", "h3",
            "saquery")
    decoded = subprocess.run(
        ["tshark", "-r", verbena.folder / "h3-1.pcap", "-Y", "infiniband.rmpp.rmpptype == 1", "-T",
         "fields", "-e", "infiniband.rmpp.segmentnumber", "-e", "infiniband.rmpp.payloadlength"],
        check=True, capture_output=True, text=True).stdout
    segments = [[int(word, 0) for word in line.split()] for line in decoded.splitlines()]
    # 21 records of 112 bytes, 200 to a segment, each of which repeats 20 bytes of SA header.
    assert [segment[0] for segment in segments] == list(range(1, 13))
    assert (segments[0][1], segments[-1][1]) == (21 * 112 + 12 * 20, 21 * 112 % 200 + 20)


def test_verbena_sm_across_the_bridge(verbena, up):
    fabric = up(TREE, "--sm", "none")
    fabric.start(verbena.program.with_name("verbena-sm"), host="h2")
    eventually(lambda: fabric.ctl("status")["inactive_links"] == [])
    assert "sm guid 0x100005" in fabric("sminfo", host="h7")
    assert len(re.findall("NodeRecord dump", fabric("saquery", host="h7"))) == 14
    fabric.ctl("reset", "leaf3")
    eventually(lambda: fabric.ctl("status")["inactive_links"] == [])
    assert "h7" in fabric("smpquery", "nodedesc", fabric.lid("h7"))
