"""Topologies, routes and node name maps, as users save and damage them."""

import json
import re
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
BANNER = "Last login: Monday\n\x1b]0;head\a\x1b[1mroot@head\x1b[0m:~# cat file\n"
RETYPINGS = [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: BANNER + text.replace("\n", "\x1b[K\n\n") + "root@head:~# ",
    lambda text: re.sub(" +", "\t", text),
    lambda text: re.sub(r"\b(?!h\d|sw0)\w+", lambda word: word[0].upper(), text),
    str.lower,
]


def case(name):
    return (CASES / name).read_text()


def written(verbena, text):
    return verbena("topo", verbena.write("file", text), "--write").stdout


def with_routes(verbena, text, topology=CASES / "star.iblinkinfo", status=0):
    setting = "fabric.routes=" + verbena.write("routes", text)
    return verbena("topo", topology, "--set", setting, status=status).stderr


@pytest.mark.parametrize("name", ["star.iblinkinfo", "star.lst"])
def test_a_dump_and_its_routes_carry_traffic(verbena, name):
    def goodput(routes):
        results = verbena.run(CASES / name, "fabric.routes=" + verbena.write("routes", routes),
                              "flow.f.from=h0", "flow.f.to=h1")
        return results["flows"]["f"]["goodput_gbps"]

    assert goodput(case("star.fdbs")) > 31
    assert goodput(case("star.fdbs").replace("002  : 00   : yes", "UNREACHABLE")) == 0


@pytest.mark.parametrize("retype", RETYPINGS)
def test_retyping_changes_nothing(verbena, retype):
    for name in ("star.iblinkinfo", "star.lst"):
        assert written(verbena, retype(case(name))) == written(verbena, case(name))
    assert with_routes(verbena, retype(case("star.fdbs"))) == ""


@pytest.mark.parametrize("name, old, new, said", [
    ("star.iblinkinfo", '2[  ] "sw0" ( )', "2[", "file:2: damaged line"),
    ("star.iblinkinfo", "10.0", "11.0", 'file:2: unknown link rate "4x 11.0"'),
    ("star.iblinkinfo", "Switch: 0x0000000000200000 sw0:", "", "file:4: this port must follow"),
    ("star.iblinkinfo", "      0x0000000000100001", "#", "file:4: no line lists this cable's"),
    ("star.lst", "PHY=4x LOG=ACT SPD=10", "PHY=4x", "file:1: damaged line: expected LOG="),
    ("star.lst", "LID:0001", "LID:x", "file:1: damaged line"),
    ("star.lst", "LID:0002 PN:02", "LID:0002 PN:01", "file:1: the ends of a cable disagree"),
])
def test_damage_is_named_with_its_line(verbena, name, old, new, said):
    file = verbena.write("file", case(name).replace(old, new))
    assert said in verbena("topo", file, status=2).stderr


def test_a_speed_that_the_tool_could_not_name_is_fabric_link(verbena):
    for text in (case("star.lst").replace("SPD=10", "SPD=??"),
                 case("star.iblinkinfo").replace("10.0 Gbps", "undefined (16)")):
        done = verbena("topo", verbena.write("file", text), "--set", "fabric.link=1xXDR")
        assert "4xXDR" in done.stdout and "could not name" in done.stderr


def test_a_rate_may_follow_a_cable(verbena):
    text = written(verbena, case("bare-rate.net"))
    assert (text.count("4xDDR"), text.count("4xQDR")) == (2, 2)


def test_each_table_that_is_cut_short_gets_a_warning(verbena):
    def cut_at(text, *topology):
        return re.findall(r"routes:(\d+): .* cut short", with_routes(verbena, text, *topology))

    tables = case("cut-table.ibroute")
    assert cut_at(tables, "ring:switches=2") == ["1"]
    assert cut_at(tables.replace("4 valid lids dumped", ""), "ring:switches=2") == ["1", "9"]
    assert cut_at(case("star.fdbs").split("0x0003")[0]) == ["1"]
    assert "routes:5: damaged" in with_routes(verbena, case("star.fdbs").split("2  :")[0], status=2)


def test_only_the_first_private_table_is_read(verbena):
    head, table = case("star.fdbs").split("\n", 1)
    said = with_routes(verbena, f"{head}\nPLFT_NUM: 0\n{table}PLFT_NUM: 1\n{table}")
    assert "private LFTs" in said and "cut short" not in said


def test_routes_by_lid_need_a_topology_with_lids(verbena):
    assert "topology has no LIDs" in with_routes(verbena, case("star.fdbs"), "star:hosts=2")


def test_files_of_another_kind_are_refused_by_name(verbena):
    slurm = verbena.write("topology.conf", "# A tree\nSwitchName=s0 Nodes=h[0-1]\n")
    said = verbena("topo", slurm, status=2).stderr
    assert "Slurm's topology.conf" in said and "`ibnetdiscover > FILE`" in said
    assert "belongs in fabric.routes" in verbena("topo", CASES / "star.fdbs", status=2).stderr
    assert "belongs in fabric.topology" in with_routes(verbena, case("star.lst"), status=2)
    names = verbena.write("map", '0x200000 "top"\n')
    assert "belongs in fabric.node_names" in verbena("topo", names, status=2).stderr
    assert "is no node name map" in verbena("topo", "star:hosts=2", "--node-name-map",
                                            CASES / "star.lst", status=2).stderr


def test_a_node_name_map_gives_names_and_servers(verbena):
    names = verbena.write("map", '# By node or port\r\n0x200000 "top #1" # a switch\r\n\r\n'
                                 '0x0000000000100000\t"gpu mlx5_0"\r\n0x100003 gpu mlx5_1\r\n'
                                 '0xbad "gone"\r\n')
    done = verbena("topo", "star:hosts=3", "--node-name-map", names, "--write")
    assert done.stderr == ""
    assert (set(re.findall(r'^\w+\s+\d+ ".*?"\s+# "(.*)"', done.stdout, re.MULTILINE))
            == {"top #1", "gpu mlx5_0", "gpu mlx5_1", "h2"})
    results = verbena.run("star:hosts=3", f"fabric.node_names={names}", "flow.f.from=gpu",
                          "flow.f.to=h2")
    assert len(results["flows"]["f"]["senders"]) == 2 and '"top' in json.dumps(results["ports"])


@pytest.mark.parametrize("text, status, said", [
    ('0xbad "gone"', 0, "has the GUID of no node"),
    ('0x200000 "a"\n0x200000 "b"', 0, 'map:2: 0x0000000000200000 keeps its first name, "a"'),
    ('0x200000 "a"\n0x100000 "b', 2, "map:2: expected a GUID and a name"),
    ('"a" 0x200000', 2, "map:1: expected a GUID and a name"),
])
def test_mistakes_in_a_node_name_map(verbena, text, status, said):
    names = verbena.write("map", text)
    assert said in verbena("topo", "star:hosts=2", "--node-name-map", names, status=status).stderr


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
def test_all_vcas_adds_no_members(verbena, manager):
    """The second partition shows that the manager has not dropped the file."""
    text = case("all-vcas.partitions") + "Two=2 : ALL_VCAS, ALL_CAS=full ;\n"
    done = verbena("qos", "explain", "star:hosts=3", "h1", "h2", "--pkey", 2, "--sm", manager,
                   "--partitions", verbena.write("partitions", text))
    assert "partitions:1: ALL_VCAS adds no members, as this fabric has no virtual" in done.stderr
    assert "pkey 0x8002" in done.stdout and "OpenSM:" not in done.stderr
