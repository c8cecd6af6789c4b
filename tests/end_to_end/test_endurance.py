"""Programs whose device dies, programs that are stopped, and programs at the device's limits."""

import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.live import client_and_server, eventually, free_port, is_listening, processes_in

STAR = "star:hosts=4"
SERVER, CLIENT = "h1", "h2"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1}

# Each would run for hours. perftest has no event mode for writes.
# The server's command comes first, then what the client adds to it.
ENDLESS = {
    "ib_write_bw": ("ib_write_bw -F -n 100000000 -N -s 4096 -p {port}", SERVER),
    "ib_read_bw-events": ("ib_read_bw -F -n 100000000 -N -s 4096 -e -p {port}", SERVER),
    "ib_write_bw-cm": ("ib_write_bw -F -n 100000000 -N -s 4096 -R -p {port}", SERVER),
    "ib_write_lat": ("ib_write_lat -F -n 10000000 -p {port}", SERVER),
    "rping": ("rping -p {port}", f"-c -a {SERVER}"),
    "rstream": ("rstream -S 4096 -C 1 -I 100000000 -p {port}", f"-s {SERVER}"),
    "rstream-blocking": ("rstream -T b -S 4096 -C 1000 -I 100000 -p {port}", f"-s {SERVER}"),
    "rstream-rpoll": ("rstream -T a -S 4096 -C 1 -I 100000000 -p {port}", f"-s {SERVER}"),
    "verbena-rstream": ("verbena-rstream -S 4096 -C 1 -I 100000000 -p {port}", f"-s {SERVER}"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("endurance") / "verbs_endurance"
    source = Path(__file__).parent / "programs" / "verbs_endurance.c"
    subprocess.run(["cc", "-o", built, source, "-libverbs"], check=True)
    return built


def start_endless(fabric, name, port):
    """Returns a server and its client, once they exchange data."""
    command, to_server = ENDLESS[name]
    command = command.format(port=port).split()
    before = fabric.ctl("status")["totals"]["delivered"]
    server = fabric.start(*command, *(["-s"] if name == "rping" else []), host=SERVER)
    if name.startswith("ib_") and "-R" not in command:
        eventually(lambda: is_listening(port))
    client = None

    def under_way():
        nonlocal client
        if client is None or client.poll() is not None:  # refused, as it came too early
            client = fabric.start(*command, *to_server.split(), host=CLIENT)
        return fabric.ctl("status")["totals"]["delivered"] > before + 200

    eventually(under_way)
    return server, client


def strike(fabric, cause):
    if cause == "stop":
        fabric.ctl("stop")
    elif cause == "kill":
        fabric.process.kill()
    else:
        fabric.ctl("reset", cause)


@pytest.mark.parametrize("name, cause", [
    *((name, "kill") for name in ENDLESS),
    *((name, "stop") for name in ("ib_write_bw", "rping", "rstream")),
    # ib_write_lat waits by watching its memory, so on hardware too it never notices a reset.
    *((name, host) for name in ENDLESS if name != "ib_write_lat" for host in (SERVER, CLIENT))])
def test_both_ends_exit_when_a_device_dies(up, name, cause):
    fabric = up(STAR)
    server, client = start_endless(fabric, name, free_port())
    strike(fabric, cause)
    server.wait(timeout=30)
    # After a blocking connect, rsocket reads no CM event, and it always ignores flushed receives.
    if (name, cause) != ("rstream-blocking", SERVER):
        client.wait(timeout=30)
    if cause in ("stop", "kill"):
        fabric.process.wait(timeout=60)


def test_waiting_servers_exit_when_the_simulator_dies(up):
    fabric = up(STAR)
    commands = ["rping -s -p 1", "rstream -p 2", "verbena-rstream -p 3", "ibv_asyncwatch"]
    servers = [fabric.start(*command.split(), host=SERVER) for command in commands]
    eventually(lambda: fabric.ctl("status")["programs"] == len(commands))
    time.sleep(0.3)  # for them to listen; they must exit whether they have or not
    fabric.process.kill()
    assert all(server.wait(timeout=30) != 0 for server in servers)
    fabric.process.wait()


def test_a_program_that_tidies_up_outlives_the_simulator(up, program):
    fabric = up(STAR)
    tidy = fabric.start(program, "outlive_the_simulator", **PIPES)
    assert tidy.stdout.readline() == "ready\n"
    fabric.ctl("stop")
    assert tidy.wait(timeout=60) == 0


def test_a_reset_flushes_outstanding_work(up, program):
    fabric = up(STAR)
    waiting = fabric.start(program, "flush_at_reset", host=SERVER, **PIPES)
    assert waiting.stdout.readline() == "ready\n"
    fabric.ctl("reset", SERVER)
    assert waiting.wait(timeout=60) == 0


def test_receives_posted_after_an_error_are_flushed(up, program):
    assert up(STAR).start(program, "late_receives").wait(timeout=60) == 0


def read_from_a_stopped_target(fabric, program, *options, launch=("--dma", "bridge")):
    """Returns the target, which is stopped, and its peer, which has begun to read from it."""
    target = fabric.start(program, "stopped_target", *options, host=SERVER, launch=launch, **PIPES)
    peer = fabric.start(program, "reader_and_sender", host=CLIENT, **PIPES)
    greetings = target.stdout.readline(), peer.stdout.readline()
    peer.stdin.write(greetings[0])
    target.stdin.write(greetings[1])
    assert target.stdout.readline() == "ready\n"
    eventually(lambda: ") T " in Path(f"/proc/{target.pid}/stat").read_text())
    peer.stdin.write("go\n")
    return target, peer


@pytest.mark.parametrize("way", ["auto", "bridge", "tcp"])
def test_dma_goes_on_while_a_program_is_stopped(verbena, up, own_runtime_folder, program, way):
    fabric = up(STAR, "--listen", "0")
    if way == "tcp":
        fabric.name = str(own_runtime_folder / "default" / "ticket")
    target, peer = read_from_a_stopped_target(
        fabric, program, launch=["--dma", "bridge"] if way == "bridge" else [])
    assert peer.wait(timeout=60) == 0
    target.send_signal(signal.SIGCONT)
    assert target.wait(timeout=60) == 0
    eventually(lambda: processes_in(verbena.folder) == [fabric.process.pid])


def test_the_fabric_waits_for_a_stopped_program_that_no_helper_can_reach(up, program):
    target, peer = read_from_a_stopped_target(up(STAR), program, "confined")
    with pytest.raises(subprocess.TimeoutExpired):
        peer.wait(timeout=3.5)
    target.send_signal(signal.SIGCONT)
    assert (target.wait(timeout=60), peer.wait(timeout=60)) == (0, 0)


@pytest.mark.parametrize("how", ["ctrl-c", "ctl"])
def test_a_fabric_that_waits_for_a_program_can_be_ended(up, program, capfd, how):
    fabric = up(STAR)
    read_from_a_stopped_target(fabric, program, "confined")
    eventually(lambda: "stands still" in capfd.readouterr().err)
    if how == "ctl":
        fabric.ctl("stop")
    else:
        fabric.process.send_signal(signal.SIGINT)
    assert fabric.process.wait(timeout=60) == 0


@pytest.mark.parametrize("dma", ["auto", "bridge"])
def test_a_program_works_in_one_gibibyte_of_address_space(up, dma):
    limited = ["sh", "-c", 'ulimit -v 1048576 && exec "$@"', "sh", "ib_write_bw", "-F", "-n", 20]
    assert " 20 " in client_and_server(up(STAR), limited, client=CLIENT, launch=["--dma", dma])


def test_one_program_gets_all_queue_pairs(up, program):
    assert up(STAR)(program, "many_queue_pairs") == "131072\n"
