"""What the transactor and the fabric add to the cost of a switch in RTL."""

from pathlib import Path
from statistics import median

from measure import VERBENA, run_verbena, show, timed

CYCLES = 200_000
FABRIC = ("star:hosts=8", "datapath.nodes=sw0", "fabric.link=4xNDR", "fabric.hardware=ideal",
          "run.warmup=0")


def in_bench() -> float:
    """Cycles a CPU-second."""
    command: list[str | Path] = [VERBENA.with_name("verbena-tb"), "switch_datapath", "--ports", "8",
                                 "--seeds", "1", "--full-load", str(CYCLES)]
    return CYCLES / timed(command, Path())[1]


def in_fabric() -> float:
    """The same load: each host sends to the next. The whole process is charged."""
    results, seconds = run_verbena(*FABRIC, "flow.next.pattern=shift", "flow.next.message=2KiB",
                                   f"run.duration={CYCLES}ns")
    return float(results["cost"]["rtl_cycles"] / seconds)


def rtl_switch(rounds: int) -> bool:
    in_bench()  # builds the RTL, for both
    pairs = [(in_bench(), in_fabric()) for _ in range(rounds)]
    show("cycles a CPU-second in the bench", f"{median(pair[0] for pair in pairs):,.0f}")
    show("in a fabric", f"{median(pair[1] for pair in pairs):,.0f}")
    ratio = median(fabric / bench for bench, fabric in pairs)
    met = show("the fabric's share of that", f"{ratio:.2f}", "at least 0.5", ratio >= 0.5)
    # One message crosses the switch at the start, and one at the end of the time.
    brief, long = (run_verbena(*FABRIC, "flow.a.messages=1", "flow.b.messages=1",
                               f"flow.b.start={time}")[0]["cost"]["rtl_cycles"]
                   for time in ("1ms", "5s"))
    return show("cycles that 5 idle seconds add", f"{long - brief}", "none", long <= brief) and met
