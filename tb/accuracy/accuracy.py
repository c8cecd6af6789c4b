"""Measures every curve of hardware.csv on the model, judges it, and draws docs/accuracy.png."""

import statistics
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import mpi
from perftest import SOURCES, Curve, bench_for, hardware_curves
from targets import TARGETS, Target

ROOT = Path(__file__).parents[2]
Curves = dict[tuple[str, str], Curve]


def measure(hardware: Curves) -> Curves:
    model: Curves = {}
    for (source, tool), curve in hardware.items():
        with bench_for(ROOT / "build/bin/verbena", SOURCES[source]) as bench:
            model[source, tool] = bench.measure(tool, curve)
        errors = Target(source, tool, 0).errors(model[source, tool], curve).values()
        median = statistics.median(abs(error) for error in errors)
        print(f"{source} {tool}: {len(errors)} sizes, error {min(errors):+.1%} to "
              f"{max(errors):+.1%}, median {median:.1%}", flush=True)
    return model


def judge(model: Curves, hardware: Curves) -> bool:
    all_met = True
    for target in TARGETS:
        key = target.source, target.tool
        errors = target.errors(model[key], hardware[key])
        all_met &= target.is_met(errors)
        print(f"{'met ' if target.is_met(errors) else 'MISS'} {target.source} {target.tool}"
              f"{' rise' if target.of_rise else ''} from {max(target.smallest, min(errors))} B: "
              f"{target.within(errors)} of {len(errors)} within {target.tolerance:.1%}, "
              f"worst {max(errors.values(), key=abs):+.1%}")
    return all_met


def judge_mpi(flavour: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        errors = mpi.errors(ROOT / "build/bin/verbena", flavour, Path(folder))
    counts = {figure: mpi.sizes_within_tolerance(errors[figure]) for figure in errors}
    for figure, count in counts.items():
        print(f"{'met ' if count >= mpi.SIZES_TO_MEET else 'MISS'} M1 {flavour} {figure}: {count} "
              f"within {mpi.TOLERANCE:.0%}:", *(f"{error:+.0%}" for error in errors[figure]))
    return min(counts.values()) >= mpi.SIZES_TO_MEET


def draw(model: Curves, hardware: Curves, file: Path) -> None:
    columns = 4
    sweeps = sorted((key for key, curve in hardware.items() if len(curve) > 1),
                    key=lambda key: (key[1].endswith("_bw"), key[0] != "Q1", key))
    figure = Figure(figsize=(12, 2.6 * -(-len(sweeps) // columns)), layout="constrained")
    for place, (source, tool) in enumerate(sweeps, 1):
        axes = figure.add_subplot(-(-len(sweeps) // columns), columns, place)
        ours, theirs = model[source, tool], hardware[source, tool]
        axes.plot(list(theirs), list(theirs.values()), "o", markersize=4, label="Hardware")
        axes.plot(list(ours), list(ours.values()), "-", label="Verbena")
        axes.set_xscale("log", base=2)
        axes.set_xticks([2, 64, 4096, 1 << 18, 1 << 23], ["2", "64", "4K", "256K", "8M"])
        axes.set_yscale("log" if tool.endswith("_lat") else "linear")
        axes.set_title(f"{source}, {SOURCES[source].link}: {tool}", fontsize=10)
        axes.set_xlabel("bytes")
        axes.set_ylabel("us" if tool.endswith("_lat") else "Gb/s")
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.savefig(file, dpi=80, metadata={"Software": None})


def main() -> int:
    hardware = hardware_curves()
    model = measure(hardware)
    draw(model, hardware, ROOT / "docs/accuracy.png")
    return 0 if all([judge(model, hardware), judge_mpi("openmpi"), judge_mpi("mpich")]) else 1


if __name__ == "__main__":
    sys.exit(main())
