"""examples/own-driver and libverbena-device. Stock programs and Linux's headers are the judges."""

import random
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from conftest import BUILD, ROOT
from support.live import IDEAL, client_and_server, eventually, free_port, is_listening
from support.namespace import Namespace

STAR = "star:hosts=8"
EXAMPLE = ROOT / "examples/own-driver"
PROGRAMS = Path(__file__).parent / "programs"
STRICT = ["-Wall", "-Wextra", "-Werror", f"-I{BUILD}/include"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The example from its C-only CMake project, and device_rules from a plain command."""
    folder = tmp_path_factory.mktemp("driver")
    parts = [source for source in EXAMPLE.glob("*.c") if source.name != "main.c"]
    lib = BUILD.resolve() / "lib"
    for command in (["cmake", "-S", EXAMPLE, "-B", folder, f"-DCMAKE_PREFIX_PATH={lib.parent}",
                     "-DCMAKE_C_FLAGS=-Werror -O2"],
                    ["cmake", "--build", folder],
                    ["cc", *STRICT, f"-I{EXAMPLE}", PROGRAMS / "device_rules.c", *parts, f"-L{lib}",
                     f"-Wl,-rpath,{lib}", "-lverbena-device", "-o", folder / "device_rules"]):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


def start_case(fabric, built, case, host="h2"):
    """Returns once the program waits for its standard input to close."""
    program = fabric.start(built / "device_rules", case, host=host, **PIPES)
    assert program.stdout.readline() == "waiting\n"
    return program


def finish(program):
    program.communicate(timeout=90)
    assert program.returncode == 0


def pingpong(fabric, built, launch=()):
    port = free_port()
    server = fabric.start("ibv_rc_pingpong", "-e", "-n", 40, "-p", port, host="h1",
                          stdout=subprocess.PIPE)
    eventually(lambda: is_listening(port) or server.poll() is not None)
    said = fabric(built / "own-driver", "pingpong", "h1", port, 40, host="h2", launch=launch)
    assert f"40 round trips, {40 * 4096} bytes received" in said
    assert int(re.search(r"took (\d+) interrupts", said)[1]) > 0
    assert "40 iters in" in server.communicate(timeout=60)[0] and server.returncode == 0


def transfer(fabric, built, launch=()):
    """More goes each way than the driver's rings and its window hold."""
    folder = fabric.verbena.folder
    sent = {name: random.Random(name).randbytes(400_003) for name in ("cat", "driver")}

    def start(name, *command, **options):
        (folder / f"{name}.in").write_bytes(sent[name])
        with open(folder / f"{name}.in") as source, open(folder / f"{name}.out", "w") as sink:
            return fabric.start(*command, stdin=source, stdout=sink, **options)

    cat = start("cat", "verbena-cat", "-l", 5000, host="h1")
    eventually(lambda: "5000" in fabric.verbena("ctl", "tcb", "h1").stdout)
    driver = start("driver", built / "own-driver", "tcp", "h1", 5000, host="h2", launch=launch)
    assert (driver.wait(timeout=90), cat.wait(timeout=60)) == (0, 0)
    assert (folder / "cat.out").read_bytes() == sent["driver"]
    assert (folder / "driver.out").read_bytes() == sent["cat"]


def assert_replays(fabric):
    fabric.close()
    said = fabric.verbena("replay", "run.vrec", "--exact").stdout
    assert "the end of the recording" in said and "at the same times" in said


def test_the_header_agrees_with_linux_and_is_c11_and_cpp():
    subprocess.run(["cc", *STRICT, "-fsyntax-only", PROGRAMS / "nic_layouts.c"], check=True)
    headers = [BUILD / f"include/verbena/host/device/{name}.h" for name in ("nic", "device")]
    for language, standard in (("c", "c11"), ("c++", "c++11")):
        subprocess.run(["cc", "-x", language, f"-std={standard}", "-pedantic", "-Wconversion",
                        *STRICT, "-fsyntax-only", *headers], check=True)


@pytest.mark.parametrize("cpu, dma", [("native", "auto"), ("native", "bridge"), ("riscv", "auto")])
def test_the_example_talks_to_stock_programs_and_replays(up, built, cpu, dma):
    fabric = up(STAR, "--set", f"firmware.cpu={cpu}", "--record", "run.vrec")
    pingpong(fabric, built, ("--dma", dma))
    transfer(fabric, built, ("--dma", dma))
    assert_replays(fabric)


@pytest.mark.parametrize("dma", ["auto", "bridge"])
def test_dma_outside_the_mappings_is_refused_and_reported(up, built, dma):
    """The program expects its two last errors in the order that ideal hardware gives them."""
    fabric = up(STAR, "--record", "run.vrec", *IDEAL)
    said = "".join(fabric(built / "device_rules", case, host="h2", launch=("--dma", dma))
                   for case in ("dma_faults", "lost_memory"))
    read = "verbena: the IOMMU refused a DMA read of 16 bytes at 0x10000000040: "
    assert said.splitlines() == [
        read + "it is not wholly mapped", read + "it is not wholly mapped",
        read + "it is not mapped for reading",
        "verbena: the IOMMU refused a DMA write of 4 bytes at 0x10000000000: "
        "it is not mapped for writing",
        read + "the program's memory behind that mapping is gone or protected"]
    assert_replays(fabric)


def test_a_send_from_unmapped_memory_fails_with_local_protection(up, built):
    said = up(STAR)(built / "device_rules", "unmapped_data", host="h2", status=1)
    assert "refused a DMA read" in said and "a request ended with status 4" in said


def test_a_driver_accepts_a_connection_as_the_guide_says(up, built):
    fabric = up(STAR)
    server = start_case(fabric, built, "accept_one")
    fabric("sh", "-c", "echo hello | verbena-cat h2 5000", host="h1")
    assert server.stdout.read() == "hello\n"
    finish(server)


def test_bad_arguments_are_refused_with_their_cause(up, built):
    said = up(STAR)(built / "device_rules", "arguments", host="h2")
    for cause in ("overlaps the mapping at 0x10000000000", "wraps", "reserved for interrupts",
                  "no mapping starts there", "no host named nobody", "a driver of its own"):
        assert cause in said


@pytest.mark.parametrize("cpu", ["native", "riscv"])
def test_mistakes_are_named_and_harm_no_other_host(up, built, cpu):
    fabric = up(STAR, "--set", f"firmware.cpu={cpu}")
    clumsy = start_case(fabric, built, "mistakes")
    assert "50 iters in" in client_and_server(fabric, ["ibv_rc_pingpong", "-e", "-c", "-n", 50])
    finish(clumsy)


def test_a_nic_in_use_is_not_lent(verbena, up, built):
    fabric = up(verbena.write("flow.toml", f"""
        [fabric]
        topology = "{STAR}"
        [flow.trickle]
        from = "h3"
        to = "h4"
        load = 0.00001
        """))
    fabric.start("verbena-cat", "-l", 5000, "-d", host="h1")
    eventually(lambda: "5000" in verbena("ctl", "tcb", "h1").stdout)
    start_case(fabric, built, "hold")
    for host, cause in {"h0": "the subnet manager", "h1": "device file offload0",
                        "h2": "a driver of its own", "h3": "flow trickle",
                        "h4": "flow trickle"}.items():
        said = fabric(built / "device_rules", "hold", host=host, status=1)
        assert cause in said and "Device or resource busy" in said


def test_the_host_of_a_tap_device_keeps_its_nic(verbena, up, built):
    with closing(Namespace()) as linux:
        verbena.program = linux.wrap(verbena.program, verbena.folder / "verbena")
        fabric = up(STAR, "--set", "offload.tap.device=tap0", "--set", "offload.tap.host=h1",
                    "--set", "offload.tap.address=10.0.0.2")
        assert "TAP device" in fabric(built / "device_rules", "hold", host="h1", status=1)
        fabric.close()


def test_opensm_keeps_its_nic_and_serves_the_example(up, built):
    fabric = up(STAR, "--sm", "opensm")
    assert "subnet manager" in fabric(built / "device_rules", "hold", host="h0", status=1)
    transfer(fabric, built)


def test_our_driver_takes_over_from_a_killed_one(verbena, up, built):
    fabric = up(STAR)

    def stock_programs_work():
        assert "5 iters in" in client_and_server(fabric, ["ibv_rc_pingpong", "-e", "-n", 5], "h2")
        server = fabric.start("verbena-cat", "-l", 5000, "-d", host="h2", stdout=subprocess.PIPE)
        eventually(lambda: "LISTEN" in verbena("ctl", "tcb", "h2").stdout.upper())
        fabric("sh", "-c", "echo hello | verbena-cat h2 5000", host="h1")
        assert server.communicate(timeout=60)[0] == "hello\n"

    stock_programs_work()
    holder = start_case(fabric, built, "hold")
    assert "NIC is busy" in fabric("ibv_rc_pingpong", host="h2", status=1)
    holder.kill()
    holder.wait()
    stock_programs_work()


@pytest.mark.parametrize("cpu", ["native", "riscv"])
def test_a_driver_hears_of_a_chip_reset_and_recovers(up, built, cpu):
    fabric = up(STAR, "--set", f"firmware.cpu={cpu}", "--record", "run.vrec")
    driver = start_case(fabric, built, "chip_reset")
    fabric.ctl("reset", "h2")
    finish(driver)
    assert_replays(fabric)


def test_a_function_that_our_driver_does_not_know_is_lent_too(verbena, up, built):
    verbena.program = BUILD / "tests/foreign_function"
    fabric = up(STAR, "--record", "run.vrec")
    for _ in range(2):
        fabric(built / "device_rules", "copier", host="h2")
    assert_replays(fabric)


def test_a_driver_hears_of_the_end_of_the_fabric(verbena, up, built):
    fabric = up(STAR)
    driver = start_case(fabric, built, "fabric_ends")
    verbena("ctl", "stop")
    assert fabric.process.wait(timeout=60) == 0
    finish(driver)


def test_without_a_fabric_there_is_no_device(built):
    done = subprocess.run([built / "device_rules", "hold"], capture_output=True, text=True)
    assert done.returncode == 1 and "No such device" in done.stderr
