"""Each block, and the switch's data path: its bench, its proofs, and whether those can fail."""

import re
import shutil
import subprocess
import tomllib

import pytest

from conftest import BUILD, ROOT
from support.rtl import SOURCES, edited_copy

DATAPATH = "switch_datapath"
BLOCKS = ["credit_control", "vl_arbiter", "mft", "tcb_memory", "crc32c", DATAPATH]
FORMAL = ROOT / "tb" / "formal"
ENGINES = {"cell_buffer": "reach -B 1000000 -F 1000", "crossbar_input": "pdr",
           "link_transmitter": "pdr", "output_port": "pdr"}
PROVED = "SUCCESS|Property proved|The miter is proved"
every_block = pytest.mark.parametrize("block", BLOCKS)


def top_file(folder, block):
    return folder / (f"{block}.f" if block == DATAPATH else f"{block}.sv")


def modules_of(folder, block):
    if block == DATAPATH:
        others = {"switch_pkg", "credit_control", "tcb_memory", "crc32c"}
        return [folder / "switch_pkg.sv",
                *(file for file in folder.glob("*.sv") if file.stem not in others)]
    return list(folder.glob("credit_*.sv" if block == "credit_control" else f"{block}.sv"))


def run(*command, **options):
    return subprocess.run(command, timeout=240, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, **options)


def bench(block, folder, *options):
    return run(BUILD / "bin/verbena-tb", block, "--source", top_file(folder, block), *options)


def yosys(verbena, reads, commands):
    """`reads` are pairs of flags and a file."""
    script = "".join(f'read_verilog -sv {flags} "{source}"\n'
                     for flags, source in [("", BUILD / "rtl/verbena_regs_pkg.sv"), *reads])
    return run("yosys", "-s", verbena.write("script.ys", script + commands), cwd=verbena.folder)


def deferred(sources):
    return [("" if source.stem.endswith("_pkg") else "-defer", source) for source in sources]


def prove(verbena, block, folder, part=None):
    """Returns all that Yosys printed, and whether the proofs hold."""
    harness = list(FORMAL.glob(f"{block}_formal.sv"))
    script = (FORMAL / f"{block}.ys").read_text()
    if block == DATAPATH:  # its harness has an arbiter of its own
        reads = deferred(file for file in modules_of(folder, block) if file.stem != "vl_arbiter")
        reads.append(("-defer -formal", *harness))
        script = script.replace("-top TOP", f"-top {part}_formal").replace("; ENGINE",
                                                                           f"; {ENGINES[part]}")
    else:
        reads = [("-formal", file) for file in modules_of(folder, block) + harness]
    done = yosys(verbena, reads, script)
    return done.stdout, done.returncode == 0 and bool(re.search(PROVED, done.stdout))


@every_block
def test_the_bench_passes_and_covers_the_rtl(verbena, block):
    data = verbena.folder / "coverage.dat"
    done = bench(block, SOURCES, "--coverage", data)
    assert done.returncode == 0, done.stdout
    run("verilator_coverage", "--write-info", "lines.info", data, cwd=verbena.folder, check=True)
    counts = [int(line.split(",")[1]) for line
              in (verbena.folder / "lines.info").read_text().splitlines() if line.startswith("DA:")]
    covered = sum(count > 0 for count in counts)
    print(f"{block}: {covered} of {len(counts)} lines")
    assert covered >= 0.95 * len(counts) > 0


@every_block
def test_it_synthesises_without_latches(verbena, block):
    # The data path stops after latches are inferred, as its RAMs would become millions of gates.
    synthesis = (f"chparam -set Ports 2 -set Cells 512 $abstract\\{block}\n"
                 f"hierarchy -check -top {block}\nproc\nopt_clean"
                 if block == DATAPATH else f"synth -top {block} -noabc")
    done = yosys(verbena, deferred(modules_of(SOURCES, block)),
                 f"{synthesis}\ncheck -assert\nselect -assert-none t:$*DLATCH* t:$*dlatch*\n")
    assert done.returncode == 0, done.stdout[-3000:]


@pytest.mark.parametrize("block, part", [*((block, None) for block in BLOCKS[:-1]),
                                         *((DATAPATH, part) for part in ENGINES)])
def test_the_proofs_hold(verbena, block, part):
    said, holds = prove(verbena, block, SOURCES, part)
    assert holds, said[-3000:]


@every_block
def test_planted_bugs_are_caught(verbena, block, monkeypatch):
    # A mutant fails long before optimising it would have paid.
    compiler = verbena.write("c++", f'#!/bin/sh\nexec {shutil.which("c++")} "$@" -O0\n')
    (verbena.folder / compiler).chmod(0o700)
    monkeypatch.setenv("PATH", str(verbena.folder), prepend=":")
    bugs = tomllib.loads((ROOT / "tb" / "mutants" / f"{block}.toml").read_text())["bug"]
    assert len(bugs) >= 3 and any(bug.get("formal") for bug in bugs)
    for bug in bugs:
        folder = verbena.folder / "mutant"
        edited_copy(folder, bug.get("file", f"{block}.sv"), bug["old"], bug["new"])
        done = bench(block, folder)
        assert done.returncode == 1, f"{bug['name']}: {done.stdout}"
        if bug.get("formal"):
            said, _ = prove(verbena, block, folder, bug["formal"])
            assert re.search("proof did fail|was asserted in frame", said), bug["name"]
