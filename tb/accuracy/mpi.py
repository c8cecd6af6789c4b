"""MPI's latency and bandwidth on the model, beside those of a real cluster."""

import subprocess
from pathlib import Path

# Source M1 of docs/accuracy.md: the latency in us and the bandwidth in MB/s, by message size.
HARDWARE = {8: (1.02, 60), 128: (1.22, 884), 256: (1.69, 1345), 1 << 10: (2.04, 3644),
            4 << 10: (3.17, 9661), 16 << 10: (6.09, 11481), 64 << 10: (11.25, 11925),
            256 << 10: (25.99, 12123), 1 << 20: (91.87, 12172), 4 << 20: (351.21, 12165)}
FIGURES = ("latency", "bandwidth")
TOLERANCE = 0.25
SIZES_TO_MEET = 8


def errors(verbena: Path, flavour: str, folder: Path) -> dict[str, list[float]]:
    """Each figure's relative error at each size. `flavour` is openmpi or mpich."""
    program = folder / f"mpi_point_to_point.{flavour}"
    source = Path(__file__).with_name("mpi_point_to_point.c")
    subprocess.run([f"mpicc.{flavour}", "-O2", "-o", program, source], check=True)
    said = subprocess.run([verbena, "up", "star:hosts=2", "--set", "fabric.link=4xEDR", "--",
                           verbena, "mpirun", "--clock", "sim", "--launcher", f"mpirun.{flavour}",
                           "--", program, *map(str, HARDWARE)],
                          check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout
    model = {int(size): figures for size, *figures in map(str.split, said.splitlines())}
    return {figure: [float(model[size][column]) / real[column] - 1
                     for size, real in HARDWARE.items()]
            for column, figure in enumerate(FIGURES)}


def sizes_within_tolerance(figure_errors: list[float]) -> int:
    return sum(abs(error) <= TOLERANCE for error in figure_errors)
