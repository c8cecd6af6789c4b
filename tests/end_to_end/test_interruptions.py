"""Ctrl-C and a full disk leave whole files or none, and no process or socket."""

import os
import signal
import subprocess

import pytest

from support.live import eventually, processes_in, tshark

WATCHING = ["--out", "out", "--capture", "sw0:1", "--trace", "sw0", "--wave", "sw0", "--set",
            "blocks.mode=rtl"]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupt(verbena, words, when, number=signal.SIGINT):
    """As a terminal does. Returns the status, once all its processes have gone."""
    process = subprocess.Popen([verbena.program, *words], cwd=verbena.folder,
                               start_new_session=True)
    try:
        eventually(when)
        os.killpg(process.pid, number)
        status = process.wait(timeout=60)
    finally:
        process.kill()
    eventually(lambda: not processes_in(verbena.folder))
    return status


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_run_leaves_the_files_of_the_one_before(verbena, number):
    verbena("run", "star:hosts=2", *WATCHING)
    out = verbena.folder / "out"
    before = files_in(out)
    status = interrupt(verbena, ["run", "star:hosts=2", *WATCHING, "--set", "run.duration=100s"],
                       lambda: any(path.stat().st_size > 1e5 for path in out.glob("*.pcap.*")),
                       number)
    assert status == -number and files_in(out) == before


@pytest.mark.parametrize("command", ["run", "up"])
def test_opensm_and_the_socket_go_too(verbena, own_runtime_folder, command):
    interrupt(verbena, [command, "fat-tree:radix=24", "--sm", "opensm", "--out", "out", "--set",
                        "run.duration=100s"], (verbena.folder / "out/opensm.log").exists)
    assert not list(own_runtime_folder.iterdir()) and not list(verbena.folder.rglob("*.part"))


@pytest.mark.parametrize("command", ["run", "up"])
def test_a_signal_that_comes_as_the_bridge_starts(verbena, own_runtime_folder, command):
    """libzmq's threads may not have run yet, and must not take it."""
    log = verbena.folder / "out/opensm.log"
    for _ in range(20):
        log.unlink(missing_ok=True)
        interrupt(verbena, [command, "fat-tree:radix=8", "--sm", "opensm", "--out", "out", "--set",
                            "run.duration=100s"], lambda: any(log.exists() for _ in range(20_000)))
        assert not list(own_runtime_folder.iterdir())


def test_a_live_fabric_finishes_its_files(verbena):
    out = verbena.folder / "out"
    assert interrupt(verbena, ["up", "star:hosts=2", *WATCHING, "--record", "r.vrec"],
                     lambda: subprocess.call([verbena.program, "ctl", "status"]) == 0) == 0
    assert {"results.json", "sw0-1.pcap", "sw0.fst", "sw0.trace.json"} <= files_in(out).keys()
    assert tshark(out / "sw0-1.pcap", "infiniband.mad") and not list(out.glob("*.part*"))
    assert "cut short" not in verbena("replay", "r.vrec").stderr


def test_a_build_of_rtl_leaves_no_compiler_and_no_cache_entry(verbena, examples,
                                                              own_runtime_folder):
    cache = own_runtime_folder.parent / "cache"
    interrupt(verbena, ["run", examples / "own-rtl/scenario.toml"],
              lambda: list(cache.glob("*/**/*.work/**/*.cpp")))
    assert not [path for path in cache.rglob("*") if path.is_file()]


def on_a_small_disk(verbena, size, *words):
    """Runs with `out` on a file system of its own. Returns what is left there too."""
    script = ('mkdir out && mount -t tmpfs -o size=$0 none out && "$@"; status=$?; '
              'cp -r out left; exit $status')
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, size, verbena.program, *words],
                          cwd=verbena.folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 2 and "No space left on device" in done.stderr, done.stderr
    return [path.name for path in (verbena.folder / "left").rglob("*") if path.is_file()]


@pytest.mark.parametrize("words", [
    ["run", "star:hosts=2", "--out", "out"],
    ["run", "star:hosts=2", "--out", "out", "--capture", "sw0:1"],
    ["run", "star:hosts=2", "--out", "out", "--trace", "sw0"],
    ["run", "star:hosts=8", "--out", "out", "--wave", "sw0", "--set", "blocks.mode=rtl"],
    ["up", "star:hosts=2", "--out", "out", "--", "true"],
    ["topo", "fat-tree:radix=36", "--write", "out/fabric.net"],
], ids=" ".join)
def test_a_full_disk_leaves_no_part_of_a_file(verbena, own_runtime_folder, words):
    assert on_a_small_disk(verbena, "16k", *words) == []
    assert not list(own_runtime_folder.glob("*"))


def test_a_full_disk_under_standard_output_is_an_error(verbena):
    for words in (["topo", "fat-tree:radix=36", "--write"], ["run", "star:hosts=2"]):
        with open("/dev/full", "w") as full:
            done = subprocess.run([verbena.program, *words], stdout=full, stderr=subprocess.PIPE)
        assert done.returncode == 2 and b"standard output" in done.stderr
