"""Debian's UCX, Open MPI and MPICH, with their default settings."""

import re
import runpy
import subprocess

import pytest

from conftest import ROOT
from support.live import client_and_server, eventually, fields

TREE = "fat-tree:radix=8"
FLAVOURS = ["openmpi", "mpich"]
either_mpi = pytest.mark.parametrize("flavour", FLAVOURS)


@pytest.fixture(scope="module")
def collectives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi")
    for flavour in FLAVOURS:
        subprocess.run([f"mpicc.{flavour}", "-O2", "-o", folder / flavour,
                        ROOT / "examples/mpi/collectives.c"], check=True)
    return folder


def mpirun(verbena, flavour, *words, status=0):
    done = verbena("mpirun", "--launcher", f"mpirun.{flavour}", *words, status=status)
    return done.stdout + done.stderr


def bytes_in(said):
    return int(re.search(r"([\d,]+) bytes crossed", said)[1].replace(",", ""))


def bytes_into_leaves(fabric):
    """What the switches have counted on the ports of hosts."""
    total = 0
    for leaf in range(8):
        lid = fabric.ctl("regs", f"leaf{leaf}", "address")["port[0].address"]["lid"]
        counters = fabric("perfquery", "-x", lid, "1,2,3,4")
        total += 4 * sum(map(int, re.findall(r"PortRcvData:\.*(\d+)", counters)))
    return total


@pytest.mark.parametrize("transport, test", [("rc_verbs", "am_lat"), ("rc_verbs", "put_bw"),
                                             ("ud_verbs", "am_lat")])
def test_ucx_perftest(up, transport, test):
    fabric = up(TREE)
    said = client_and_server(fabric, ["ucx_perftest", "-x", transport, "-d", "verbena0:1",
                                      "-t", test, "-n", 200, "-w", 10])
    assert re.search(r"^Final: +200 ", said, re.MULTILINE), said
    assert int(fields(fabric("perfquery", "-x", host="h7"))["PortXmitPkts"]) >= 200


@either_mpi
@pytest.mark.parametrize("ranks", [2, 8, 32])
def test_collectives(up, verbena, collectives, flavour, ranks):
    fabric = up(TREE)
    before = bytes_into_leaves(fabric)
    size, rounds = 16384, 1 + 2  # with the warm-up
    said = mpirun(verbena, flavour, "-n", ranks, "--", collectives / flavour, size, 1)
    assert "alltoall" in said and "warning" not in said
    # An allreduce moves at least its vector from each rank, and at most that in each of its steps.
    fixed = 2 + ranks * (ranks - 1)
    least, most = (size * rounds * (fixed + ranks * steps) for steps in (1, ranks.bit_length()))
    assert least <= bytes_in(said) <= 1.05 * most + 2000 * ranks ** 2
    # The rest is headers, acknowledgements and perfquery's own MADs.
    assert 1 < (bytes_into_leaves(fabric) - before) / bytes_in(said) < 1.1


def test_hpcc(up, verbena):
    up(TREE)
    # The input of HPL, which ignores the first two lines: one small problem on a 2 by 2 grid.
    lines = ["", "", "HPL.out", 8, 1, 256, 1, 32, 0, 1, 2, 2, 16.0, 1, 2, 1, 4, 1, 2, 1, 1, 1, 1,
             1, 1, 2, 64, 0, 0, 1, 8, "", 0, 1, 0, 1]
    verbena.write("hpccinf.txt", "".join(f"{line}\n" for line in lines))
    assert bytes_in(mpirun(verbena, "openmpi", "-n", 4, "hpcc")) > 1 << 20
    report = (verbena.folder / "hpccoutf.txt").read_text()
    assert "Success=1" in report and "CommWorldProcs=4" in report and "FAILED" not in report


@either_mpi
def test_a_job_survives_bit_errors_and_a_cut_link(up, verbena, collectives, flavour):
    fabric = up("fat-tree:radix=4")
    fabric.ctl("errors", "h2", "--bits", "1e-7")
    job = subprocess.Popen([verbena.program, "mpirun", "--launcher", f"mpirun.{flavour}", "--hosts",
                            "h[0,2,4,6]", "--", collectives / flavour, "262144", "30"],
                           stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    eventually(lambda: fabric.ctl("status")["totals"]["sent"] > 6000 or job.poll() is not None)
    fabric.ctl("pause")
    assert job.poll() is None
    fabric.ctl("link", "down", "spine0")
    fabric.ctl("resume")
    said = job.communicate(timeout=300)[0]
    assert job.returncode == 0 and "alltoall" in said, said
    assert fabric.ctl("errors", "h2")["ports"][0]["counters"]["PortRcvErrors"] > 0


@either_mpi
def test_figures_follow_a_real_cluster(verbena, flavour):
    mpi = runpy.run_path(ROOT / "tb/accuracy/mpi.py")
    for figure, errors in mpi["errors"](verbena.program, flavour, verbena.folder).items():
        assert sum(abs(error) <= 0.25 for error in errors) >= 8, (figure, errors)


@either_mpi
def test_five_runs_agree(up, verbena, collectives, flavour):
    up(TREE, "--set", "fabric.link=4xEDR")
    runs = [mpirun(verbena, flavour, "-n", 8, "--clock", "sim", collectives / flavour, 4096)
            for _ in range(5)]
    times = [float(re.search(r"allreduce +(\S+) us", said)[1]) for said in runs]
    assert max(times) / min(times) < 1.05, times


@either_mpi
def test_placement_status_and_warning(up, verbena, collectives, flavour):
    up("rail:servers=3,rails=2,radix=8")
    said = mpirun(verbena, flavour, "-n", 5, "--hosts", "n2,h[0-1]", "hostname")
    assert sorted(re.findall(r"^n\d$", said, re.MULTILINE)) == ["n0"] * 2 + ["n2"] * 3
    assert "warning: no bytes crossed" in said
    mpirun(verbena, flavour, "-n", 1, "sh", "-c", "exit 7", status=7)
    assert bytes_in(mpirun(verbena, flavour, collectives / flavour)) > 1 << 20
    said = mpirun(verbena, flavour, "-n", 2, "--hosts", "n1", collectives / flavour)
    assert "alltoall" in said and "all ranks ran on one host" in said


def test_bad_input(up, verbena):
    up("fat-tree:radix=18")
    for words, cause in {("--hosts", "h999"): "no node is named", (): "give -n",
                         ("-n", 2, "--launcher", "absent"): "there is no launcher",
                         ("-n", 2, "--launcher", "cat"): "neither"}.items():
        assert cause in verbena("mpirun", *words, "--", "true", status=2).stderr
