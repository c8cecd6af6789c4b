import random
import re
import subprocess

import pytest

UD_GBPS = 32 * 2048 / 2082
SMALL = ["fabric.topology=fat-tree:radix=8,levels=2", "run.duration=300us"]


def share(results):
    flow = results["flows"]["all"]
    return flow["goodput_gbps"] / len(flow["senders"]) / UD_GBPS


@pytest.fixture
def run(verbena, examples):
    return lambda *settings, **more: verbena.run(examples / "adaptive.toml", *settings, **more)


def test_the_example_gives_its_answer(run):
    fixed, free, bounded = (run(f"switch.adaptive={mode}") for mode in ("off", "free", "bounded"))
    assert share(fixed) < 0.7 and share(free) >= 0.9 and share(bounded) >= 0.9
    assert free["flows"]["all"]["reordered"] == free["totals"]["reordered"] > 0


def test_load_messages_steer_around_a_slow_link(verbena, run):
    verbena("topo", "fat-tree:radix=16,levels=2", "--write", "tree.topo")
    slowed, count = re.subn(r'("spine0"\[1\].*)4xQDR', r"\g<1>1xQDR",
                            (verbena.folder / "tree.topo").read_text())
    assert count == 1
    settings = ["fabric.topology=" + verbena.write("slow.topo", slowed), "switch.adaptive=free"]
    local, informed = run(*settings, "switch.load_messages=false"), run(*settings)
    assert share(informed) > share(local) + 0.03


def test_tshark_counts_the_same_late_packets(verbena, run):
    results = run(*SMALL, "switch.adaptive=free", "flow.probe.from=h1?", "flow.probe.to=h0",
                  "flow.probe.load=0.2", options=["--capture", "h0:1"])
    # The probe is each of its hosts' second flow, so it has their second light context.
    [capture] = (verbena.folder / "out").glob("*.pcap")
    rows = subprocess.run(["tshark", "-r", capture, "-Y", "infiniband.bth.destqp == 0x800001",
                           "-T", "fields", "-e", "infiniband.lrh.slid", "-e", "infiniband.bth.psn"],
                          check=True, capture_output=True, text=True).stdout.splitlines()
    highest, late = {}, 0
    for source, psn in map(str.split, rows):
        late += int(psn) < highest.get(source, 0)
        highest[source] = max(int(psn), highest.get(source, 0))
    # The capture also has the packet that was still arriving.
    assert late > 20 and late - results["flows"]["probe"]["reordered"] in (0, 1)


def test_rc_suffers_from_reordering(run):
    datagrams = run(*SMALL, "switch.adaptive=free")
    connected = run(*SMALL, "switch.adaptive=free", "flow.all.transport=rc")
    assert connected["totals"]["reordered"] > 0 and connected["totals"]["dropped"] > 0
    assert 0 < share(connected) < share(datagrams) - 0.05


def test_a_longer_hold_reorders_less(run):
    late = [run(*SMALL, "switch.adaptive=bounded", f"switch.adaptive_hold={hold}")["totals"]
            ["reordered"] for hold in ("2us", "100us", "1s")]
    assert late[0] > late[1] > late[2] == 0


def test_three_levels(run):
    settings = ["fabric.topology=fat-tree:radix=8,levels=3", "run.duration=200us"]
    assert share(run(*settings, "switch.adaptive=free")) > share(run(*settings)) + 0.2


def test_traffic_leaves_a_broken_link_at_once(verbena, examples):
    scenario = verbena.write("cut.toml", (examples / "adaptive.toml").read_text() + """
        [fault.cut]
        kind = "link-down"
        where = "leaf0:5"
        at = "50us"
        """)
    results = verbena.run(scenario, *SMALL, "switch.adaptive=free", "flow.all.from=h1")
    assert share(results) > 0.99 and results["totals"]["dropped"] <= 1


def test_rtl_blocks_and_riscv_cores_change_nothing_that_matters(run):
    settings = [*SMALL, "switch.adaptive=free"]
    model, lockstep = run(*settings), run(*settings, "blocks.mode=lockstep")
    assert model["flows"] == lockstep["flows"]
    assert share(run(*settings, "firmware.cpu=riscv")) == pytest.approx(share(model), rel=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_random_fabrics_neither_loop_nor_deadlock(verbena, run, seed):
    draw = random.Random(seed)
    size = draw.randint(4, 10)
    cables = [(draw.randrange(one), one) for one in range(1, size)]
    cables += [draw.sample(range(size), 2) for _ in range(size * 2)]
    ports = [[f'"h{switch}"[1]'] for switch in range(size)]
    for one, other in cables:
        ports[one].append(f'"s{other}"[{len(ports[other]) + 1}]')
        ports[other].append(f'"s{one}"[{len(ports[one])}]')
    text = ""
    for switch, peers in enumerate(ports):
        text += f'Hca 1 "h{switch}"\n[1] "s{switch}"[1]\n\nSwitch {len(peers)} "s{switch}"\n'
        text += "".join(f"[{port}] {peer}\n" for port, peer in enumerate(peers, 1)) + "\n"
    results = run("fabric.topology=" + verbena.write("random.net", text), "switch.adaptive=free",
                  "switch.buffer_per_vl=4KiB", "flow.all.pattern=uniform", "run.duration=200us")
    assert results["totals"]["dropped"] == 0
    assert min(host["goodput_gbps"] for host in results["flows"]["all"]["senders"]) > 1
