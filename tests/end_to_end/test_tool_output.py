"""What iblinkinfo, ibdiagnet and OpenSM write of a live fabric reads back as that fabric."""

import re

import pytest

# Rates differ from cable to cable, a switch has free ports and over 16 of them, an adapter has two,
# and descriptions hold the marks of each format.
MIXED = '''
Switch 36 "leaf" # "MF0;leaf:MQM8700/U1"
[1] "a"[1] 4x{fast}
[2] "a"[2] 4xDDR
[17] "spine"[11] 12xQDR
[35] "spine"[3] 4x{fastest}

Switch 12 "spine" # "spine {{top}} (2): 'x'"
[1] "b"[2] 1xSDR
[10] "c"[1] 4x{odd}

Hca 2 "a" # "gpu1 mlx5_0"

Hca 2 "b" # "gpu1 mlx5_1"

Hca 1 "c" # "login"
'''


def mixed(verbena, fast="EDR", fastest="HDR", odd="FDR10"):
    return verbena.write("mixed.net", MIXED.format(fast=fast, fastest=fastest, odd=odd))


def cables(verbena, *source, node_guids=True):
    """Each end of each cable, with all that a dump says of its node and port."""
    done = verbena("topo", *source, "--write", "--set", "fabric.hardware=ideal")
    assert done.stderr == "" or "SPD=10" in done.stderr
    ends = set()
    for node in done.stdout.split("\n\n"):
        head = re.search(r'^(Switch|Ca)\s+(\d+) "(.*?)"\s+# (".*)', node, re.MULTILINE)
        for port, remark in re.findall(r'^(\[\d+\]\S*)\s+".*?"(.*)', node, re.MULTILINE):
            identity = re.findall(r"^\w+=.*", node, re.MULTILINE) + [head[2]] if node_guids else []
            ends.add((head[1], head[4], port, remark, *identity))
    assert ends
    return ends


def saved(fabric, name, *command):
    return fabric.verbena.write(name, fabric(*command))


@pytest.mark.parametrize("options", [[], ["--line"], ["--line", "--additional"]])
@pytest.mark.parametrize("manager", ["builtin", "none"])
def test_iblinkinfo_reads_back(verbena, up, options, manager):
    """Without a manager, no port has a LID by which to tell its peer."""
    fabric = up(mixed(verbena), "--sm", manager)
    truth = cables(verbena, saved(fabric, "truth", "ibnetdiscover"), node_guids=False)
    assert len(truth) == 12
    info = saved(fabric, "info", "iblinkinfo", *options)
    assert cables(verbena, info, node_guids=False) == truth
    assert f"2 switches, {4 if options else 3} adapters" in verbena("topo", info).stdout


def test_iblinkinfo_of_switches_only_keeps_the_adapters(verbena, up):
    fabric = up("fat-tree:radix=4")
    for options in ([], ["--line"]):
        done = verbena("topo", saved(fabric, "info", "iblinkinfo", "--switches-only", *options))
        assert "6 switches, 8 adapters, 16 links" in done.stdout
        assert "lists only switches" in done.stderr


def routes_in(fabric):
    return sorted(re.findall(r"guid (0x\w+) \(|^(0x\w+ \d+)", table, re.MULTILINE)
                  for table in fabric("dump_fts").split("Unicast lids")[1:])


def check_routes(verbena, up, fabric, topology, tables):
    """The routes are not those that the built-in manager would compute anyway."""
    loaded = up(topology, "--set", f"fabric.routes={tables}", name="loaded")
    assert routes_in(loaded) == routes_in(fabric) != routes_in(up(topology, name="computed"))


def test_ibdiagnet_reads_back(verbena, up):
    fabric = up(mixed(verbena, "QDR", "QDR", "DDR"))
    fabric("ibdiagnet", "-o", verbena.folder)
    truth = saved(fabric, "truth", "ibnetdiscover")
    assert cables(verbena, "ibdiagnet.lst") == cables(verbena, truth)


def test_ibdiagnets_routes_read_back_and_its_speeds_are_doubted(verbena, up):
    fabric = up("ring:switches=5", "--set", "sm.routing=min-hop", "--set", "fabric.link=4xEDR")
    fabric("ibdiagnet", "-o", verbena.folder)
    assert "set fabric.link" in verbena("topo", "ibdiagnet.lst").stderr
    assert (cables(verbena, "ibdiagnet.lst", "--set", "fabric.link=4xEDR")
            == cables(verbena, saved(fabric, "truth", "ibnetdiscover")))
    check_routes(verbena, up, fabric, "ibdiagnet.lst", "ibdiagnet.fdbs")


def dump_by_opensm(fabric):
    fabric("opensm", "-o", "-D", "0x43", "--dump_files_dir", fabric.verbena.folder)


def test_opensms_list_reads_back(verbena, up):
    fabric = up(mixed(verbena), "--sm", "none")
    dump_by_opensm(fabric)
    truth = saved(fabric, "truth", "ibnetdiscover")
    assert cables(verbena, "opensm-subnet.lst") == cables(verbena, truth)
    lines = (verbena.folder / "opensm-subnet.lst").read_text().splitlines(keepends=True)
    cut = verbena.write("cut", "".join(lines[:-1]))
    assert "cut short" in verbena("topo", cut, status=2).stderr


def test_opensms_routes_read_back(verbena, up):
    fabric = up("ring:switches=5", "--sm", "none")
    dump_by_opensm(fabric)
    check_routes(verbena, up, fabric, "opensm-subnet.lst", "opensm.fdbs")


def test_the_output_of_other_tools_is_refused_by_name(verbena, up):
    fabric = up("ring:switches=2")
    for tool, *options in (["ibswitches"], ["ibhosts"], ["ibnodes"], ["ibstat"], ["ibstatus"],
                           ["ibv_devinfo"], ["ibtracert", 1, 2], ["saquery"], ["dump_fts"]):
        said = verbena("topo", saved(fabric, "file", tool, *options), status=2).stderr
        assert tool in said and "`ibnetdiscover > FILE`" in said
    for tool in ("ibnetdiscover", "iblinkinfo", "ibswitches"):
        routes = "fabric.routes=" + saved(fabric, "file", tool)
        said = verbena("topo", "ring:switches=2", "--set", routes, status=2).stderr
        assert tool in said and "`dump_fts > FILE`" in said
