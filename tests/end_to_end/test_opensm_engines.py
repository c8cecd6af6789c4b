"""What Verbena says of OpenSM's routing engines."""

import json
import re

import pytest

from support.qos_files import policy, sl2vl_table

# A spine lacks its cable to one of many leaves, so ftree refuses it.
DAMAGED_TREE = "".join(
    f'Switch 4 "leaf{n}"\n[1] "h{n}"[1]\n[2] "spine0"[{n + 1}]\n'
    + (f'[3] "spine1"[{n + 1}]\n' if n else "") + f'\nHca 1 "h{n}"\n\n'
    for n in range(6)) + 'Switch 6 "spine0"\n\nSwitch 6 "spine1"\n'
DROPS_SL1 = f"qos TRUE\nqos_sl2vl {sl2vl_table(0, 15)}\n"
ON_SL1 = policy(levels=[dict(name="One", sl=1)], rules=[dict(qos_class=1, qos_level_name="One")])


@pytest.mark.parametrize("source, refusing, advised, settings", [
    ("tree.net", "ftree", "updn", []),
    ("fat-tree:radix=4,levels=3", "torus-2QoS,no_fallback", "updn", []),
    ("ring:switches=5", "ftree,updn", "nue", []),
    ("torus:dims=5x4", "dfsssp,no_fallback", "nue", ["fabric.vls=1"]),
    ("dragonfly:groups=4,switches=3", "ftree", "nue", []),
])
def test_the_engine_that_is_advised_takes_the_fabric(verbena, source, refusing, advised, settings):
    verbena.write("tree.net", DAMAGED_TREE)
    settings = ["sm.manager=opensm", *settings]
    options = [word for setting in (*settings, f"sm.routing=[{refusing}]")
               for word in ("--set", setting)]
    said = verbena("run", source, *options, "--set", "flow.f.load=0.01",
                   status=1 if "no_fallback" in refusing else 0).stderr
    assert re.search(r"could not route .*; sm.routing=(\w+) routes it", said)[1] == advised
    results = verbena.run(source, *settings, f"sm.routing=[{advised},no_fallback]")
    assert results["subnet"]["routing"] == advised and results["totals"]["dropped"] == 0
    assert not {"deadlock", "unreachable"} & {finding["kind"] for finding in results["findings"]}
    assert all(host["goodput_gbps"] > 1 for host in results["flows"]["uniform"]["senders"])


@pytest.mark.parametrize("fabric", [[], ["--topology", "ring:switches=4"]])
@pytest.mark.parametrize("engine", ["ftree", "torus-2QoS", "lash", "dfsssp", "ftree nue"])
def test_check_does_not_claim_what_the_engine_decides(verbena, engine, fabric):
    config = verbena.write("opensm.conf", DROPS_SL1 + f"routing_engine {engine}\n")
    said = verbena("qos", "check", verbena.write("policy", ON_SL1), "--config", config,
                   *fabric).stdout
    assert ("SL1 maps to VL15" in said) == (engine == "ftree")
    assert (f"note: OpenSM's {engine.split()[-1]} " in said) == (engine != "ftree")


@pytest.mark.parametrize("engine, maps_hold", [("lash", True), ("torus-2QoS", False)])
def test_check_knows_the_vl_of_a_flows_own_sl_if_the_maps_hold(verbena, engine, maps_hold):
    said = verbena("qos", "check", "ring:switches=4", "--sm", "opensm", "--set", "flow.f.sl=1",
                   "--set", f"sm.routing={engine}",
                   "--config", verbena.write("opensm.conf", DROPS_SL1)).stdout
    assert ("SL1 maps to VL15" in said) == maps_hold


def test_explain_shows_the_maps_of_torus_2qos(verbena):
    shape = verbena.write("torus.conf", "torus 5 5 1\nxp_link 0x200000 0x200001\n"
                                        "yp_link 0x200000 0x200005\n")
    config = DROPS_SL1 + f"routing_engine torus-2QoS,no_fallback\ntorus_config {shape}\n"
    done = verbena("qos", "explain", "torus:dims=5x5", "h0", "h4", "--sm", "opensm", "--json",
                   "--config", verbena.write("opensm.conf", config))
    told, = json.loads(done.stdout)
    assert told["path"]["sl"] == 1 and [hop["vl"] for hop in told["hops"]] == [0, 1, 0]
    notes = " ".join(told["notes"])
    assert "writes its own SL2VL tables" in notes and "VL15" not in notes
