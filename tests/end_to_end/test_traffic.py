"""Rates and latencies against arithmetic."""

import random

import pytest
from pytest import approx

ONE_FLOW = ["flow.f.from=h0", "flow.f.to=h1", "run.duration=1ms"]
LINE_RATE = 32 * 2048 / 2074


def one_flow(verbena, *settings, topology="star:hosts=2"):
    return verbena.run(topology, *ONE_FLOW, *settings)["flows"]["f"]


@pytest.mark.parametrize("link, gbps", [
    ("1xSDR", 2), ("2xDDR", 8), ("4xFDR10", 40), ("4xFDR", 54.545), ("8xEDR", 200),
    ("4xHDR", 200), ("4xNDR", 400), ("12xXDR", 2400)])
def test_link_rates(verbena, link, gbps):
    flow = one_flow(verbena, f"fabric.link={link}", f"run.duration={20_000 / gbps:.0f}us",
                    "switch.buffer_per_vl=128KiB")
    assert flow["goodput_gbps"] == approx(gbps * 2048 / 2074, rel=0.002)


@pytest.mark.parametrize("settings, gbps", [
    (["fabric.mtu=256"], 32 * 256 / 282),
    (["fabric.mtu=4096"], 32 * 4096 / 4122),
    (["flow.f.transport=ud"], 32 * 2048 / 2082),
    (["flow.f.message=1"], 32 * 1 / 30),
    (["flow.f.message=5000"], 32 * 5000 / (5000 + 3 * 26)),
    (["flow.f.load=0.25", "flow.f.arrivals=periodic"], LINE_RATE / 4),
    (["flow.f.gap=1us"], 2048 * 8 / 1519),
    (["nic.bus_rate=10Gb/s"], 10),
    (["sink.s.rate=7Gb/s"], 7),
    (["sink.s.rate=20Gb/s", "sink.s.hiccup_length=25us", "sink.s.hiccup_interval=50us"], 10),
    # Two packets for each round trip of a credit.
    (["switch.buffer_per_vl=4224B", "fabric.wire_delay=1us"], 2 * 2048 * 8 / 2620),
])
def test_goodput(verbena, settings, gbps):
    assert one_flow(verbena, *settings)["goodput_gbps"] == approx(gbps, rel=0.005)


def test_latency_grows_by_a_switch_and_a_cable_each_hop(verbena):
    flow = one_flow(verbena, "flow.f.to=h15", "switch.latency=70ns", "fabric.wire_delay=25ns",
                    topology="fat-tree:radix=4,levels=3")
    # A packet waits for a clock edge in each of the five switches.
    assert 0 <= flow["latency_ns"]["max"] - (518.5 + 5 * 70 + 6 * 25) < 5


def test_a_tail_cannot_leave_before_it_arrives(verbena):
    net = verbena.write("mixed.net", 'Switch 2 "s"\n[1] "h0"[1] # "" lid 0 1xQDR\n[2] "h1"[1]\n\n'
                                     'Hca 1 "h0"\n\nHca 1 "h1"\n')
    assert one_flow(verbena, topology=net)["latency_ns"]["max"] == approx(2074 + 120, abs=1)


def test_two_adapters_need_no_switch(verbena):
    net = verbena.write("pair.net", 'Hca 1 "h0"\n[1] "h1"[1]\n\nHca 1 "h1"\n[1] "h0"[1]\n')
    assert one_flow(verbena, topology=net)["goodput_gbps"] == approx(LINE_RATE, rel=0.002)


def test_applications_on_one_host_share_its_link(verbena):
    flows = verbena.run("star:hosts=3", *ONE_FLOW, "flow.g.from=h0", "flow.g.to=h2")["flows"]
    rates = [flow["goodput_gbps"] for flow in flows.values()]
    assert rates == approx([LINE_RATE / 2] * 2, rel=0.01)


@pytest.mark.parametrize("ports", [15, 16, 31, 32, 36, 64, 254])
def test_multicast_reaches_exactly_its_members(verbena, ports):
    edges = {port for port in (15, 16, 17, 31, 32, ports) if port <= ports}
    members = edges | set(random.Random(ports).sample(range(2, ports + 1), ports // 3))
    names = ",".join(f"h{port - 1}" for port in sorted(members))
    results = verbena.run(f"star:hosts={ports}", "flow.m.pattern=multicast", "flow.m.from=h0",
                          f"flow.m.to=[{names}]")
    sent = {port["port"]: port["xmit_packets"] for port in results["ports"]
            if port["node"] == "sw0"}
    assert {port for port, packets in sent.items() if packets > 0} == members
    assert len({sent[port] for port in members}) == 1
    assert all(host["goodput_gbps"] > 30 for host in results["flows"]["m"]["receivers"])
    assert results["totals"]["dropped"] == 0


def test_multicast_crosses_a_fat_tree_from_several_senders(verbena):
    results = verbena.run("fat-tree:radix=4,levels=3", "flow.m.pattern=multicast",
                          "flow.m.from=[h0,h9]", "flow.m.to=[h3,h9,h15]", "flow.m.load=0.25",
                          "flow.m.arrivals=periodic", "run.duration=1ms")
    rates = [host["goodput_gbps"] for host in results["flows"]["m"]["receivers"]]
    assert rates == approx([15.44, 7.72, 15.44], rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_run_is_a_function_of_its_input_and_seed(verbena, seed):
    dice = random.Random(seed)
    topology = dice.choice(["fat-tree:radix=6,levels=3", f"ring:switches={3 + seed},hosts=3"])
    settings = [f"flow.a.load={dice.uniform(0.2, 1):.2f}", "flow.a.message=[64,3000,9000]",
                "flow.b.pattern=permutation", "flow.c.pattern=sequence-random", "flow.c.sl=1"]

    def outcome(run_seed, *options):
        results = verbena.run(topology, *settings, f"run.seed={run_seed}", options=options)
        return {key: value for key, value in results.items()
                if key not in ("cost", "run", "scenario")}

    assert outcome(seed) == outcome(seed, "--capture", "h0:1")
    assert outcome(seed) != outcome(seed + 1)
