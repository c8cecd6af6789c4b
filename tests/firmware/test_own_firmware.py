"""Users' firmware, built outside the source tree against an installed Verbena, and its crashes."""

import json
import re

import pytest

from conftest import BUILD
from support.firmware import build_images, call, line_of

BRIEF = ["run.warmup=0", "run.duration=5us"]
both_ways = pytest.mark.parametrize("kind", ["so", "elf"])


@pytest.fixture(scope="module")
def built(tmp_path_factory, prefix):
    return build_images(tmp_path_factory.mktemp("firmware"), prefix, "faulty", "restless",
                        "sanitized_native", "my_switch", "my_nic")


@pytest.fixture(autouse=True)
def installed_program(verbena, prefix):
    verbena.program = prefix / "bin/verbena"


@pytest.fixture
def sanitizer(monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", call("g++", "-print-file-name=libasan.so").strip())


def run(verbena, image, fault, status):
    net = verbena.write("fabric.net", f'Hca 1 "h0"\n[1] "{fault}"[1]\n\n'
                                      f'Switch 2 "{fault}"\n[1] "h0"[1]\n')
    return verbena.run(net, f"firmware.switch={image}", *BRIEF, status=status)["findings"]


def crash(verbena, image, fault):
    text, = (finding["text"] for finding in run(verbena, image, fault, 1)
             if finding["kind"] == "firmware-crash")
    assert re.match(rf"The firmware of {fault} stopped at [1-9][\d,]+ ns in ", text)
    assert len(text.split("Its last register accesses: ")[1].split("; ")) == 8
    return text


def place_of(fault):
    return f"Faulty::misbehave (faulty.cpp:{line_of('faulty.cpp', fault)}), called from "


@both_ways
def test_the_example_answers_its_attribute(up, built, kind):
    # 70 hosts and the switch have LIDs in blocks 0 and 1.
    fabric = up("star:hosts=70", "--set", f"firmware.switch={built}/own-firmware/my_switch.{kind}")
    words = fabric("smpdump", "-D", "0,1", "0xff10", host="h5").split()
    assert words[:5] == ["0000", "0002", "0001", "0001", "0000"]
    assert "status: 0x801c" in fabric("smpdump", "-D", "0,1", "0xff10", "1")


@both_ways
def test_the_example_decides_rates(verbena, examples, built, kind):
    # Without a table, the supplied algorithm slows nobody.
    no_table = verbena.write("opensm.conf", "congestion_control TRUE\ncc_cct (null)\n")

    def rates(*settings):
        flows = verbena.run(examples / "parking-lot.toml", "congestion.control=ib",
                            f"sm.config={no_table}", *settings)["flows"]
        return [flow["goodput_gbps"] for flow in flows.values()]

    assert rates()[0] < 6
    victim, far, near = rates(f"firmware.nic={built}/own-firmware/my_nic.{kind}")
    assert victim > 15 and far + near > 27


@both_ways
@pytest.mark.parametrize("fault, cause", [
    ("trap", "firmware trapped on"), ("jump", "firmware trapped on"),
    ("assertion", "the assertion 'one + one == 3'"),
    ("unmapped", "wrote the unmapped register address 0x70000000"),
    ("poll", "the watchdog bit"), ("wait", "the watchdog bit"), ("spin", "the watchdog bit")])
def test_a_crash_names_its_line(verbena, built, kind, fault, cause):
    text = crash(verbena, built / f"faulty.{kind}", fault)
    assert cause in text and place_of(fault) in text
    name = {"so": "64 bytes of node.description.", "elf": "node.description+0x3c."}[kind]
    last = {"unmapped": "(no answer).", "poll": "node.vendor."}.get(fault, name)
    assert text.endswith(last)


@both_ways
@pytest.mark.parametrize("fault, cause", [
    ("readonly", "wrote node.vendor, which is read-only"),
    ("width", "node.interrupt_enable with the wrong width or alignment: 8 bits"),
    ("index", "index 8, past the end of node.link_events, which has 8 elements"),
    ("code", "the reserved code 7 to port[1].link_control.state, which takes 1 to 4"),
    ("null", "address 0x24, as through a null pointer")])
def test_a_wrong_access_is_called_what_it_is(verbena, built, kind, fault, cause):
    text = crash(verbena, built / f"faulty.{kind}", fault)
    assert cause in text and place_of(fault) in text


@both_ways
def test_stack_overflow(verbena, built, kind):
    text = crash(verbena, built / f"faulty.{kind}", "overflow")
    assert re.search(r" in descend \(faulty.cpp:\d+\), called from descend ", text)
    assert "the stack overflowed" in text


@both_ways
def test_a_fed_watchdog_does_not_bite(verbena, built, kind):
    findings = run(verbena, built / f"faulty.{kind}", "fed", 0)
    assert "firmware-crash" not in [finding["kind"] for finding in findings]


@both_ways
@pytest.mark.parametrize("name", ["timer", "poll"])
def test_firmware_that_is_never_idle_comes_up_and_keeps_time(verbena, built, kind, name):
    net = verbena.write("fabric.net", f'Switch 2 "{name}0"\n[1] "h0"[1]\n[2] "{name}1"[2]\n\n'
                                      f'Switch 2 "{name}1"\n[1] "h1"[1]\n\n'
                                      'Hca 1 "h0"\n\nHca 1 "h1"\n')
    settings = [f"firmware.switch={built}/restless.{kind}", "flow.uniform.load=0.1",
                "flow.uniform.arrivals=periodic"]
    results = verbena.run(net, *settings, "fault.r.kind=reset", f"fault.r.where={name}1",
                          "run.warmup=2ms", "run.duration=1ms")
    assert results["flows"]["uniform"]["goodput_gbps"] == pytest.approx(6.3, rel=0.05)
    if name == "timer":  # a trace of a polling loop has millions of accesses
        verbena.run(net, *settings, "run.duration=35ms", options=["--trace", "timer1"])
        trace = json.loads((verbena.folder / "out/timer1.trace.json").read_text())
        ticks = [event["ts"] for event in trace["traceEvents"] if "tick" in event.get("name", "")]
        assert ticks == pytest.approx([10_000, 20_000, 30_000], abs=100)


@both_ways
def test_each_chip_has_its_own_statics(up, built, kind):
    fabric = up("fat-tree:radix=4", "--set", f"firmware.switch={built}/faulty.{kind}")
    fabric.ctl("reset", "leaf3")
    assert "leaf0" in fabric("smpquery", "-D", "nodedesc", "0,1")


@pytest.mark.parametrize("fault", ["bounds", "shift"])
def test_sanitizers_end_the_run(verbena, built, sanitizer, fault):
    text = crash(verbena, built / "sanitized.so", fault)
    assert "a sanitizer found an error" in text and place_of(fault) in text


def test_two_sanitizer_errors_in_one_instant(verbena, built, sanitizer):
    net = verbena.write("twins.net", 'Hca 1 "h0"\n[1] "twin1"[1]\n\nSwitch 2 "twin1"\n[1] "h0"[1]\n'
                                     '[2] "twin2"[1]\n\nSwitch 2 "twin2"\n[1] "twin1"[2]\n')
    results = verbena.run(net, f"firmware.switch={built}/sanitized.so", status=1)
    assert [finding["kind"] for finding in results["findings"]].count("firmware-crash") == 1


def test_sanitizers_pass_sound_firmware(verbena, built, sanitizer):
    verbena.run("fat-tree:radix=4", f"firmware.switch={built}/sanitized.so", *BRIEF)


def test_a_sanitized_image_says_what_it_needs(verbena, built):
    has_it = "libasan" in call("ldd", verbena.program)
    done = verbena("run", "star:hosts=2", "--set", f"firmware.switch={built}/sanitized.so",
                   status=0 if has_it else 2)
    assert has_it or "LD_PRELOAD=" in done.stderr


def test_the_link_keeps_the_ram_budget(built):
    said = call("cmake", "--build", built, "--target", "greedy", succeeds=False)
    assert "region `ram' overflowed" in said


def test_unsuitable_native_images(verbena, built):
    (verbena.folder / "short.so").write_bytes((built / "faulty.so").read_bytes()[:5000])
    for key, file, cause in [
            ("nic", built / "faulty.so", "built for the switch"),
            ("switch", built / "faulty.elf", "for RISC-V"),
            ("switch", "short.so", "cut short"),
            ("switch", verbena.write("text.so", "text"), "not an ELF file"),
            ("switch", BUILD / "lib/verbena/rtl/mft.so", "VERBENA_FIRMWARE")]:
        assert cause in verbena("run", "star:hosts=2", "--set", "firmware.cpu=native",
                                "--set", f"firmware.{key}={file}", status=2).stderr


def test_a_scenario_runs_under_valgrind(verbena, built):
    """With the user's native firmware on the switch, and ours on the NICs."""
    printed = call("valgrind", "--quiet", "--error-exitcode=9", verbena.program, "run",
                   "star:hosts=2", "--set", f"firmware.switch={built}/own-firmware/my_switch.so",
                   "--set", "run.warmup=5us", "--set", "run.duration=5us")
    assert "uniform" in printed
