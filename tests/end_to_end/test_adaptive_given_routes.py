"""Adaptive routing over routes that OpenSM has computed, or that were loaded from a dump."""

import random

import pytest

from support.live import eventually

TREE = "fat-tree:radix=8,levels=2"
UD_GBPS = 32 * 2048 / 2082
PERMUTATION = ["flow.all.transport=ud", "flow.all.pattern=permutation", "run.duration=200us"]
FREE = "switch.adaptive=free"
OPENSM = "sm.manager=opensm"


def rates(results):
    return [host["goodput_gbps"] for host in results["flows"]["all"]["senders"]]


def share(results):
    return sum(rates(results)) / len(rates(results)) / UD_GBPS


def net_file(size, cables):
    """Switches with GUIDs from 0x200000, and a host on each."""
    ports = [[f'"h{switch}"[1]'] for switch in range(size)]
    for one, other in cables:
        ports[one].append(f'"s{other}"[{len(ports[other]) + 1}]')
        ports[other].append(f'"s{one}"[{len(ports[one])}]')
    text = ""
    for switch, peers in enumerate(ports):
        text += f'Hca 1 "h{switch}"\n[1] "s{switch}"[1]\n\nSwitch {len(peers)} "s{switch}"\n'
        text += "".join(f"[{port}] {peer}\n" for port, peer in enumerate(peers, 1)) + "\n"
    return text


def torus(side):
    return net_file(side * side, [(at, peer) for at in range(side * side) for peer in (
        at // side * side + (at + 1) % side, (at + side) % (side * side))])


def random_mesh(size, seed):
    draw = random.Random(seed)
    return net_file(size, [(draw.randrange(one), one) for one in range(1, size)]
                    + [draw.sample(range(size), 2) for _ in range(size)])


@pytest.mark.parametrize("engine", ["minhop", "ftree", "dfsssp"])
def test_it_gains_over_opensms_routes(verbena, engine):
    settings = [TREE, *PERMUTATION, OPENSM, f"sm.routing={engine}"]
    fixed, free = verbena.run(*settings), verbena.run(*settings, FREE)
    assert free["subnet"]["routing"] == engine and free["totals"]["dropped"] == 0
    assert share(fixed) < 0.85 and share(free) > 0.95


def test_it_has_opensms_m_key(verbena):
    config = verbena.write("opensm.conf", "m_key 0x1234\nm_key_protection_level 2\n")
    assert share(verbena.run(TREE, *PERMUTATION, OPENSM, FREE, f"sm.config={config}")) > 0.95


def test_it_gains_over_loaded_routes(verbena, up):
    fabric = up(TREE, "--sm", "opensm")
    verbena.write("tree.topo", fabric("ibnetdiscover"))
    settings = ["tree.topo", *PERMUTATION,
                "fabric.routes=" + verbena.write("tree.lfts", fabric("dump_fts"))]
    fabric.close()
    fixed, free = verbena.run(*settings), verbena.run(*settings, FREE)
    assert free["subnet"]["routing"] == "file" and free["totals"]["dropped"] == 0
    assert share(fixed) < 0.85 and share(free) > 0.95


@pytest.mark.parametrize("net, engine, has_choices", [
    (torus(5), "updn", True), (random_mesh(16, seed=1), "updn", True), (torus(5), "dfsssp", False),
], ids=["torus-updn", "random-updn", "torus-dfsssp"])
def test_it_adds_no_deadlock_to_opensms_routes(verbena, net, engine, has_choices):
    roots = verbena.folder / verbena.write("roots", "0x200000\n")
    config = f"root_guid_file {roots}\n" if engine == "updn" else "qos TRUE\n"
    results = verbena.run(verbena.write("mesh.net", net), OPENSM, FREE, f"sm.routing={engine}",
                          "sm.config=" + verbena.write("opensm.conf", config),
                          "switch.buffer_per_vl=4KiB", "flow.all.transport=ud",
                          "run.warmup=300us", "run.duration=200us")
    assert results["subnet"]["routing"] == engine
    assert results["totals"]["dropped"] == 0 and min(rates(results)) > 0
    assert results["totals"]["reordered"] > 0 or not has_choices


def ways_up(fabric, lid):
    """The ports of a LID's group at h0's leaf, as smpdump reads them."""
    def block(attribute, number):
        words = fabric("smpdump", "-D", "0,1", attribute, number, host="h0").split()
        return bytes.fromhex("".join(words[:32]))

    group = block("0xffa2", lid // 64)[lid % 64]
    mask = int.from_bytes(block("0xffa1", group // 2)[group % 2 * 32:][:32], "little")
    return [port for port in range(256) if mask >> port & 1]


def test_groups_follow_opensms_sweeps_and_replay(verbena, up):
    fabric = up(TREE, "--sm", "opensm", "--set", FREE, "--record", "run.vrec")
    far = fabric.lid("h31")
    eventually(lambda: ways_up(fabric, far) == [5, 6, 7, 8])
    fabric.ctl("link", "down", "leaf7:6")
    eventually(lambda: ways_up(fabric, far) == [5, 7, 8])
    fabric.ctl("link", "up", "leaf7:6")
    eventually(lambda: ways_up(fabric, far) == [5, 6, 7, 8])
    fabric.close()
    # The recording has the answers that smpdump got.
    said = verbena("replay", "run.vrec").stdout
    assert "the end of the recording" in said and "at the same times" in said
