"""Stock programs and our rsocket on the iWARP device, with tshark as the judge of the wire."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from conftest import BUILD, ROOT
from support.live import eventually, tshark
from support.rdma_cm import finish, once_admitted, pair, start

EXAMPLE = ROOT / "examples" / "iwarp"
SWITCHES = EXAMPLE / "two-switches.net"
OURS = BUILD / "bin" / "verbena-rstream"
WRITE, READ_REQUEST, READ_RESPONSE, SEND = range(4)


@pytest.fixture
def iwarp(monkeypatch):
    monkeypatch.setenv("VERBENA_DEVICE", "iwarp")


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    program = tmp_path_factory.mktemp("iwarp") / "iwarp_rules"
    source = Path(__file__).parent / "programs" / "iwarp_rules.c"
    subprocess.run(["cc", "-o", program, source, "-lrdmacm", "-libverbs"], check=True)
    return program


def capture_of(verbena):
    [capture] = (verbena.folder / "out").rglob("*.pcap*")
    return capture


def decoded(capture):
    """What tshark says of one connection, whose every segment after the handshake must be good."""
    text = subprocess.run(["tshark", "-r", capture, "-O", "iwarp_mpa", "-Y", "tcp.len > 0",
                           "--disable-protocol", "rpcordma"],
                          check=True, capture_output=True, text=True).stdout
    segments = len(re.findall(r"^Transmission Control", text, re.M))
    assert text.count("Good CRC32") == segments - 2 and "Malformed" not in text
    return text


def pinging(fabric, options=""):
    def attempt():
        client = start(fabric, f"stdbuf -oL rping -c -v -a h0 {options}", "h1")
        return "ping data" in client.stdout.readline() and client

    return eventually(attempt)


def test_each_program_sees_the_device_that_it_asks_for(up, verbena):
    fabric = up(SWITCHES)
    assert re.search(r"transport:\s+iWARP", fabric("ibv_devinfo", launch=["--device", "iwarp"]))
    for launch in ([], ["--device", "ib"]):
        assert re.search(r"transport:\s+InfiniBand", fabric("ibv_devinfo", launch=launch))
    assert "roce" in verbena("exec", "--device", "roce", "--", "true", status=2).stderr


def test_the_example_crosses_the_whole_product(verbena, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")
    done = verbena("up", EXAMPLE / "scenario.toml", "--out", "out", "--", EXAMPLE / "programs.sh")
    assert "all passed" in done.stdout
    results = json.loads((verbena.folder / "out" / "results.json").read_text())
    assert results["findings"] == []
    assert results["cost"]["rtl_cycles"] > 0 and results["cost"]["instructions"] > 0


@pytest.mark.parametrize("markers", [False, True])
def test_tshark_decodes_every_layer(up, verbena, iwarp, markers):
    fabric = up(SWITCHES, "--set", f"offload.markers={json.dumps(markers)}",
                "--capture", "h1:1", "--out", "out")
    pair(fabric, "rping -s -C 10 -S 5001 -V", "rping -c -a h0 -C 10 -S 5001 -V", "h1")
    fabric.close()
    capture = capture_of(verbena)
    flags = tshark(capture, "iwarp_mpa.req || iwarp_mpa.rep",
                   "iwarp_mpa.marker_flag", "iwarp_mpa.crc_flag", "iwarp_mpa.rev")
    assert flags == [[str(int(markers)), "1", "1"]] * 2
    assert ("FPDU back pointer" in decoded(capture)) == markers
    ends = [int(opcode, 0) for [opcode] in
            tshark(capture, "iwarp_ddp.last_flag == 1", "iwarp_rdma.opcode")]
    # Each round is a read, a write and two sends each way. An empty write comes first.
    assert ends[0] == WRITE
    assert [ends.count(each) for each in (WRITE, READ_REQUEST, READ_RESPONSE, SEND)] == [
        11, 10, 10, 40]


def test_tshark_keeps_its_place_wherever_markers_fall(up, verbena, iwarp):
    fabric = up(SWITCHES, "--set", "offload.markers=true", "--capture", "h1:1", "--out", "out")
    stream = "rstream -T v -T b -S 777 -C 200 -I 1"
    pair(fabric, stream, f"{stream} -s h0", "h1")
    fabric.close()
    assert decoded(capture_of(verbena)).count("FPDU back pointer") > 600


@pytest.mark.parametrize("test", ["write_bw", "read_bw", "send_bw", "write_lat", "send_lat"])
def test_perftest(up, iwarp, test):
    command = f"ib_{test} -R -F -n 50"
    assert re.search(r"^ \d+ +50 ", pair(up(SWITCHES), command, f"{command} h0", "h1"), re.M)


@pytest.mark.parametrize("loss", [0, 0.02])
def test_streams(up, iwarp, loss):
    fabric = up(SWITCHES, "--set", f"offload.loss={loss}", "--set", f"offload.reorder={loss}")
    # Many small messages run out of credits, and large ones out of buffer.
    for port, size in enumerate(["-S 100 -C 1000", "-S 300001 -C 4"], 7471):
        stock = f"rstream -T v -T b -I 2 {size} -p {port}"
        ours = f"{OURS} -v -I 2 {size} -p {port}"
        for server, client in [(stock, stock), (stock, ours), (ours, stock), (ours, ours)]:
            serving = start(fabric, server, "h0")
            said = once_admitted(fabric, f"{client} -s h0", "h1") + finish(serving)
            assert len(re.findall(r"^custom |verified", said, re.M)) == 2 and "fail" not in said


@pytest.mark.parametrize("case", ["refusals", "endings", "access_faults"])
def test_rules(up, iwarp, rules, case):
    up(SWITCHES)(rules, case, host="h1")


def test_tshark_names_the_cause_of_a_terminate(up, verbena, iwarp):
    fabric = up(SWITCHES, "--capture", "h1:1", "--out", "out")
    start(fabric, "rping -s", "h0")
    client = pinging(fabric)
    [connection] = fabric.ctl("tcb", "h1")["connections"]
    fabric.ctl("tcb", "h1", connection["tid"], "INB_WRITE_PERM=0")
    assert "DISCONNECT" in client.communicate(timeout=60)[0]
    fabric.close()
    text = subprocess.run(["tshark", "-r", capture_of(verbena), "-O", "iwarp_ddp_rdmap", "-Y",
                           "iwarp_rdma.opcode == 7"], check=True, capture_output=True, text=True)
    assert re.search(r"Layer: RDMA.*Remote Protection Error.*Access rights violation",
                     text.stdout, re.S)


def test_a_reset_chip_serves_again(up, iwarp):
    fabric = up(SWITCHES)
    start(fabric, "rping -s -p 7000", "h0")
    pinging(fabric, "-p 7000")
    for host in ("h0", "h1"):
        fabric.ctl("reset", host)
        eventually(lambda: "PORT_ACTIVE" in fabric("ibv_devinfo", host=host))
    assert "rdma-ping-2" in pair(fabric, "rping -s -C 3 -V", "rping -c -a h0 -C 3 -V -v", "h1")


def test_a_killed_peer_is_a_disconnect(up, iwarp):
    fabric = up(SWITCHES)
    server = start(fabric, "rping -s", "h0")
    pinging(fabric).kill()
    assert "DISCONNECT" in server.communicate(timeout=60)[0]
