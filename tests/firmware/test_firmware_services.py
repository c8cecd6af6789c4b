"""What a user's firmware can count on: timers, traps, the watchdog, the console, coverage and C."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from support.firmware import build_images, call, line_of, switch_named
from support.live import eventually

both_ways = pytest.mark.parametrize("kind", ["so", "elf"])
BRIEF = ["run.duration=10us", "flow.uniform.load=1"]
QUIET = ["run.warmup=0", "flow.uniform.load=0.001"]


@pytest.fixture(scope="module")
def built(tmp_path_factory, prefix):
    return build_images(tmp_path_factory.mktemp("firmware"), prefix, "showcase", "c_switch",
                        "my_switch_test")


def console(verbena, image, name, *settings, status=0):
    """The console's lines with their times in ms, and all that was printed."""
    sets = [word for setting in (f"firmware.switch={image}", *QUIET, *settings)
            for word in ("--set", setting)]
    said = verbena("run", switch_named(verbena, name), *sets, "--console", name,
                   status=status).stdout
    return [(float(time), text) for time, text in re.findall(rf"^\[{name} (\S+) ms\] (.*)$", said,
                                                             re.M)], said


@both_ways
def test_each_timer_keeps_its_own_time(verbena, built, kind):
    lines, _ = console(verbena, built / f"showcase.{kind}", "timers", "run.duration=8ms")
    assert [text for _, text in lines] == ["fast 1", "timer_expired 0", "fast 2", "slow 2"]
    assert [time for time, _ in lines] == pytest.approx([1, 2, 3, 4], abs=0.002)


@both_ways
def test_c_is_compiled_as_c(verbena, built, kind):
    lines, _ = console(verbena, built / f"showcase.{kind}", "mixed", *BRIEF)
    assert [text for _, text in lines] == [f"checksum {sum(b'mixe')}"]


@both_ways
def test_the_watchdog_crashes_resets_or_is_off(verbena, built, kind):
    def run(watchdog, status=0):
        lines, said = console(verbena, built / f"showcase.{kind}", "hang", "run.duration=20ms",
                              f"firmware.watchdog={watchdog}", status=status)
        return [(round(time), text) for time, text in lines[1:]], said

    assert "the watchdog bit" in run("crash", status=1)[1]
    assert run("off")[0] == [(16, "hung for ms: 15")]
    lines, said = run("reset")
    assert lines == [(11, "boot after resets: 1")]
    assert re.search(r"watchdog-reset: The watchdog reset hang 1 time, first at .*Showcase::hang",
                     said.replace("\n", " "))


@both_ways
def test_a_fabric_recovers_from_a_watchdog_reset(up, verbena, built, kind):
    fabric = up(switch_named(verbena, "hang"), "--set", f"firmware.switch={built}/showcase.{kind}",
                "--set", "firmware.watchdog=reset")
    eventually(lambda: "0x00000001" in verbena("ctl", "regs", "hang", "watchdog_resets").stdout)
    eventually(lambda: "2 of 2 active" in verbena("ctl", "status").stdout)
    assert "h1" in fabric("smpquery", "nodedesc", fabric.lid("h1"), host="h0")


@both_ways
def test_an_own_trap_reaches_opensm_and_is_repressed(up, verbena, built, kind):
    fabric = up(switch_named(verbena, "trap"), "--set", f"firmware.switch={built}/showcase.{kind}",
                "--sm", "none", "--capture", "trap:1", "--out", "out")
    _, log = fabric.start_opensm("-D", "0x7")
    eventually(lambda: re.search(r"Vendor Notice type:1 vend:0x\w+ dev:4660", log.read_text()))
    eventually(lambda: fabric.ctl("status")["time_ns"] > 1e9)
    fabric.close()
    capture, = (verbena.folder / "out").glob("*.pcap*")
    methods = call("tshark", "-r", capture, "-Y", "infiniband.mad.attributeid == 2", "-T", "fields",
                   "-e", "infiniband.mad.method").split()
    assert methods[-2:] == ["0x05", "0x07"] and len(methods) < 8


def test_the_clock_and_the_ram_are_settings(verbena, built):
    image = built / "showcase.elf"
    (fast, _), = console(verbena, image, "mixed", *BRIEF)[0]
    (slow, _), = console(verbena, image, "mixed", *BRIEF, "firmware.clock=250MHz")[0]
    assert slow == pytest.approx(4 * fast, rel=0.01)
    assert "firmware.ram" in verbena("run", "star:hosts=2", "--set", f"firmware.switch={image}",
                                     "--set", "firmware.ram=16KiB", status=2).stderr


@both_ways
def test_coverage_counts_lines_and_lcov_reads_it(verbena, built, kind):
    # 130 hosts and their switch have LIDs in three blocks.
    verbena.run(switch_named(verbena, "plain", hosts=130), "run.warmup=0", "run.duration=10us",
                f"firmware.switch={built}/showcase.{kind}", options=["--coverage", "plain"])
    file = verbena.folder / "out/plain.lcov"
    records = {re.search("SF:(.*)", record)[1].rsplit("/", 1)[1]: record
               for record in file.read_text().split("end_of_record")[:-1]}
    counts = dict(re.findall(r"^DA:(\d+),(\d+)", records["showcase.cpp"], re.M))
    assert counts[str(line_of("showcase.cpp", "each block"))] == "3"
    assert counts[str(line_of("showcase.cpp", "wrong ports"))] == "0"
    assert ("switch_firmware.cpp" in records) == (kind == "elf")
    call("genhtml", "--quiet", "-o", verbena.folder / "html", file)  # it opens each source


def test_coverage_of_our_own_native_firmware(verbena):
    verbena.run("star:hosts=2", "run.duration=10us", options=["--coverage", "h0"])
    summary = call("lcov", "--summary", verbena.folder / "out/h0.lcov")
    assert 10 < float(re.search(r"lines\.+: ([\d.]+)%", summary)[1]) < 90


def test_the_examples_unit_tests_pass_and_can_fail(built):
    assert "0 tests failed out of 2" in call("ctest", "--test-dir", built / "own-firmware")
    said = call(built / "own-firmware/my_switch_test", built / "showcase.so", succeeds=False)
    assert "FAILED a_set_clears_the_statistics" in said and "1 of 4 passed" in said
    assert re.search(r"my_switch_test.cpp:\d+: does not hold: ", said)


def test_the_c_example_disables_a_bad_port_and_tells_opensm(verbena, examples, built):
    shutil.copy(examples / "c-firmware/bad-cable.toml", verbena.folder)
    (verbena.folder / "build").symlink_to(built / "c-firmware")
    said = verbena("run", "bad-cable.toml", "--console", "sw0", "--set", "sm.manager=opensm",
                   "--set", "run.duration=20ms", "--out", "out").stdout
    assert re.findall(r"disabled port (\d+) after", said) == ["3"]
    assert "num:129" in (verbena.folder / "out/opensm.log").read_text()


def test_the_svd_file_and_the_c_header_agree(prefix, tmp_path):

    checks = []
    for peripheral in ElementTree.parse(prefix / "share/verbena/verbena.svd").iter("peripheral"):
        base = int(peripheral.findtext("baseAddress"), 0)
        for register in peripheral.iter("register"):
            if peripheral.find("dim") is None and register.find("dim") is None:
                name = f"VERBENA_{peripheral.findtext('name')}_{register.findtext('name')}".upper()
                address = base + int(register.findtext("addressOffset"), 0)
                checks.append(f'_Static_assert({name} == {address:#x}, "{name}");\n')
    assert len(checks) > 100
    (tmp_path / "check.c").write_text('#include "verbena/firmware/regs/chip.h"\n' + "".join(checks))
    subprocess.run(["gcc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only",
                    f"-idirafter{prefix}/include", tmp_path / "check.c"], check=True)
