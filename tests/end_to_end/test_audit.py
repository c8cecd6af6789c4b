"""The audit names a planted fault and no other, and agrees with runs of the same fabric."""

import json
import random
from statistics import mean

import pytest

from support.cabling import Cabling

TREES = ["fat-tree:radix=8", "fat-tree:radix=12,oversubscription=2", "fat-tree:radix=6,levels=3",
         "fat-tree:radix=4", "fat-tree:radix=8,levels=3,oversubscription=3",
         "rail:servers=16,rails=4,radix=16"]
SEEDS = range(4)
BRIEF = ["run.warmup=50us", "run.duration=100us"]


def audit(verbena, source, *settings, status=0):
    sets = [word for setting in settings for word in ("--set", setting)]
    return json.loads(verbena("audit", source, "--json", *sets, status=status).stdout)


def only_finding(verbena, cabling, *settings):
    planted = verbena.write("planted.topo", cabling.dump())
    (finding,) = audit(verbena, planted, *settings)["findings"]
    return finding


def kinds(results):
    return [finding["kind"] for finding in results["findings"]]


def flow_of(verbena, topology, **keys):
    return verbena.write("flow.toml", f'[fabric]\ntopology = "{topology}"\n[flow.x]\n' + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))


def mean_gbps(results):
    (flow,) = results["flows"].values()
    return flow["goodput_gbps"] / len(flow["senders"])


@pytest.mark.parametrize("fabric", [
    *TREES, "fat-tree:radix=2", "fat-tree:radix=36", "fat-tree:radix=14,oversubscription=3",
    "rail:servers=21,rails=2,radix=16", "rail:servers=5,rails=8,radix=32", "star:hosts=1",
    "star:hosts=8", "ring:switches=6,hosts=2", "torus:dims=5x4x3", "torus:dims=2x4",
    "dragonfly:groups=9,switches=4,hosts=2", "dragonfly:groups=6,switches=4"])
def test_an_intact_fabric_has_no_fault(verbena, fabric):
    assert audit(verbena, fabric)["findings"] == []
    assert "No faults found" in verbena("audit", fabric).stdout


def test_leaves_without_hosts_are_no_fault(verbena):
    cabling = Cabling(verbena, "fat-tree:radix=6,levels=3")
    for host in [f"h{number}" for number in range(12, 54)]:
        cabling.pull((host, 1))
        del cabling.nodes[host]
    assert audit(verbena, verbena.write("part.topo", cabling.dump()))["findings"] == []


@pytest.mark.parametrize("tree", TREES)
def test_a_slow_cable(verbena, tree):
    for seed in SEEDS:
        cabling, rng = Cabling(verbena, tree), random.Random(seed)
        end = rng.choice(cabling.trunks() if seed % 2 else list(cabling.cables))
        far = cabling.far_end(end)
        cabling.connect(end, far, rng.choice(["1xQDR", "4xDDR", "4xSDR"]))
        finding = only_finding(verbena, cabling)
        assert finding["kind"] == "slow-link"
        assert sorted(int(port.split(":")[1]) for port in finding["ports"]) == sorted(
            [end[1], far[1]])
        assert {f"{name}:{port}" for name, port in (end, far)} & set(finding["ports"])


@pytest.mark.parametrize("tree", [tree for tree in TREES if "levels=3,over" not in tree])
def test_a_missing_cable(verbena, tree):
    for seed in SEEDS:
        cabling = Cabling(verbena, tree)
        end = random.Random(seed).choice(cabling.trunks())
        lower, upper = sorted([end[0], cabling.far_end(end)[0]],
                              key=lambda name: "lsc".index(name[0]))
        cabling.pull(end)
        finding = only_finding(verbena, cabling)
        assert finding["kind"] == "missing-uplink"
        assert {port.split(":")[0] for port in finding["ports"]} == {lower}
        assert f"lacks 1 to {upper}." in finding["text"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_crossed_rail(verbena, seed):
    cabling, rng = Cabling(verbena, "rail:servers=16,rails=4,radix=16"), random.Random(seed)
    server = rng.randrange(16)
    one, other = ((cabling.hosts[4 * server + rail], 1) for rail in rng.sample(range(4), 2))
    (first, rate), second = cabling.cables[one], cabling.far_end(other)
    cabling.connect(one, second, rate)
    cabling.connect(other, first, rate)
    finding = only_finding(verbena, cabling)
    assert finding["kind"] == "wrong-rail"
    assert set(finding["ports"][:2]) == {f"{leaf}:{port}" for leaf, port in (first, second)}


def test_a_leaf_with_more_hosts_than_its_peers(verbena):
    cabling = Cabling(verbena, "fat-tree:radix=12,oversubscription=3")
    for host in list(cabling.hosts):
        if (end := cabling.far_end((host, 1)))[0] != "leaf2" and end[1] > 3:
            cabling.pull(end)
            del cabling.nodes[host]
    finding = only_finding(verbena, cabling)
    assert finding["kind"] == "uneven-oversubscription"
    assert "leaf2 has 3 for 9 hosts, or 3.0:1" in finding["text"]


def loaded_tree(verbena, spines=4):
    cabling = Cabling(verbena, "fat-tree:radix=8")

    def spine_of(host):
        return f"spine{int(host[1:]) % spines}"

    return cabling, cabling.two_level_routes(spine_of), spine_of


def with_routes(verbena, cabling, routes):
    return f"fabric.routes={verbena.write('routes', cabling.ibroute(routes))}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hole_and_a_loop(verbena, seed):
    cabling, routes, spine_of = loaded_tree(verbena)
    rng = random.Random(seed)
    host = rng.choice(cabling.hosts)
    spine = spine_of(host)
    leaf = rng.choice([f"leaf{leaf}" for leaf in range(8) if leaf != int(host[1:]) // 4])

    routes[spine][host] = cabling.port_to(spine, leaf)
    loop = only_finding(verbena, cabling, with_routes(verbena, cabling, routes))
    assert loop["kind"] == "routing-loop" and "28 pairs" in loop["text"]
    assert set(loop["ports"]) == {f"{switch}:{routes[switch][host]}" for switch in (leaf, spine)}

    routes = cabling.two_level_routes(spine_of)
    other_spine = spine_of(f"h{int(host[1:]) + 1}")
    switch, cost = [(spine, "28 pairs"), (leaf, "4 pairs"),
                    (other_spine, "only packets from switches")][seed % 3]
    del routes[switch][host]
    hole = only_finding(verbena, cabling, with_routes(verbena, cabling, routes))
    assert hole["kind"] == "unreachable" and cost in hole["text"]
    assert f"{switch} has no entry for {host} " in hole["text"]


def test_routes_that_crowd_onto_some_spines(verbena):
    cabling, routes, _ = loaded_tree(verbena, spines=2)
    setting = with_routes(verbena, cabling, routes)
    finding = only_finding(verbena, cabling, setting)
    assert finding["kind"] == "route-imbalance"
    assert "has 56, where its share is 28" in finding["text"]
    assert len(finding["ports"]) == 8 * 2 * 2
    results = verbena.run("planted.topo", setting, *BRIEF)
    assert results["findings"][0] == finding


def test_a_second_plane_is_another_subnet(verbena):
    planes = verbena.write("planes.net", "".join(
        f'Switch 4 "{name}"\n[1] "n0"[{port}]\n[2] "n1"[{port}]\n\n'
        for port, name in enumerate(["planeA", "planeB"], 1)) + 'Hca 2 "n0"\n\nHca 2 "n1"\n')
    (finding,) = audit(verbena, planes)["findings"]
    assert finding["kind"] == "separate-subnet" and "planeB" in finding["text"]
    assert verbena.run(planes, *BRIEF)["findings"] == [finding]


@pytest.mark.parametrize("fabric, routing, deadlocks", [
    ("ring:switches=6,hosts=4", "min-hop", True), ("ring:switches=6,hosts=4", "up-down", False),
    ("torus:dims=6x6,hosts=4", "min-hop", True), ("torus:dims=6x6,hosts=4", "auto", False),
    ("dragonfly:groups=9,switches=4,hosts=4", "min-hop", True),
    ("dragonfly:groups=9,switches=4,hosts=4", "auto", False),
    ("fat-tree:radix=8", "min-hop", False)])
def test_it_agrees_with_a_run_on_deadlock(verbena, fabric, routing, deadlocks):
    setting = f"sm.routing={routing}"
    assert ("deadlock" in kinds(audit(verbena, fabric, setting, status=deadlocks))) == deadlocks
    results = verbena.run(fabric, setting, "run.warmup=0us", "run.duration=3ms", status=deadlocks)
    assert ("deadlock" in kinds(results)) == deadlocks


def check_permutations(verbena, fabric, seeds):
    scenario = flow_of(verbena, fabric, pattern="permutation")
    rates = [mean_gbps(verbena.run(scenario, "fabric.hardware=auto", f"run.seed={seed}",
                                   "run.warmup=300us", "run.duration=100us")) for seed in seeds]
    estimate = audit(verbena, scenario)["permutations"]["mean_gbps"]
    print(f"{fabric}: audit {estimate:.1f}, runs {mean(rates):.1f} Gb/s")
    assert estimate == pytest.approx(mean(rates), rel=0.1)


@pytest.mark.parametrize("fabric", [
    "fat-tree:radix=16", "fat-tree:radix=16,oversubscription=3", "fat-tree:radix=8,levels=3",
    "torus:dims=4x4x4,hosts=2", "dragonfly:groups=9,switches=4,hosts=3"])
def test_it_agrees_with_runs_on_permutations(verbena, fabric):
    check_permutations(verbena, fabric, range(1, 7))


def test_a_run_names_the_cause_before_the_symptom(verbena):
    cabling = Cabling(verbena, "fat-tree:radix=8")
    cabling.pull(("leaf3", 6))
    results = verbena.run(verbena.write("cut.topo", cabling.dump()), "run.duration=500us")
    cause, root, *_ = results["findings"]
    assert cause["kind"] == "missing-uplink" and "leaf3 has 3 for 4 hosts" in cause["text"]
    assert root["kind"] == "congestion-root" and "lack of up-links at leaf3" in root["text"]
    # The same fault explains nothing of a light load.
    light = flow_of(verbena, "cut.topo", pattern="uniform", load=0.2)
    assert verbena.run(light, *BRIEF)["findings"] == []


def test_roots_with_one_cause_are_one_finding_whose_advice_works(verbena):
    scenario = flow_of(verbena, "fat-tree:radix=24", pattern="permutation", transport="rc")
    settings = ["fabric.hardware=auto", "fabric.link=4xNDR", "fabric.mtu=4096", *BRIEF]
    fixed = verbena.run(scenario, *settings)
    (roots,) = [finding for finding in fixed["findings"] if finding["kind"] == "congestion-root"]
    assert len(roots["ports"]) > 20 and "switch.adaptive" in roots["text"]
    adaptive = verbena.run(scenario, *settings, "switch.adaptive=free")
    assert mean_gbps(adaptive) > 0.9 * 400 > mean_gbps(fixed)
    assert adaptive["findings"] == []


def test_the_summary_gives_a_senders_mean_and_its_share_of_the_link(verbena):
    scenario = flow_of(verbena, "star:hosts=3", **{"from": ["h1", "h2"], "to": ["h0"]})
    summary = verbena("run", scenario, "--set", "fabric.hardware=ideal").stdout
    row = next(line for line in summary.splitlines() if line.startswith("x ")).split()
    assert float(row[3]) == pytest.approx(32 * 2048 / 2074 / 2, rel=0.01) and row[4] == "49%"


def test_after_a_repair_most_senders_keep_their_rate(verbena):
    scenario = flow_of(verbena, "fat-tree:radix=12", pattern="shift", shift=6)
    results = verbena.run(scenario, "fault.cut.kind=link-down", "fault.cut.where=leaf0:8",
                          "fault.cut.at=0us", "run.warmup=5ms", "run.duration=200us")
    rates = sorted(sender["goodput_gbps"] for sender in results["flows"]["x"]["senders"])
    # Two flows crossed the cable. Each now shares an up-link and a down-link with another flow.
    assert rates[0] > 15 and rates[6] > 31


def test_a_real_cluster_that_lacks_up_links(verbena, fabrics):
    dump = fabrics / "topograph-ndr.topo"
    first = audit(verbena, dump)["findings"][0]
    assert first["kind"] == "missing-uplink"
    worst = first["ports"][0].rsplit(":", 1)[0]
    assert f"The worst first: {worst} has 15 for 18 hosts" in first["text"]
    assert verbena.run(dump, "fabric.hardware=auto")["findings"][0] == first
    check_permutations(verbena, dump, [1])


def test_one_missing_cable_costs_little(verbena, fabrics):
    case = fabrics.parent / "cases" / "missing-cable.toml"
    assert mean_gbps(verbena.run(case, "fabric.hardware=auto")) >= 380
    uniform = flow_of(verbena, case.with_name("rails-one-cable-missing.net"), pattern="uniform")
    assert mean_gbps(verbena.run(uniform, "fabric.hardware=auto", "fabric.mtu=4096")) >= 350
