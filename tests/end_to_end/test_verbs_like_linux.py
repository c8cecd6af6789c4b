"""Verbs that behave as Linux's do, and programs under the tools that find memory errors."""

import subprocess
from pathlib import Path

import pytest

from support.live import client_and_server, eventually

STAR = "star:hosts=2"
SOURCE = Path(__file__).parent / "programs/verbs_like_linux.c"
CASES = ["late_receive", "early_send", "reset", "stale_keys", "read_only_pages", "signals",
         "no_reads_allowed", "windows", "reregistration", "resizing", "extended"]


def build(folder, *options):
    subprocess.run(["cc", *options, "-o", folder / "program", SOURCE, "-libverbs"], check=True)
    return folder / "program"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("verbs"))


@pytest.mark.parametrize("case", CASES)
def test_case(up, program, case):
    up(STAR)(program, case, host="h1")


def test_all_on_riscv_across_the_bridge_and_replayed(up, verbena, program):
    fabric = up(STAR, "--set", "firmware.cpu=riscv", "--record", "all.vrec")
    for case in CASES:
        fabric(program, case, launch=["--dma", "bridge"])
    eventually(lambda: not any(fabric.ctl("objects", "h0").values()))
    fabric.close()
    assert "got what was recorded, at the same times" in verbena("replay", "all.vrec").stdout


def test_ctl_lists_the_objects(up, verbena, program):
    fabric = up(STAR)
    assert verbena("ctl", "objects", "h1").stdout == "No objects.\n"
    idle = fabric.start(program, "idle", host="h1", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    first, second, key = map(int, idle.stdout.readline().split())
    objects = fabric.ctl("objects", "h1")
    assert [(qp["number"], qp["type"], qp["state"], qp["peer_qp"], qp["peer_lid"])
            for qp in objects["queue_pairs"]] == [(first, "RC", "RTS", second, fabric.lid("h1")),
                                                  (second, "RC", "RTS", first, fabric.lid("h1"))]
    assert [(region["number"], region["bytes"]) for region in objects["regions"]] == [(key, 65536)]
    assert [queue["state"] for queue in objects["completion_queues"]] == ["ok"]
    assert f"{first:#x}  RC    RTS" in verbena("ctl", "objects", "h1").stdout
    assert "switch" in verbena("ctl", "objects", "sw0", status=2).stderr


def test_address_sanitizer_needs_no_setting(up, tmp_path):
    sanitized = build(tmp_path, "-fsanitize=address")
    fabric = up(STAR)
    fabric(sanitized, "early_send")
    fabric("env", "ASAN_OPTIONS=detect_leaks=0", sanitized, "windows")


def test_valgrind_reports_nothing_in_the_preload(up, program):
    fabric = up(STAR)
    # libibverbs keeps its list of devices, which counts as possibly lost.
    valgrind = ["valgrind", "-q", "--leak-check=full", "--errors-for-leak-kinds=definite",
                "--error-exitcode=9"]
    said = client_and_server(fabric, [*valgrind, "ibv_rc_pingpong", "-n", 5, "-e"], client="h1")
    said += fabric(*valgrind, "ibv_devinfo") + fabric(*valgrind, "perfquery")
    said += fabric(*valgrind, "--leak-check=no", program, "windows")
    assert "5 iters" in said and "libverbena" not in said, said


def test_a_static_program_gets_a_warning(up, tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    subprocess.run(["cc", "-static", "-o", tmp_path / "static", tmp_path / "empty.c"], check=True)
    fabric = up(STAR)
    assert "statically linked, so it cannot see" in fabric(tmp_path / "static")
    assert fabric("true") == ""
