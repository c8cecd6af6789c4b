"""How fast the RISC-V cores run the firmware."""

from statistics import median

from measure import run_verbena, show

FABRIC = "fat-tree:radix=36,levels=2"
NO_TRAFFIC = ("run.warmup=0", "run.duration=1us")


def riscv(rounds: int) -> bool:
    """The cores are charged what they add to the same bring-up under native firmware."""
    runs, native = [], []
    for _ in range(rounds):
        runs.append(run_verbena(FABRIC, *NO_TRAFFIC, "firmware.cpu=riscv"))
        native.append(run_verbena(FABRIC, *NO_TRAFFIC)[1])
    whole = [seconds for _, seconds in runs]
    seconds = median(whole)
    memory = max(results["cost"]["peak_rss_bytes"] for results, _ in runs) / 1e6
    millions = runs[0][0]["cost"]["instructions"] / 1e6
    rate = median(millions / (a - b) for a, b in zip(whole, native))

    met = show("702 cores: CPU-seconds to come up", f"{seconds:.2f}", "under 10", seconds < 10)
    show("with native firmware", f"{median(native):.2f}")
    met &= show("peak memory, MB", f"{memory:.0f}", "under 500", memory < 500)
    show("M instructions", f"{millions:.0f}")
    met &= show("M a CPU-second that the cores add", f"{rate:.0f}", "at least 150", rate >= 150)
    return show("M a CPU-second of the whole process", f"{millions / seconds:.0f}") and met
