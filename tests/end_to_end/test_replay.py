"""`verbena up --record` and `verbena replay`. The judge is the live run's own capture."""

import json
import random
import re
import shutil
import struct
import subprocess
import zlib
from dataclasses import dataclass, replace

import pytest

from support.gdb import Target
from support.live import eventually, tshark

TREE = "fat-tree:radix=4"
CAPTURE = ("--capture", "h0:1")
SIGNATURE = b"\x89verbena\r\n\x1a\n\x02\0\0\0"
START, SENT, DMA_READ, DMA_WRITE = 4, 64, 65, 66
DATA = 11  # the bridge's message for a MAD
MAD = 16 + 64  # where that starts in it
LOADED = """
[fabric]
topology = "fat-tree:radix=4"
[flow.background]
from = "h[1-6]"
to = "h*"
load = 0.0002
"""


@dataclass
class Entry:
    """As docs/recordings.md has it."""

    kind: int
    flags: int
    client: int
    time: int
    body: bytes

    def __bytes__(self):
        head = struct.pack("<HHIqII", self.kind, self.flags, self.client, self.time,
                           len(self.body), zlib.crc32(self.body))
        return head + struct.pack("<I", zlib.crc32(head)) + self.body

    def is_mad(self, attribute):
        return (self.kind == SENT and self.body[0] == DATA
                and self.body[MAD + 16:MAD + 18] == attribute.to_bytes(2, "big"))


def entries_of(file):
    data, at, entries = file.read_bytes(), len(SIGNATURE), []
    while at < len(data):
        *head, size = struct.unpack_from("<HHIqI", data, at)
        entries.append(Entry(*head, data[at + 28:at + 28 + size]))
        at += 28 + size
    assert recording_of(entries) == data
    return entries


def recording_of(entries):
    return SIGNATURE + b"".join(map(bytes, entries))


def replay_bytes(verbena, data, *options, status=0):
    (verbena.folder / "made.vrec").write_bytes(data)
    done = verbena("replay", "made.vrec", *options, status=status)
    return done.stdout + done.stderr


def record(up, source, *options):
    return up(source, "--record", "run.vrec", "--out", "live", *CAPTURE, *options)


def outputs(folder):
    results = json.loads((folder / "results.json").read_text())
    del results["cost"], results["scenario"]
    return results, next(folder.glob("*.pcap")).read_bytes()


def assert_replays(verbena, *options, file="run.vrec"):
    said = verbena("replay", file, "--out", "again", *CAPTURE, *options).stdout
    assert "the end of the recording" in said and "at the same times" in said
    assert outputs(verbena.folder / "again") == outputs(verbena.folder / "live")
    shutil.rmtree(verbena.folder / "again")


def rping(fabric, *launch):
    server = fabric.start(*"rping -s -C 3 -V".split(), host="h0", launch=launch)

    def admitted():
        client = fabric.start(*"rping -c -a h0 -C 3 -V -v".split(), host="h7", launch=launch,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return client.communicate(timeout=60)[0].count("ping data: rdma-ping-") == 3

    eventually(admitted)
    assert server.wait(timeout=60) == 0


def ended_at(said):
    return int(re.search(r" to (\d+\.\d{6}) ms", said)[1].replace(".", "")) * 1000


@pytest.fixture
def queries(verbena, up):
    """The entries of a short run, in which h0 asks its switch for NodeInfo and PortInfo."""
    fabric = record(up, "star:hosts=2")
    fabric("smpquery", "-D", "nodeinfo", "0,1")
    fabric("smpquery", "-D", "portinfo", "0,1", "2")
    fabric.close()
    return entries_of(verbena.folder / "run.vrec")


def test_opensm_and_rping_replay_to_the_same_capture(verbena, up):
    fabric = record(up, TREE, "--sm", "opensm")
    rping(fabric)
    fabric.close()
    capture = next((verbena.folder / "live").glob("*.pcap"))
    assert len(tshark(capture, 'frame contains "rdma-ping-"')) >= 6
    for _ in range(10):
        assert_replays(verbena)
    assert_replays(verbena, "--set", "blocks.mode=lockstep", "--set", "blocks.nodes=leaf0")
    said = verbena("replay", "run.vrec", "--set", "firmware.cpu=riscv").stdout
    assert "the end of the recording" in said and "only the times differ" in said


@pytest.mark.parametrize("live, replayed", [("false", "true"), ("true", "false")])
def test_rping_runs_and_replays_alike_with_serialized_frames(verbena, up, live, replayed):
    fabric = record(up, TREE, "--set", f"run.serialize_frames={live}")
    rping(fabric)
    fabric.close()
    assert_replays(verbena, "--exact", "--set", f"run.serialize_frames={replayed}")


@pytest.mark.parametrize("launch", [("--dma", "bridge"), ("--clock", "sim")])
def test_faults_flows_and_killed_programs(verbena, up, launch):
    fabric = record(up, verbena.write("loaded.toml", LOADED))
    fabric.ctl("errors", "h3:1", "--bits", "1e-5")
    rping(fabric, *launch)
    fabric.ctl("pause")
    fabric.ctl("link", "down", "h2:1")
    fabric.ctl("step", "20us")
    fabric.script('ReLink "h2"\nNonsense\n', status=2)
    fabric.ctl("reset", "h4")
    fabric.ctl("resume")
    fabric.start("rping", "-s", host="h0", launch=launch)
    fabric("ibnetdiscover")
    fabric.close()
    assert outputs(verbena.folder / "live")[0]["totals"]["delivered"] > 0
    kinds = {entry.kind for entry in entries_of(verbena.folder / "run.vrec")}
    assert {DMA_READ, DMA_WRITE} <= kinds
    assert_replays(verbena)


def test_the_users_own_manager_starts_the_flows(verbena, up):
    fabric = record(up, verbena.write("loaded.toml", LOADED), "--sm", "none")
    fabric.opensm()
    eventually(lambda: fabric.ctl("status")["totals"]["delivered"] > 0)
    fabric.close()
    assert_replays(verbena)


def test_it_needs_none_of_its_text_files(verbena, up):
    folder = verbena.folder / "inputs"
    folder.mkdir()
    verbena("topo", "star:hosts=2", "--write", "inputs/part.net")
    verbena.write("inputs/all.net", 'include "part.net"\r\n')
    verbena.write("inputs/opensm.conf", "qos TRUE\n")
    scenario = verbena.write("inputs/s.toml", '[fabric]\ntopology = "all.net"\n')
    said = verbena("up", scenario, "--record", "inputs/part.net", "--", "true", status=2).stderr
    assert "is an input of this run" in said
    fabric = record(up, scenario, "--set", "sm.config=inputs/opensm.conf",
                    "--set", "fabric.wire_delay=77ns")
    fabric("ibnetdiscover")
    fabric.close()
    shutil.rmtree(folder)
    assert_replays(verbena)


def test_users_rtl_is_found_from_elsewhere_and_may_change(verbena):
    source = verbena.folder / verbena.write("mine.sv", "// one\n")
    verbena("up", "star:hosts=2", "--set", "blocks.mode=model",
            "--set", "blocks.source.mft=mine.sv", "--record", "run.vrec", "--", "true")
    assert b"// one" not in (verbena.folder / "run.vrec").read_bytes()
    verbena.folder = verbena.folder / "elsewhere"
    verbena.folder.mkdir()
    assert verbena("replay", "../run.vrec").stderr == ""
    source.write_text("// two\n")
    assert f"{source}: has changed" in verbena("replay", "../run.vrec").stderr


def test_a_replay_under_gdb_and_traced(verbena, up):
    fabric = record(up, TREE, "--sm", "opensm", "--set", "firmware.cpu=riscv", "--trace", "leaf0")
    rping(fabric)
    fabric.close()
    target = Target(verbena, "replay", "run.vrec", "--gdb", "leaf0", "--trace", "leaf0", "--exact",
                    "--out", "again", *CAPTURE)
    try:
        said = target.gdb("break verbena::firmware::SwitchFirmware::linear_table", "continue",
                          "next", "monitor regs", "delete", "continue")
        assert "Breakpoint 1, " in said and "exited normally" in said, said
        assert "at the same times" in target.end()
    finally:
        target.process.kill()
    live, again = verbena.folder / "live", verbena.folder / "again"
    assert outputs(again) == outputs(live)
    events = json.loads((live / "leaf0.trace.json").read_text())["traceEvents"]
    assert any(event["name"].startswith("in: Set") for event in events)
    for name in ("leaf0.trace.json", "leaf0.profile.csv"):
        assert (again / name).read_bytes() == (live / name).read_bytes()


def test_a_crash_comes_again(verbena):
    ours = verbena.program.parent.parent / "lib/verbena/firmware/switch.elf"
    subprocess.run(["gdb-multiarch", "-nx", "-batch", ours, "-ex", "dump binary value code "
                    "{char[32]}'verbena::firmware::SwitchFirmware::linear_table'"],
                   cwd=verbena.folder, check=True)
    image, code = ours.read_bytes(), (verbena.folder / "code").read_bytes()
    assert image.count(code) == 1
    (verbena.folder / "broken.elf").write_bytes(image.replace(code, bytes(len(code))))
    live = verbena("up", TREE, "--sm", "opensm", "--set", "firmware.switch=broken.elf",
                   "--record", "run.vrec", "--trace", "leaf0", "--", "true", status=1).stderr
    crash, = re.findall("firmware-crash: .*linear_table.*illegal instruction.*", live)
    assert json.loads((verbena.folder / "leaf0.trace.json").read_text())["traceEvents"]
    assert crash in verbena("replay", "run.vrec", status=1).stderr


def test_a_replay_writes_waves(verbena, up):
    rtl = ("--set", "blocks.mode=lockstep", "--set", "blocks.nodes=sw0")
    fabric = record(up, "star:hosts=2")
    fabric("ibnetdiscover")
    fabric.close()
    verbena("replay", "run.vrec", *rtl, "--wave", "sw0", "--exact", "--out", "again")
    assert (verbena.folder / "again" / "sw0.fst").stat().st_size > 1000


def test_until(verbena, queries):
    answer = next(entry for entry in queries if entry.is_mad(0x15))
    capture = verbena.folder / "part" / "h0-1.pcap"
    counts = []
    for time in (answer.time - 100_000_000, answer.time):
        said = verbena("replay", "run.vrec", "--until", f"{time}ps", "--out", "part",
                       *CAPTURE).stdout
        assert ended_at(said) == time and "--until" in said
        assert outputs(verbena.folder / "live")[1].startswith(capture.read_bytes())
        counts.append(capture.stat().st_size)
    assert counts[0] < counts[1]
    assert_replays(verbena, "--until", "1h")
    assert "must be a time" in verbena("replay", "run.vrec", "--until", "soon", status=2).stderr


def test_a_cut_at_any_byte(verbena, queries):
    data = recording_of(queries)
    ends = [len(recording_of(queries[:count + 1])) for count in range(len(queries))]
    start = [entry.kind for entry in queries].index(START)
    for size in (1, 15, 16, ends[start] - 1):
        assert "nothing to replay" in replay_bytes(verbena, data[:size], status=2)
    choose = random.Random(1)
    for size in [end - choose.choice((0, 1, 20)) for end in ends[start + 1:-1]] + [len(data) - 1]:
        said = replay_bytes(verbena, data[:size])
        whole = [entry for entry, end in zip(queries, ends) if end <= size]
        assert "cut short" in said and ended_at(said) == whole[-1].time
    asked = next(index for index, entry in enumerate(queries) if entry.is_mad(0x11))
    said = replay_bytes(verbena, recording_of(queries[:asked]), "--until", "1h")
    assert "cut short" in said and ended_at(said) == queries[asked].time


def test_a_killed_simulator(verbena, up):
    fabric = record(up, TREE, "--sm", "opensm")
    rping(fabric)
    fabric.process.kill()
    fabric.process.wait()
    assert "cut short" in verbena("replay", "run.vrec", "--out", "again", *CAPTURE).stdout
    assert len(tshark(verbena.folder / "again" / "h0-1.pcap", 'frame contains "rdma-ping-"')) >= 6


def test_other_content_is_a_divergence(verbena, queries):
    answer = next(entry for entry in queries if entry.is_mad(0x11))
    ports = MAD + 64 + 3
    was = answer.body[ports]
    answer.body = answer.body[:ports] + b"\x63" + answer.body[ports + 1:]
    said = replay_bytes(verbena, recording_of(queries), "--out", "again", status=1)
    assert ended_at(said) == answer.time
    assert "program on h0" in said and "response from sw0 with NodeInfo" in said
    assert f"byte 67 of the MAD (byte 3 of the attribute) was 0x63 and is {was:#04x}" in said
    results = json.loads((verbena.folder / "again" / "results.json").read_text())
    assert "replay-divergence" in [finding["kind"] for finding in results["findings"]]


def test_more_or_less_than_was_recorded(verbena, queries):
    at = next(index for index, entry in enumerate(queries) if entry.is_mad(0x15))
    said = replay_bytes(verbena, recording_of(queries[:at] + queries[at + 1:]), status=1)
    assert re.search("replayed: a response from sw0 with PortInfo.*modifier 0x2", said)
    said = replay_bytes(verbena, recording_of(queries[:at + 1] + queries[at:]), status=1)
    assert re.search("recorded: .*PortInfo.*\n.*nothing of the kind", said)
    queries[-1].body = b"1" + queries[-1].body
    assert "totals: 10 sent" in replay_bytes(verbena, recording_of(queries), status=1)


def test_other_timing_is_reported_and_waited_for(verbena, queries):
    at = next(index for index, entry in enumerate(queries) if entry.is_mad(0x11))
    # As if the answer had taken no time, and the program none either.
    gained = queries[at + 1].time - queries[at - 1].time
    late = queries[at].time - queries[at - 1].time
    sooner = [*queries[:at], replace(queries[at], time=queries[at - 1].time),
              *(replace(entry, time=entry.time - gained) for entry in queries[at + 1:])]
    said = replay_bytes(verbena, recording_of(sooner))
    assert re.search("NodeInfo.* later than recorded", said) and "only the times differ" in said
    assert ended_at(said) == sooner[-1].time + late
    said = replay_bytes(verbena, recording_of(sooner), "--exact", status=1)
    assert "Diverged" in said and ended_at(said) == queries[at].time


def test_bad_files_and_options(verbena, queries):
    data = recording_of(queries)
    assert "not a recording" in replay_bytes(verbena, b"", status=2)
    assert "not a recording" in replay_bytes(verbena, LOADED.encode(), status=2)
    assert "version 3" in replay_bytes(verbena, data[:12] + b"\3" + data[13:], status=2)
    assert "cannot be read" in verbena("replay", "absent", status=2).stderr
    assert "is a folder" in verbena("replay", ".", status=2).stderr
    for key in ("run.seed=2", "fabric.topology=star:hosts=3", "sm={manager='none'}"):
        assert "only keys of blocks" in replay_bytes(verbena, data, "--set", key, status=2)
    choose = random.Random(2)
    for _ in range(20):
        damaged = bytearray(data)
        damaged[choose.randrange(len(SIGNATURE), len(data))] ^= 1 << choose.randrange(8)
        assert re.search(r"entry \d+, at byte \d+, is damaged",
                         replay_bytes(verbena, damaged, status=2))
    for last in (replace(queries[-1], kind=99), replace(queries[-1], time=0),
                 replace(queries[-1], kind=START)):
        assert "is damaged" in replay_bytes(verbena, recording_of([*queries[:-1], last]), status=2)


def test_a_full_disk_is_reported(verbena):
    said = verbena("up", "star:hosts=2", "--record", "/dev/full", "--", "true", status=2).stderr
    assert "--record /dev/full: cannot write it: No space left" in said
    # Now one that fills on the way.
    done = subprocess.run(
        ["bash", "-c", 'trap "" XFSZ; ulimit -f 32; exec "$@"', "-", verbena.program, "up", TREE,
         "--record", "run.vrec", "--", verbena.program, "exec", "ibnetdiscover"],
        cwd=verbena.folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "--record run.vrec: cannot write it" in done.stderr
    assert "cut short" in verbena("replay", "run.vrec").stdout
