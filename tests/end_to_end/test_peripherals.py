"""examples/own-peripheral, built against the installed Verbena alone."""

import json
import re
import shutil
import subprocess

import pytest

from conftest import ROOT, outcome_of
from support.firmware import call
from support.gdb import Client
from support.live import eventually
from support.rtl import shared_cache, cache_folder  # noqa: F401

EXAMPLE = ROOT / "examples/own-peripheral"
DESCRIPTION = (EXAMPLE / "sl_meter.toml").read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory, prefix):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("mine") / "meter")
    call("cmake", "-GNinja", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", folder / "build", "-j2")
    return folder


@pytest.fixture(autouse=True)
def installed_program(verbena, prefix):
    verbena.program = prefix / "bin/verbena"


def changed(verbena, project, file, old, new):
    """The example's scenario, with an edited copy of one of its files."""
    text = (project / file).read_text()
    assert old in text
    key = "registers" if file.endswith(".toml") else "source"
    return [project / "scenario.toml",
            f"peripheral.sl_meter.{key}={verbena.write(file, text.replace(old, new))}"]


@pytest.mark.parametrize("kind", ["so", "elf"])
def test_firmware_is_interrupted_and_serves_the_counts(verbena, up, project, kind):
    image = f"firmware.switch={project}/build/metering_switch.{kind}"
    said = verbena("run", project / "scenario.toml", "--set", image, "--console", "sw0").stdout
    assert re.findall(r"threshold was reached on SL (\d+)", said) == ["5"]

    fabric = up(project / "scenario.toml", "--set", image)
    eventually(lambda: "210 delivered" in verbena("ctl", "status").stdout)
    words = fabric("smpdump", "-D", "0,1", "0xff30").split()[:32]
    counts = [int(high + low, 16) for high, low in zip(words[::2], words[1::2])]
    assert counts[1:] == [0, 60, 0, 0, 150] + [0] * 10
    shown = verbena("ctl", "regs", "sw0", "sl_meter.count").stdout
    assert re.search(r"sl_meter.count\[5\] +0x00000096", shown)


def test_gdb_sees_its_registers_and_reading_changes_nothing(verbena, up, project):
    # Each read of the threshold raises it.
    _, source = changed(verbena, project, "sl_meter.sv", "      reached_q <=",
                        "if (psel_i && penable_i && !pwrite_i) threshold_q <= threshold_q + 1;\n"
                        "reached_q <=")
    fabric = up(project / "scenario.toml", "--set", source, "--set", "flow.many.messages=1")
    gdb = Client(fabric.ctl("gdb", "sw0")["address"])
    assert [gdb("m50000000,4") for _ in range(2)] == ["64000000"] * 2
    assert re.search(r"sl_meter.threshold +0x00000064", gdb.monitor("regs sl_meter"))
    assert gdb("M50000000,4:07000000") == "OK" and gdb("m50000000,4") == "07000000"
    assert gdb("D") == "OK"


def test_wait_states_hold_the_core_and_the_trace_names_the_registers(verbena, project):
    def gap_ns(*settings):
        verbena.run(*settings, options=["--trace", "sw0"])
        events = json.loads((verbena.folder / "out/sw0.trace.json").read_text())["traceEvents"]
        read, write = (next(event["ts"] for event in events if event.get("name") == name)
                       for name in ("read sl_meter.reached", "write sl_meter.reached"))
        return round((write - read) * 1000)

    slow = changed(verbena, project, "sl_meter.sv", "assign pready_o = !at_count || has_waited_q;",
                   "int waits_q; assign pready_o = waits_q == 40;"
                   "always_ff @(posedge clk_i) waits_q <= "
                   "penable_i && !pready_o ? waits_q + 1 : 0;")
    for kind in ("so", "elf"):
        image = f"firmware.switch={project}/build/metering_switch.{kind}"
        assert gap_ns(*slow, image) - gap_ns(project / "scenario.toml", image) == 40


def test_its_clock_runs_for_a_timer(verbena, project):
    # It interrupts 3,000 cycles after firmware writes the threshold, with no packet in between.
    timer = changed(verbena, project, "sl_meter.sv", "assign reaching = ",
                    "int left_q; always_ff @(posedge clk_i) left_q <= "
                    "writes && paddr_i == 0 ? 3000 :"
                    "left_q - int'(left_q > 0); assign reaching = 16'(left_q == 1) << 9 | ")
    verbena.run(*timer, f"firmware.switch={project}/build/metering_switch.so",
                options=["--trace", "sw0"])
    events = json.loads((verbena.folder / "out/sw0.trace.json").read_text())["traceEvents"]
    start, end = (next(event["ts"] for event in events if event.get("name") == name)
                  for name in ("write sl_meter.threshold", "read sl_meter.reached"))
    assert 3.0 < end - start < 3.8  # firmware takes 200 ns to answer an interrupt


def test_it_watches_adapters_too_and_changes_no_result(verbena, project):
    plain = ["star:hosts=3", "run.duration=20us"]
    added = [f"peripheral.sl_meter.{key}={project}/sl_meter.{extension}"
             for key, extension in [("registers", "toml"), ("source", "sv")]]
    assert outcome_of(verbena.run(*plain, *added)) == outcome_of(verbena.run(*plain))
    said = verbena("up", "star:hosts=3", *(f"--set={each}" for each in [*added, "flow.a.messages=9",
                   "flow.a.from=h0", "flow.a.to=h2", "flow.a.sl=4", "flow.a.message=8"]), "--",
                   "sh", "-c", f"sleep 0.2; {verbena.program} ctl regs h2 count").stdout
    assert re.search(r"count\[4\] +0x00000009", said)


def test_an_access_that_the_description_forbids_is_a_crash(verbena, project):
    settings = changed(verbena, project, "sl_meter.toml", '0x00\naccess = "rw"',
                       '0x00\naccess = "ro"')
    text = verbena.run(*settings, status=1)["findings"][0]["text"]
    assert "wrote sl_meter.threshold, which is read-only" in text


@pytest.mark.parametrize("file, old, new, message", [
    ("sl_meter.toml", "0x5000_0000", "0x4000_0000", "from 0x50000000 to 0x5fffffff"),
    ("sl_meter.toml", "offset = 0x04", 'offset = "4"', "reached: offset must be an integer"),
    ("sl_meter.toml", '"15:0"', '"15..0"', "MSB:LSB"),
    ("sl_meter.toml", "registers.count", 'registers."a count"', "a name has"),
    ("sl_meter.sv", "pready_o", "ready_o", "pready_o is missing"),
    ("sl_meter.sv", "endmodule", "int seen[$]; always_ff @(posedge clk_i) if (counts) begin "
     "seen.push_back(1); if (seen.size() == 0) $finish; end endmodule", "must be synthesisable")])
def test_what_does_not_fit_is_refused(verbena, project, file, old, new, message):
    scenario, setting = changed(verbena, project, file, old, new)
    assert message in verbena("run", scenario, "--set", setting, status=2).stderr


def test_two_peripherals_may_not_overlap(verbena, project):
    second = [f"--set=peripheral.other.{key}={project}/sl_meter.{extension}"
              for key, extension in [("registers", "toml"), ("source", "sv")]]
    assert "overlap" in verbena("run", project / "scenario.toml", *second, status=2).stderr


def test_the_generator_is_installed_and_text_stays_text(verbena, prefix):
    verbena.write("m.toml", "\ufeff" + DESCRIPTION.replace("\n", "\r\n").replace(
        "0 never does.", "*/ <b> & \\\\"))
    call(prefix / "bin/verbena-regs", verbena.folder / "m.toml", "--out", verbena.folder)
    verbena.write("use.c", '#include "sl_meter_regs.h"\n'
                  '_Static_assert(SL_METER_REACHED == 0x50000004, "");\n')
    verbena.write("use.cpp", '#include "sl_meter_regs.hpp"\n'
                  "static_assert(verbena::regs::sl_meter::Threshold::kCount == 1);\n")
    for command in (["gcc", "use.c"], ["g++", "-std=c++20", "use.cpp"]):
        subprocess.run([*command, "-fsyntax-only", "-Wall", "-Werror",
                        f"-idirafter{prefix}/include"], cwd=verbena.folder, check=True)
    assert "&lt;b&gt; &amp;" in (verbena.folder / "sl_meter_regs.svd").read_text()
