"""Debian's OpenSM on a live fabric."""

import re

import pytest
from pytest import approx

from support.live import eventually, fields

TREE = "fat-tree:radix=4"
LINE_RATE = 32 * 2048 / 2074


def cables(verbena, source):
    """Each cable's ends, by node GUID and port, and its rate."""
    text = verbena("topo", source, "--write").stdout
    records = re.findall(r'guid=(0x\w+).*\n\w+\s+\d+ "(.*?)".*\n((?:\[.*\n)*)', text)
    guids = {name: guid for guid, name, _ in records}
    return sorted((guid, port, guids[peer], peer_port, rate) for guid, _, lines in records
                  for port, peer, peer_port, rate in re.findall(
                      r'^\[(\d+)\]\S*\s+"(.*?)"\[(\d+)\].* (\d+x\w+)', lines, re.MULTILINE))


def assert_discovered_as_given(verbena, fabric, source):
    expected = cables(verbena, source)
    assert expected
    assert cables(verbena, verbena.write("found.topo", fabric("ibnetdiscover"))) == expected
    assert fabric.ctl("status")["inactive_links"] == []


@pytest.mark.parametrize("name", [
    "topograph-ndr.topo", "ufm-hdr-director-putty.topo", "hwloc-plafrim.topo", "loginoff.topo",
    "ibtopotool-nvidia.topo", "manpage-2007-grouped.topo", "ibsim-2sw2path4hca2port.net"])
def test_real_fabrics(verbena, up, fabrics, name):
    fabric = up(fabrics / name, "--sm", "none")
    fabric.opensm()
    assert_discovered_as_given(verbena, fabric, fabrics / name)


@pytest.mark.parametrize("engine", ["minhop", "updn", "ftree", "dfsssp"])
def test_routing_engines(verbena, up, engine):
    fabric = up("fat-tree:radix=8", "--sm", "none")
    # dfsssp needs QoS for its VLs.
    assert f"{engine} tables configured" in fabric.opensm("-R", engine, "-Q")
    assert_discovered_as_given(verbena, fabric, "fat-tree:radix=8")
    trace = fabric("ibtracert", fabric.lid("h1"), fabric.lid("h31"))
    assert re.findall(r'-> .*"([a-z]+)', trace) == ["leaf", "spine", "leaf", "h"]


@pytest.mark.parametrize("link, rate", [
    ("1xSDR", "2.5"), ("2xHDR", "100"), ("4xFDR10", "40"), ("4xFDR", "56"), ("4xNDR", "400")])
def test_rates_come_back(verbena, up, link, rate):
    verbena("topo", "star:hosts=2", "--set", f"fabric.link={link}", "--write", "star.net")
    fabric = up("star.net", "--sm", "none")
    fabric.opensm()
    assert_discovered_as_given(verbena, fabric, "star.net")
    assert f"{rate} Gb/sec ({link.upper().replace('X', 'X ', 1)})" in fabric("ibstatus")


def test_it_runs_on_a_switch_too(up):
    fabric = up(TREE, "--sm", "none")
    fabric.start_opensm(host="spine1")
    assert "sm guid 0x200005" in fabric("sminfo", host="h3")
    assert "Active" in fabric("ibstat", host="h7")


def test_a_run_gives_the_same_shares_under_either_manager(verbena, examples):
    ours, theirs = (verbena.run(examples / "vl-weights.toml", options=["--sm", manager])
                    for manager in ("builtin", "opensm"))
    assert theirs["subnet"]["routing"] == "minhop"
    for weight, name in enumerate(("sl0", "sl1", "sl2"), 1):
        rate = theirs["flows"][name]["goodput_gbps"]
        assert rate == approx(ours["flows"][name]["goodput_gbps"], rel=0.002)
        assert rate == approx(LINE_RATE * weight / 6, rel=0.01)


def test_a_run_compares_engines(verbena):
    def shift(engine):
        results = verbena.run("fat-tree:radix=8", "sm.manager=opensm", f"sm.routing={engine}",
                              "flow.all.pattern=shift", "flow.all.shift=4", "run.duration=500us")
        assert results["subnet"]["routing"] == engine
        assert results["totals"]["dropped"] == 0
        return results["flows"]["all"]["goodput_gbps"] / 32

    assert shift("ftree") == approx(LINE_RATE, rel=0.01)
    assert LINE_RATE / 4 < shift("dfsssp") <= LINE_RATE


def test_an_engine_that_cannot_route_is_named(verbena):
    done = verbena("run", "ring:switches=4", "--sm", "opensm", "--set", "sm.routing=ftree")
    assert "could not route this fabric with ftree, and used minhop" in done.stderr


def test_hosts_join_their_groups(verbena, examples):
    results = verbena.run(examples / "multicast.toml", "sm.manager=opensm")
    assert results["flows"]["news"]["goodput_gbps"] == approx(39 * 32 * 2048 / 2122, rel=0.01)


def test_a_cut_link_raises_a_trap_and_traffic_resumes(up):
    fabric = up(TREE, "--sm", "none", "--set", "flow.a.from=h1", "--set", "flow.a.to=h7")
    _, log = fabric.start_opensm("--sweep", "0")  # so that only a trap can tell it

    def totals():
        return fabric.ctl("status")["totals"]

    eventually(lambda: totals()["delivered"] > 1000)
    ends = fabric.lid("h1"), fabric.lid("h7")
    uplink = re.findall(r"^\[(\d+)\]", fabric("ibtracert", *ends), re.MULTILINE)[1]
    fabric.ctl("link", "down", f"leaf0:{uplink}")
    eventually(lambda: log.read_text().count("SUBNET UP") > 1)
    assert "num:128" in log.read_text()
    assert re.findall(r"^\[(\d+)\]", fabric("ibtracert", *ends), re.MULTILINE)[1] != uplink
    after = totals()
    assert after["dropped"] > 0
    eventually(lambda: totals()["delivered"] > after["delivered"] + 1000)
    assert totals()["dropped"] == after["dropped"]

    fabric.ctl("link", "up", f"leaf0:{uplink}")
    eventually(lambda: fabric.ctl("status")["inactive_links"] == [])


def test_a_standby_takes_over_from_a_killed_master(verbena, up):
    fabric = up(TREE, "--sm", "none")
    config = verbena.write("quick.conf", "sminfo_polling_timeout 200\npolling_retry_number 2\n")
    master, _ = fabric.start_opensm("-F", config, "-p", "5", host="h0")
    _, log = fabric.start_opensm("-F", config, "-p", "1", host="h5", until="STANDBY")
    assert "SMINFO_STANDBY" in fabric("sminfo", fabric.lid("h5"), host="h2")
    assert f"sm lid {fabric.lid('h0')} " in fabric("sminfo", host="h2")
    master.kill()
    eventually(lambda: "SUBNET UP" in log.read_text())
    assert re.search(f"sm lid {fabric.lid('h5')} .*SMINFO_MASTER", fabric("sminfo", host="h2"))


def test_lost_mads_are_sent_again(up):
    fabric = up("star:hosts=3", "--sm", "none")
    fabric.ctl("errors", "sw0:1", "--mads", "0.1")
    fabric.opensm("--timeout", "20", "--retries", "12")
    assert fabric.ctl("errors")["ports"][0]["counters"]["PortRcvErrors"] > 0


def test_lmc(up):
    fabric = up(TREE, "--sm", "none")
    fabric.opensm("--lmc", "2")
    base = fabric.lid("h7")
    assert base % 4 == 0
    for lid in range(base, base + 4):
        assert "h7" in fabric("smpquery", "nodedesc", lid)
        assert "PortXmitData" in fabric("perfquery", lid)


def test_m_key(verbena, up):
    fabric = up("star:hosts=3", "--sm", "none")
    config = verbena.write("key.conf", "m_key 0x1234\nm_key_protection_level 2\n")
    fabric.opensm("-F", config)
    lid = fabric.lid("h1")
    fabric("smpquery", "-t", "50", "portinfo", lid, status=255)
    info = fields(fabric("smpquery", "-y", "0x1234", "-K", "portinfo", lid))
    assert (int(info["Mkey"], 16), int(info["MkeyViolations"]) > 0) == (0x1234, True)


def test_switches_enforce_partitions(verbena, up):
    fabric = up("star:hosts=3", "--sm", "none")
    fabric.start_opensm("-P", verbena.write(
        "partitions", "Default=0x7fff: ALL=limited, SELF=full;\nBlue=0x12: 0x100003=full;\n"))
    assert "0x7fff 0x8012" in fabric("smpquery", "pkeys", fabric.lid("h1"))
    assert fabric("cat", "/sys/class/infiniband/verbena0/ports/1/pkeys/1", host="h1") == "0x8012\n"
    # Two limited members may not talk, but each may talk to the manager.
    fabric("perfquery", "-t", "50", fabric.lid("h2"), host="h1", status=255)
    assert "PortXmitData" in fabric("perfquery", fabric.lid("h2"), host="h0")
    assert fabric.ctl("errors", "sw0:3")["ports"][0]["counters"]["PortXmitConstraintErrors"] > 0


def test_head_of_queue_lifetime_frees_a_victim(verbena):
    def run(lifetime, status=0):
        config = verbena.write("life.conf", f"leaf_head_of_queue_lifetime {lifetime}\n")
        return verbena.run("star:hosts=3", "sm.manager=opensm", f"sm.config={config}",
                           "sink.dead.hosts=h0", "sink.dead.rate=1Mb/s", "flow.a.from=h1",
                           "flow.a.to=[h0,h2]", "run.duration=5ms", status=status)

    forever, brief = run(20, status=1), run(2)
    assert [finding["kind"] for finding in forever["findings"]] == ["no-delivery"]
    assert forever["totals"]["dropped"] == 0 and forever["flows"]["a"]["goodput_gbps"] < 0.1
    assert brief["flows"]["a"]["goodput_gbps"] > 5
    assert {(port["peer"], port["xmit_discards"]) for port in brief["ports"]
            if port["xmit_discards"]} == {("h0", brief["ports"][0]["xmit_discards"])}


def test_a_router(verbena, up):
    net = verbena.write("router.net", 'Switch 4 "s"\n[1] "h"[1]\n[2] "r"[1]\nHca 1 "h"\nRt 2 "r"\n')
    fabric = up(net, "--sm", "none")
    fabric.opensm()
    assert_discovered_as_given(verbena, fabric, net)
