"""tshark judges what goes on the wire."""

import struct
import zlib

import pytest

from support.live import tshark


@pytest.fixture
def capture(verbena, examples):
    verbena.run("star:hosts=17", "run.warmup=0", "run.duration=30us",
                f"sm.config={examples / 'vl-weights.conf'}",
                "flow.uc.from=h0", "flow.uc.message=[1,2048,5001]",
                "flow.ud.from=h1", "flow.ud.to=h0", "flow.ud.transport=ud", "flow.ud.sl=2",
                "flow.all.from=h0", "flow.all.pattern=multicast", "flow.all.sl=1",
                options=["--capture", "h0:1"])
    return verbena.folder / "out" / "h0-1.pcap"


def test_tshark_decodes_every_frame(capture):
    assert tshark(capture, "_ws.malformed || _ws.expert.severity >= warning") == []
    assert tshark(capture, "!infiniband && !infiniband_link") == []
    assert tshark(capture, "frame.time_delta < 0") == []
    kinds = tshark(capture, "infiniband && !infiniband.mad", "infiniband.bth.opcode",
                   "infiniband.lrh.lnh", "infiniband.lrh.vl")
    assert {tuple(int(value, 0) for value in kind) for kind in kinds} == {
        (32, 2, 0), (33, 2, 0), (34, 2, 0), (36, 2, 0), (100, 2, 2), (100, 3, 1)}
    assert len(tshark(capture, "infiniband_link.fccl == 800")) >= 16


def test_tshark_decodes_flow_control_with_any_counts(verbena):
    verbena.run("star:hosts=2", "flow.a.message=[1,64,130,200]", "run.duration=20us",
                options=["--capture", "h0:1"])
    capture = verbena.folder / "out" / "h0-1.pcap"
    totals = tshark(capture, "infiniband_link", "infiniband_link.fctbs")
    assert {int(total) % 16 for [total] in totals} == set(range(16))
    assert tshark(capture, "_ws.malformed") == []


def test_tshark_reads_the_agents_answers(capture):
    nodes = tshark(capture, "infiniband.mad.method == 0x81 && infiniband.nodeinfo.nodetype == 2",
                   "infiniband.nodeinfo.numports", "infiniband.nodeinfo.vendorid")
    assert [[int(value, 0) for value in node] for node in nodes] == [[17, 0x2C9]]
    names = tshark(capture, "infiniband.mad.method == 0x81 && infiniband.mad.attributeid == 0x10",
                   "infiniband.nodedescription.nodestring")
    assert {name for [name] in names} == {"sw0", *(f"h{i}" for i in range(1, 17))}
    assert tshark(capture, "infiniband.portinfo.portstate == 4 && infiniband.mad.method == 0x81")


def crc16(data):
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xD008 if crc & 1 else 0)
    return crc ^ 0xFFFF


def icrc(packet):
    masked = bytearray(packet)
    if packet[1] & 3 == 3:
        masked[:8] = b"\xff" * 8
        masked[8] |= 0x0F
        masked[9:12] = b"\xff" * 3
        masked[15] = masked[52] = 0xFF
    else:
        masked[0] |= 0xF0
        masked[12] = 0xFF
    return zlib.crc32(masked)


def test_every_frame_has_the_right_crcs(capture):
    """tshark shows these CRCs without checking them."""
    rest, frames = capture.read_bytes()[24:], 0
    while rest:
        end = 16 + struct.unpack_from("<I", rest, 8)[0]
        is_packet, frame, rest = rest[24] == 21, rest[32:end], rest[end:]
        if is_packet:
            assert icrc(frame[:-6]) == int.from_bytes(frame[-6:-2], "little")
        else:
            frame = frame[:6]
        assert crc16(frame[:-2]) == int.from_bytes(frame[-2:], "little")
        frames += 1
    assert frames > 500
