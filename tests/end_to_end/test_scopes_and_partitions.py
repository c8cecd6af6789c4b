"""What the built-in manager makes of a policy's scopes, and who can reach whom."""

import re

import pytest
from pytest import approx

from support.live import eventually, fields, tshark
from support.qos_files import block
from support.rdma_cm import finish, once_admitted, pair, start

TREE = "fat-tree:radix=4"
either_manager = pytest.mark.parametrize("manager", ["builtin", "opensm"])
DEFAULT = "qos-ulps\ndefault : 0\nend-qos-ulps\n"


def policy(groups, vlarb=(), sl2vl=()):
    named = (block("port-group", f"name: {name}", keys) for name, keys in groups.items())
    setup = (block(f"{kind}-tables", *(block(f"{kind}-scope", keys) for keys in scopes))
             for kind, scopes in (("vlarb", vlarb), ("sl2vl", sl2vl)))
    return "\n".join([block("port-groups", *named), block("qos-setup", *setup), DEFAULT])


def all_on(vl):
    return "sl2vl-table: " + ",".join([str(vl)] * 16)


def tables(fabric):
    """Every table of a star of four hosts and a spare port, as smpquery prints it."""
    ports = {**{f"sw0:{port}": f"0,1 {port}" for port in range(1, 5)},
             "h0": "0 1", **{f"h{host}": f"0,1,{host + 1} 1" for host in range(1, 4)}}
    script = "; echo ===; ".join(f"smpquery -D {table} {route}" for route in ports.values()
                                 for table in ("vlarb", "portinfo", "sl2vl"))
    said = iter(fabric("sh", "-c", script, host="h0").split("==="))
    found = {}
    for port in ports:
        found[port, "low"], found[port, "high"] = next(said).split("# High")
        found[port, "limit"] = fields(next(said))["VLHighLimit"]
        for source, vls in re.findall(r"in\s+(\d+), out\s+\d+: (.*)", next(said)):
            found[port, int(source)] = vls.replace(" ", "")
    return found


def test_a_scope_changes_exactly_the_ports_that_it_names(verbena, up):
    def fabric(name, text):
        return up("star:hosts=4", f"--set=sm.qos_policy={verbena.write(name, text)}", name=name)

    before = tables(fabric("plain", DEFAULT))
    scoped = fabric("scoped", policy(
        {"one": "port-guid: 0x100003", "two": "port-guid: 0x100005", "switch": "node-type: SWITCH",
         "port": "port-name: sw0/P4"},
        ["group: one\nvlarb-low: 0:9,1:7", "across: two\nvlarb-high: 2:5\nvl-high-limit: 3",
         "group: port\nvl-high-limit: 8", "group: port\nvl-high-limit: 9"],
        [f"group: two\n{all_on(1)}", f"group: switch\nfrom: 1-2\nto: 4\n{all_on(2)}",
         f"across-to: one\n{all_on(3)}", f"across-from: two\nacross-to: one\n{all_on(12)}"]))

    def row(vl):
        return f"|{vl}" * 16 + "|"

    after = tables(scoped)
    changed = {key: value for key, value in after.items() if before[key] != value}
    assert re.search(r"WEIGHT: \|0x9 \|0x7 \|0x0 ", changed.pop(("h1", "low")))
    assert re.search(r"VL +: \|0x2 .*\nWEIGHT: \|0x5 \|0x0 ", changed.pop(("sw0:3", "high")))
    assert changed == {("sw0:3", "limit"): "3", ("sw0:4", "limit"): "9", ("h2", 0): row(1),
                       ("sw0:4", 1): row(2), ("sw0:4", 2): row(2),
                       **{("sw0:2", source): row(3) for source in (0, 1, 2, 4)},
                       ("sw0:2", 3): row(12 % 8)}

    # A scope on an input comes and goes with that input's cable, though the output stays up.
    scoped.ctl("link", "down", "sw0:3")
    eventually(lambda: "in  3, out  2: | 3" in scoped("smpquery", "-D", "sl2vl", "0,1", 2))
    scoped.ctl("link", "up", "sw0:3")
    eventually(lambda: "Active" in scoped("smpquery", "-D", "portinfo", "0,1", 3))
    assert tables(scoped) == after
    scoped.ctl("reset", "sw0")
    eventually(lambda: scoped.ctl("status")["inactive_links"] == [])
    assert tables(scoped) == after


def test_traffic_follows_a_scope(verbena):
    text = policy({"sink": "port-guid: 0x100001", "all": "node-type: ALL"},
                  ["group: all\nvlarb-high: 0:0\nvlarb-low: 0:64,1:64,2:64",
                   "across: sink\nvlarb-low: 0:64,1:192,2:64"])
    flows = [f"flow.{name}.{key}={value}" for name, source, sink in
             (("a", "h2", "h0"), ("b", "h3", "h0"), ("c", "h4", "h1"), ("d", "h5", "h1"))
             for key, value in (("from", source), ("to", sink))]
    text = text.replace("default : 0", "default : 1\nany, source-port-guid 0x100007,0x10000b : 2")
    results = verbena.run("star:hosts=6", f"sm.qos_policy={verbena.write('policy', text)}", *flows,
                          "run.duration=2ms")
    rate = {name: flow["goodput_gbps"] for name, flow in results["flows"].items()}
    assert rate["a"] / rate["b"] == approx(3, rel=0.02)
    assert rate["c"] / rate["d"] == approx(1, rel=0.02)


@either_manager
def test_a_service_id_puts_rstream_on_its_sl(verbena, up, manager):
    text = ("qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nend-qos-level\n"
            "qos-level\nname: stream\nsl: 5\nmtu-limit: 3\nend-qos-level\nend-qos-levels\n"
            "qos-match-rules\nqos-match-rule\nservice-id: 0x1061D2F\nqos-level-name: stream\n"
            "end-qos-match-rule\nend-qos-match-rules").replace("\n", "\r\n")
    fabric = up(TREE, "--sm", manager, f"--set=sm.qos_policy={verbena.write('policy', text)}",
                "--capture", "h7:1", "--out", "out")
    for port in (0x1D2F, 0x1D30):
        options = f"-p {port} -S 4096 -C 2 -I 2 -T verify"
        pair(fabric, f"rstream {options}", f"rstream -s h0 {options}")
    fabric.close()
    [capture] = (verbena.folder / "out").glob("*.pcap*")
    packets = [[int(field, 0) for field in row] for row in tshark(
        capture, "infiniband.bth.opcode >= 6 && infiniband.bth.opcode <= 11", "infiniband.lrh.sl",
        "infiniband.lrh.vl", "infiniband.lrh.pktlen")]
    levels = [sl for sl, _, _ in packets]
    assert set(levels) == {0, 5} and levels == sorted(levels, reverse=True)
    assert all(vl == sl for sl, vl, _ in packets)
    assert {sl: max(words * 4 // 1024 for level, _, words in packets if level == sl)
            for sl in (0, 5)} == {0: 2, 5: 1}


@either_manager
def test_a_host_outside_a_partition_cannot_reach_its_members(verbena, up, manager):
    text = ("Default=0x7fff : ALL=limited, SELF=full ;\r\n"
            "Blue=0x12, ipoib, indx0, defmember=full : 0x100001, 0x100003, SELF ;\r\n")
    fabric = up("star:hosts=4", "--sm", manager, "--set=sm.host=h3",
                f"--set=sm.partitions={verbena.write('partitions', text)}")
    server = start(fabric, "rping -s -C 3 -V", "h0")
    assert "ROUTE_ERROR" in fabric("rping", "-c", "-a", "h0", "-C", 1, host="h2", status=255)
    assert once_admitted(fabric, "rping -c -a h0 -C 3 -V -v", "h1").count("ping data") == 3
    finish(server)

    # Nor can it by leaving the administrator out: the switch drops what it sends.
    fabric("perfquery", "-t", 50, fabric.lid("h0"), host="h2", status=255)
    assert fabric.ctl("errors", "sw0:1")["ports"][0]["counters"]["PortXmitConstraintErrors"] > 0

    def groups(host):
        return re.findall(r"MGID\.+(\S+)", fabric("saquery", "MCMR", host=host))

    assert (groups("h1"), groups("h2")) == (["ff12:401b:8012::ffff:ffff"], [])
    receiver = start(fabric, "mckey -m 225.1.2.3 -C 5", "h0")
    eventually(lambda: "ff12:4001:8012::101:203" in groups("h1"))
    finish(start(fabric, "mckey -m 225.1.2.3 -C 5 -s", "h1"))
    assert "data transfers complete" in finish(receiver)


def test_congestion_control_is_set_through_the_default_partition(verbena):
    done = verbena("run", "star:hosts=3", "--set=congestion.control=ib", "--set=sm.partitions="
                   + verbena.write("partitions", "Default : ALL=full ; Own=5, indx0 : SELF=full ;"))
    assert done.stderr == ""


def test_verbena_sm_takes_both_files(verbena, up):
    fabric = up("star:hosts=4", "--sm", "none")
    program = verbena.program.with_name("verbena-sm")
    text = policy({"all": "node-type: ALL", "none": "port-guid: 7"},
                  ["group: all\nvl-high-limit: 6"])
    said = fabric(program, "--once", "--qos-policy", verbena.write("policy", text),
                  "--partitions", verbena.write("partitions", "Red=5 : ALL=full ;"))
    assert "SUBNET UP" in said and "policy:8: no port has the GUID 0x7" in said
    assert fields(fabric("smpquery", "-D", "portinfo", "0,1", 2))["VLHighLimit"] == "6"
    assert "0x7fff 0x8005 0x0000" in fabric("smpquery", "-D", "pkeys", "0,1,2")
    assert "bad:1: " in fabric(program, "--partitions", verbena.write("bad", "Red"), status=2)
