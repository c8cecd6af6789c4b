"""The built-in manager's SA, judged by OpenSM's osmtest and beside OpenSM's own answers."""

import re
import subprocess
from pathlib import Path

import pytest

from support.live import eventually

TREE = "fat-tree:radix=4"
SUBSCRIBER = Path(__file__).parent / "programs/sa_subscriber.py"
either_manager = pytest.mark.parametrize("manager", ["builtin", "opensm"])


def osmtest(fabric, flow):
    folder = fabric.verbena.folder
    said = fabric("osmtest", "-f", flow, "-i", folder / "inventory", "-l", folder / "osmtest.log",
                  "-t", 2000, host="h5")
    assert re.search(r'OSMTEST: TEST ".*" PASS', said), said


@pytest.mark.parametrize("manager", ["builtin", "opensm", "verbena-sm"])
def test_osmtest(verbena, up, manager):
    # osmtest expects that no link can carry a group of more than 300 Gb/s.
    fabric = up(TREE, "--sm", manager.replace("verbena-sm", "none"), "--set", "fabric.link=4xEDR")
    if manager == "verbena-sm":
        fabric.start(verbena.program.with_name("verbena-sm"))
        eventually(lambda: fabric.ctl("status")["inactive_links"] == [])
    # On libibumad, flow a ends before its multicast part.
    for flow in "cam":
        osmtest(fabric, flow)


def records(fabric, *query):
    """Each record as its words, with the node's GUID in place of its LID."""
    guids = dict(re.findall(r"lid\.+(\d+)\n.*?port_guid\.+(\w+)", fabric("saquery"), re.DOTALL))
    said = re.sub(r"(LID\.+)(\d+)", lambda lid: lid[1] + guids[lid[2]],
                  fabric("saquery", "--smkey", 1, "-t", 20000, *query))
    return {" ".join(record.split()) for record in re.split(r".* dump:\n", said)[1:]}


def test_tables_are_listed_as_opensm_lists_them(verbena, up):
    config = verbena.write("opensm.conf", "qos TRUE\nqos_vlarb_low 0:7,1:9\nqos_vlarb_high 2:5\n"
                                          "qos_sl2vl 0,2,1,0,3,2,1,0,3,2,1,0,3,2,1,0\n")
    ours, theirs = (up("star:hosts=3", "--sm", manager, "--set", f"sm.config={config}",
                       "--set", "flow.news.pattern=multicast", "--set", "flow.news.from=h1",
                       "--set", "flow.news.to=[h1,h2]", "--set", "flow.news.load=0.0001",
                       name=manager) for manager in ("builtin", "opensm"))
    for kind in ("GIR", "SL2VL", "PKTR", "VLAR"):
        # OpenSM lists zeros for the QoS tables of a switch's port 0, which it has not read, and it
        # sends the number of a P_Key block in its host's byte order.
        listed = [{record.replace(".256 ", ".1 ") for record in records(fabric, kind)
                   if kind == "PKTR" or not re.search(r"200000 .*\b(Out)?Port\.+0 ", record)}
                  for fabric in (ours, theirs)]
        assert listed[0] == listed[1] != set()
    # The group's LID differs, since OpenSM starts with IPoIB's group.
    for fabric in (ours, theirs):
        assert re.findall(r"0xc\w+\s+(0x0*[1-9a-f]\w*)", fabric("saquery", "MFTR")) == ["0x000c"]


def subscribe(fabric, answers):
    subscriber = fabric.start("/usr/bin/python3", SUBSCRIBER, fabric.lid("h0"), "0x10000b", answers,
                              host="h5", stdout=subprocess.PIPE)
    return (line.split() for line in subscriber.stdout)


@either_manager
def test_a_subscriber_gets_reports(up, manager):
    fabric = up(TREE, "--sm", manager)
    sa = str(fabric.lid("h0"))
    leaf = str(fabric.ctl("regs", "leaf3", "address")["port[0].address"]["lid"])
    reports = subscribe(fabric, "prompt")
    assert ["66", sa, "ff12::77"] in reports
    assert ["67", sa, "ff12::77"] in reports
    assert "fe80::10:b" in fabric("saquery", "IIR")
    fabric.ctl("link", "down", "h7:1")
    assert ["128", leaf, "::"] in reports
    assert ["65", sa, "fe80::10:f"] in reports
    fabric.ctl("link", "up", "h7:1")
    assert ["64", sa, "fe80::10:f"] in reports


def test_only_an_unanswered_report_is_repeated(up):
    fabric = up(TREE)
    reports = subscribe(fabric, "late")
    assert [next(reports)[0] for _ in range(3)] == ["66", "67", "66"]
    fabric.ctl("link", "down", "h7:1")
    assert next(reports)[0] == "128"
