"""How fast packets cross switches."""

import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from measure import ROOT, VERBENA, run_verbena, show

FAT_TREE = ROOT / "examples" / "fat-tree-648.toml"
RC = "flow.all.transport=rc"
EVERY_ACK = "flow.all.ack_every=1"


def shift(radix: int, levels: int, microseconds: int) -> list[str]:
    """Every packet climbs to the top of the tree."""
    return [RC, f"fabric.topology=fat-tree:radix={radix},levels={levels}",
            f"flow.all.shift={(radix // 2) ** (levels - 1)}", f"run.duration={microseconds}us"]


def hops_per_second(*settings: str) -> float:
    """Of the whole process, set-up and reports included."""
    results, seconds = run_verbena(FAT_TREE, *settings)
    return float(results["totals"]["data_hops"] / seconds)


def release(rounds: int) -> bool:
    """Beside a build of 0.1.0, which acknowledged every packet."""
    if "VERBENA_RELEASED" not in os.environ:
        print("  no comparison: set VERBENA_RELEASED to the path of 0.1.0's verbena")
        return True
    released = Path(os.environ["VERBENA_RELEASED"]).resolve()
    met = True
    long = [RC, "flow.all.message=1MiB"]
    with tempfile.TemporaryDirectory() as folder:
        # That release had only ideal hardware, and no key for it.
        old = Path(folder, FAT_TREE.name)
        old.write_text(FAT_TREE.read_text().replace('hardware = "ideal"', ""))
        for name, ours, theirs, least in (
                ("an ACK for each packet", [RC, EVERY_ACK], [RC], 1 / 1.15),
                ("default ACKs, 1 MiB messages", long, long, 1.7)):
            speed = median(run_verbena(old, *theirs, program=released)[1]
                           / run_verbena(FAT_TREE, *ours)[1] for _ in range(rounds))
            met &= show(f"{name}: speed", f"{speed:.2f}", f"at least {least:.2f}", speed >= least)
    return met


def profile(rounds: int) -> bool:
    """What the default hardware costs, beside the ideal that the other benchmarks use."""
    share = median(hops_per_second(RC, "fabric.hardware=auto") / hops_per_second(RC)
                   for _ in range(rounds))
    return show("648 hosts: speed on the QDR profile", f"{share:.2f}")


def many_flows(_rounds: int) -> bool:
    hosts = 288
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder) / "pairs.toml"
        head = '[fabric]\ntopology = "fat-tree:radix=24,levels=2"\n[run]\nduration = "1ms"\n'
        scenario.write_text(head + "".join(
            f'[flow.f{a}_{b}]\nfrom = "h{a}"\nto = "h{b}"\ntransport = "rc"\n'
            for a in range(hosts) for b in range(hosts) if a != b))
        with subprocess.Popen([VERBENA, "run", scenario, "--out", folder],
                              stdout=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
    if status != 0:
        raise SystemExit("the run of many flows failed")
    megabytes = usage.ru_maxrss * 1024 / 1e6
    return show(f"{hosts * (hosts - 1):,} flows: peak memory, MB", f"{megabytes:.0f}", "under 300",
                megabytes < 300)


def uniform(rounds: int) -> bool:
    pairs = [(hops_per_second(RC, "flow.all.pattern=uniform"), hops_per_second(RC))
             for _ in range(rounds)]
    show("648 hosts: hops per CPU-second", f"{median(a for a, _ in pairs):,.0f}")
    share = median(a / b for a, b in pairs)
    return show("share of the shift's rate", f"{share:.0%}", "at least 60%", share >= 0.6)


def cost_of(settings: list[str]) -> dict[str, float]:
    results, _ = run_verbena(FAT_TREE, *settings)
    cost, totals = results["cost"], results["totals"]
    if totals["dropped"] or not totals["delivered"]:
        raise SystemExit(f"the fabric does not carry its traffic: {totals}")
    return {"setup": cost["setup_cpu_s"], "MB": cost["peak_rss_bytes"] / 1e6,
            "hop": cost["traffic_cpu_s"] / totals["data_hops"] * 1e9}


def scale(rounds: int) -> bool:
    pairs = [(cost_of(shift(36, 3, 100)), cost_of(shift(36, 2, 2000))) for _ in range(rounds)]
    small, large = ({key: median(pair[side][key] for pair in pairs) for key in pairs[0][0]}
                    for side in (1, 0))
    show("648 hosts: CPU-seconds to bring up", f"{small['setup']:.2f}")
    show("peak memory, MB", f"{small['MB']:.0f}")
    show("CPU-nanoseconds a hop", f"{small['hop']:.0f}")
    met = show("11,664 hosts: CPU-seconds to bring up", f"{large['setup']:.1f}", "under 10",
               large["setup"] < 10)
    met &= show("peak memory, MB", f"{large['MB']:.0f}", "under 1,000", large["MB"] < 1000)
    show("CPU-nanoseconds a hop", f"{large['hop']:.0f}")
    ratio = median(a["hop"] / b["hop"] for a, b in pairs)
    return show("times a hop at 648", f"{ratio:.2f}", "at most 2", ratio <= 2) and met


def bring_up(rounds: int) -> bool:
    if "VERBENA_RELEASED" not in os.environ:
        print("  no comparison: set VERBENA_RELEASED to the path of 0.1.0's verbena")
        return True

    def cost(program: Path) -> dict[str, float]:
        settings = ("flow.f.pattern=shift", "run.warmup=0", "run.duration=3us")
        return dict(run_verbena("fat-tree:radix=36,levels=3", *settings, program=program,
                                by_wall=True)[0]["cost"])

    # That release had one thread, and gives only its CPU time.
    released = Path(os.environ["VERBENA_RELEASED"]).resolve()
    pairs = [(cost(VERBENA)["setup_wall_s"], cost(released)["setup_cpu_s"]) for _ in range(rounds)]
    show("11,664 hosts: seconds to come up", f"{median(a for a, _ in pairs):.1f}")
    ratio = median(a / b for a, b in pairs)
    return show("as a share of 0.1.0's", f"{ratio:.2f}", "at most 0.5", ratio <= 0.5)


def largest(_rounds: int) -> bool:
    cost = cost_of(shift(56, 3, 20))
    show("43,904 hosts: CPU-seconds to bring up", f"{cost['setup']:.0f}")
    show("CPU-nanoseconds a hop", f"{cost['hop']:.0f}")
    return show("peak memory, MB", f"{cost['MB']:,.0f}", "under 2,000", cost["MB"] < 2000)


def memory(_rounds: int) -> bool:
    """On fabrics whose queues have been at their fullest by the end of the shorter run."""
    met = True
    for name, radix, pattern, least in (("72 hosts, shift", 12, "shift", 5_000),
                                        ("8 hosts, uniform", 4, "uniform", 50_000)):
        short, long = (cost_of([*shift(radix, 2, time), f"flow.all.pattern={pattern}"])["MB"]
                       for time in (least, 10 * least))
        show(f"{name}: peak MB over {least // 1000} ms", f"{short:.1f}")
        met &= show("over ten times that", f"{long:.1f}", "at most 10% more", long <= 1.1 * short)
    return met


def rtl(rounds: int) -> bool:
    """A leaf carries two thirds of each of its hosts' hops, so it is the dearest switch."""
    cases: dict[str, list[str]] = {
        "model": [], "one switch": ["blocks.mode=rtl", "blocks.nodes=leaf0"],
        "every block": ["blocks.mode=rtl"], "lockstep": ["blocks.mode=lockstep"]}
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, settings in cases.items():
            seconds[name].append(run_verbena(FAT_TREE, *settings)[1])
    met = show("648 hosts: CPU-seconds of the models", f"{median(seconds['model']):.1f}")
    for name, most in (("one switch", 2), ("every block", 30), ("lockstep", 0)):
        ratio = median(a / b for a, b in zip(seconds[name], seconds["model"]))
        met &= show(f"{name}: times that", f"{ratio:.1f}", f"at most {most}" if most else "",
                    not most or ratio <= most)
    return met
