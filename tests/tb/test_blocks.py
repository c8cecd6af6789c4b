"""Each block's RTL: its bench, its proofs, and whether those can fail."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = ["credit_control", "vl_arbiter", "mft", "tcb_memory", "crc32c"]
every_block = pytest.mark.parametrize("block", BLOCKS)


def source_of(block):
    return ROOT / "rtl_models" / "blocks" / block / f"{block}.sv"


def run(*command, **options):
    return subprocess.run(command, timeout=600, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, **options)


def bench(verbena, block, *options):
    return run(verbena.program.with_name("verbena-tb"), block, *options)


def yosys(verbena, sources, commands, flags=""):
    package = verbena.program.parents[1] / "rtl" / "verbena_regs_pkg.sv"
    reads = "".join(f'read_verilog -sv {flags} "{source}"\n' for source in [package, *sources])
    return run("yosys", "-s", verbena.write("script.ys", reads + commands), cwd=verbena.folder)


def prove(verbena, block, source):
    formal = ROOT / "tb" / "formal"
    return yosys(verbena, [source, *formal.glob(f"{block}_formal.sv")],
                 (formal / f"{block}.ys").read_text(), "-formal -DFORMAL")


@every_block
def test_the_bench_passes_and_covers_the_rtl(verbena, block):
    data = verbena.folder / "coverage.dat"
    done = bench(verbena, block, "--source", source_of(block), "--coverage", data)
    assert done.returncode == 0, done.stdout
    run("verilator_coverage", "--write-info", "lines.info", data, cwd=verbena.folder, check=True)
    counts = [int(line.split(",")[1]) for line
              in (verbena.folder / "lines.info").read_text().splitlines() if line.startswith("DA:")]
    covered = sum(count > 0 for count in counts)
    print(f"{block}: {covered} of {len(counts)} lines")
    assert covered >= 0.95 * len(counts) > 0


@every_block
def test_it_synthesises_without_latches(verbena, block):
    done = yosys(verbena, [source_of(block)],
                 f"synth -top {block} -noabc\ncheck -assert\nselect -assert-none t:$*DLATCH*\n")
    assert done.returncode == 0, done.stdout[-3000:]


@every_block
def test_the_proofs_hold(verbena, block):
    done = prove(verbena, block, source_of(block))
    assert done.returncode == 0 and "SUCCESS" in done.stdout, done.stdout[-3000:]


@every_block
def test_planted_bugs_are_caught(verbena, block, monkeypatch):
    # A mutant fails long before optimising it would have paid.
    compiler = verbena.write("c++", f'#!/bin/sh\nexec {shutil.which("c++")} "$@" -O0\n')
    (verbena.folder / compiler).chmod(0o700)
    monkeypatch.setenv("PATH", str(verbena.folder), prepend=":")
    bugs = tomllib.loads((ROOT / "tb" / "mutants" / f"{block}.toml").read_text())["bug"]
    assert len(bugs) >= 3 and any(bug.get("formal") for bug in bugs)
    text = source_of(block).read_text()
    for bug in bugs:
        assert text.count(bug["old"]) == 1, bug["name"]
        mutant = verbena.folder / verbena.write("mutant.sv", text.replace(bug["old"], bug["new"]))
        done = bench(verbena, block, "--source", mutant)
        assert done.returncode == 1, f"{bug['name']}: {done.stdout}"
        if bug.get("formal"):
            assert "proof did fail" in prove(verbena, block, mutant).stdout, bug["name"]
