"""What --out and --record may replace, and what they must leave."""

import json
import os
import shutil
import stat
import subprocess

import pytest

from conftest import ROOT

SAMPLES = ROOT / "tests/released/0.1.0"
BRIEF = ["star:hosts=2", "--set", "run.warmup=0", "--set", "run.duration=3us", "--out", "out"]
WATCHING = ["--capture", "sw0:1", "--wave", "sw0", "--trace", "sw0", "--set", "firmware.cpu=riscv",
            "--sm", "opensm"]
RESULTS = {"report.html", "results.json", "timeseries.csv"}
ATTACHMENTS = {"sw0-1.pcap", "sw0.fst", "sw0.trace.json", "sw0.profile.csv", "opensm.log"}


def names_in(folder):
    return {path.name for path in folder.glob("[!.]*")}


def add_users_files(out):
    """Some look like ours by their name, and one by its content."""
    shutil.copy(out / "sw0-1.pcap", out / "before.pcap")
    for name in ("notes.txt", "h0-1.pcap", "h0.fst", "h0.trace.json"):
        (out / name).write_text("mine")
    (out / "h1-1.pcap").symlink_to("before.pcap")
    return names_in(out) - RESULTS - ATTACHMENTS


def test_results_name_their_scenario_and_settings(verbena):
    verbena.write("s.toml", '[fabric]\ntopology = "star:hosts=3"\nmtu = 512\n'
                            '[flow.a]\nfrom = ["h0", "h1"]\nto = "h2"\n')
    assert verbena.run("s.toml", "fabric.mtu=1024", "run.duration=5us")["scenario"] == {
        "input": "s.toml",
        "overrides": ["fabric.hardware=ideal", "fabric.mtu=1024", "run.duration=5us"],
        "settings": {"fabric.topology": "star:hosts=3", "fabric.mtu": "1024",
                     "fabric.hardware": "ideal",
                     "flow.a.from": "[h0,h1]", "flow.a.to": "h2", "run.duration": "5us"}}


def test_a_reused_folder_has_the_files_of_one_run_and_the_users(verbena):
    out = verbena.folder / "out"
    verbena("run", *BRIEF, *WATCHING)
    assert names_in(out) == RESULTS | ATTACHMENTS
    users = add_users_files(out)
    verbena("run", *BRIEF, "--set", "firmware.nic=absent.so", status=2)
    assert names_in(out) == RESULTS | ATTACHMENTS | users
    verbena("run", *BRIEF, "--trace", "sw0", "--capture", "sw0:2")
    assert names_in(out) == RESULTS | users | {"sw0.trace.json", "sw0-2.pcap"}
    (out / "sw0-2.pcap").write_text("now mine")
    verbena("up", *BRIEF, "--", "true")
    assert names_in(out) == RESULTS | users | {"sw0-2.pcap"}


def test_the_capture_of_a_failed_run_goes_too(verbena):
    verbena("run", *BRIEF, "--capture", "sw0:1", "--set", "firmware.cpu=riscv", "--gdb", "sw0",
            "--gdb-listen", "/nonexistent/socket", status=2)
    assert names_in(verbena.folder / "out") == {"sw0-1.pcap"}
    verbena("run", *BRIEF)
    assert set(os.listdir(verbena.folder / "out")) == RESULTS


@pytest.mark.parametrize("origin", ["release 0.1.0", "a copy"])
def test_files_that_only_look_like_ours_are_moved_aside(verbena, origin):
    out = verbena.folder / "out"
    verbena("run", *BRIEF, *WATCHING)
    users = add_users_files(out)
    if origin == "a copy":
        shutil.copytree(out.rename(out.with_name("original")), out, symlinks=True)
    else:
        (out / ".verbena-files").unlink()
        shutil.copy(SAMPLES / "results.json", out)
    before = {name: (out / name).read_bytes() for name in ATTACHMENTS}
    assert "moved to out/earlier" in verbena("run", *BRIEF).stderr
    assert names_in(out) == RESULTS | users | {"earlier"}
    assert {path.name: path.read_bytes() for path in (out / "earlier").iterdir()} == before


def record(verbena, name, *options, status=0):
    return verbena("up", "star:hosts=2", "--record", name, *options, "--", "true", status=status)


@pytest.mark.parametrize("content", ["a thesis", ""])
def test_a_recording_replaces_no_other_file(verbena, content):
    file = verbena.folder / verbena.write("file", content)
    (verbena.folder / "link").symlink_to("file")
    (verbena.folder / "dangling").symlink_to("absent")
    (verbena.folder / "folder").mkdir()
    for name in ("file", "link", "dangling", "folder"):
        assert "is no recording" in record(verbena, name, status=2).stderr
    assert file.read_text() == content
    assert names_in(verbena.folder) == {"file", "link", "dangling", "folder"}


@pytest.mark.parametrize("name", ["old.vrec", "link"])
def test_a_recording_replaces_a_recording_with_a_private_file(verbena, name):
    earlier = (SAMPLES / "rping.vrec").read_bytes()
    file = verbena.folder / "old.vrec"
    file.write_bytes(earlier)
    file.chmod(0o666)
    (verbena.folder / "link").symlink_to("old.vrec")
    os.link(file, verbena.folder / "shared")
    record(verbena, name, "--set", "firmware.nic=absent.so", status=2)
    assert file.read_bytes() == earlier
    record(verbena, name)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and (verbena.folder / "link").is_symlink()
    assert (verbena.folder / "shared").read_bytes() == earlier != file.read_bytes()
    verbena("replay", "old.vrec", "--out", "out")
    results = json.loads((verbena.folder / "out/results.json").read_text())
    assert results["scenario"]["input"] == "star:hosts=2"


def test_a_recording_is_private_under_any_umask(verbena):
    subprocess.run([verbena.program, "up", "star:hosts=2", "--record", "new.vrec", "--", "true"],
                   cwd=verbena.folder, umask=0, check=True)
    assert stat.S_IMODE((verbena.folder / "new.vrec").stat().st_mode) == 0o600
