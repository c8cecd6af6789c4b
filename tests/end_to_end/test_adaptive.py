import random
import re
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
UD_GBPS = 32 * 2048 / 2082
SMALL = ["fabric.topology=fat-tree:radix=8,levels=2", "run.duration=300us"]


def share(results):
    flow = results["flows"]["all"]
    return flow["goodput_gbps"] / len(flow["senders"]) / UD_GBPS


def mean_gbps(flow):
    return flow["goodput_gbps"] / len(flow["senders"])


def findings_of(results, kind):
    return [finding["text"] for finding in results["findings"] if finding["kind"] == kind]


@pytest.fixture
def run(verbena):
    """A permutation of datagrams."""
    return lambda *settings, **more: verbena.run(
        "fat-tree:radix=16,levels=2", "flow.all.pattern=permutation", "flow.all.transport=ud",
        "run.warmup=100us", "run.duration=500us", *settings, **more)


def test_the_example_gives_its_answer(verbena, examples):
    fixed, free = (verbena.run(examples / "adaptive.toml", "fabric.hardware=auto",
                               f"switch.adaptive={mode}") for mode in ("off", "free"))
    assert mean_gbps(fixed["flows"]["all"]) < 70 and mean_gbps(free["flows"]["all"]) > 90
    assert free["flows"]["all"]["reordered"] == free["totals"]["reordered"] > 0
    assert free["totals"]["dropped"] == 0 and not findings_of(free, "reordering")


def test_rc_nearly_fills_a_rail_optimised_ndr_fabric(verbena):
    results = verbena.run(CASES / "adaptive-rc.toml", "fabric.hardware=auto")
    assert mean_gbps(results["flows"]["p"]) >= 360 and results["totals"]["dropped"] == 0


def test_both_modes_gain_for_datagrams(run):
    fixed, free, bounded = (run(*SMALL, f"switch.adaptive={mode}")
                            for mode in ("off", "free", "bounded"))
    assert share(fixed) < 0.75 and share(free) >= 0.9 and share(bounded) >= 0.9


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
                  "flow.probe.transport=ud", "flow.probe.load=0.2", options=["--capture", "h0:1"])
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


@pytest.mark.parametrize("transport", ["uc", "rc", "tcp", "iwarp"])
def test_packets_that_need_their_order_keep_their_fixed_route(run, transport):
    settings = ["fabric.topology=fat-tree:radix=4,levels=2", "run.duration=200us",
                f"flow.all.transport={transport}", "flow.all.message=16KiB"]
    fixed, free = run(*settings), run(*settings, "switch.adaptive=free")
    assert free["totals"]["reordered"] == free["totals"]["dropped"] == 0
    assert ([port["utilisation"] for port in free["ports"]]
            == pytest.approx([port["utilisation"] for port in fixed["ports"]], abs=0.05))


@pytest.mark.parametrize("transport, link, advice", [
    ("uc", "4xEDR", 'use transport = "rc"\n'), ("tcp", "4xEDR", 'use transport = "rc"\n'),
    ("iwarp", "4xQDR", '"rc" with nic.out_of_order = true'),
    ("rc", "4xFDR", "h0 (hardware fdr) does not; set nic.out_of_order = true"),
    ("rc", "4xEDR", None), ("ud", "4xQDR", None)])
def test_a_flow_that_it_cannot_help_gets_a_warning(verbena, transport, link, advice):
    def said(mode):
        return verbena("run", "star:hosts=2", "--set", f"fabric.link={link}", "--set",
                       f"flow.f.transport={transport}", "--set", f"switch.adaptive={mode}").stderr

    warned = said("free")
    assert ("cannot help flow f" in warned and advice in warned) if advice else not warned
    assert "cannot help" not in said("off")


def test_a_receiver_that_needs_order_is_named_as_the_cause(verbena):
    verbena("topo", "fat-tree:radix=8,levels=2", "--write", "tree.topo")
    # The adapters h20 to h29 become FDR ones, which do not place data out of order.
    lines = (verbena.folder / "tree.topo").read_text().split("\n")
    mixed = "\n".join(line.replace("4xQDR", "4xFDR" if re.search(r'"h2\d"', line) else "4xEDR")
                      for line in lines)
    results = verbena.run(verbena.write("mixed.topo", mixed), "fabric.hardware=auto",
                          "switch.adaptive=free", "flow.all.transport=rc", "flow.all.message=64KiB")
    [text] = findings_of(results, "reordering")
    assert f"{results['flows']['all']['reordered']:,} packets" in text and "Only some" in text


def test_a_longer_hold_reorders_less(run):
    late = [run(*SMALL, "switch.adaptive=bounded", f"switch.adaptive_hold={hold}")["totals"]
            ["reordered"] for hold in ("2us", "100us", "1s")]
    assert late[0] > late[1] > late[2] == 0


def test_three_levels(run):
    settings = ["fabric.topology=fat-tree:radix=8,levels=3", "run.duration=200us"]
    assert share(run(*settings, "switch.adaptive=free")) > share(run(*settings)) + 0.2


def test_traffic_leaves_a_broken_link_at_once(run):
    results = run(*SMALL, "switch.adaptive=free", "flow.all.from=h1", "fault.cut.kind=link-down",
                  "fault.cut.where=leaf0:5", "fault.cut.at=50us")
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
