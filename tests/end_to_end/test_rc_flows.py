"""Flows over RC: rates against arithmetic, and recovery."""

import subprocess

import pytest
from pytest import approx

ONE_FLOW = ["flow.f.from=h0", "flow.f.to=h1", "flow.f.transport=rc", "run.duration=1ms"]
# A message is an RDMA write, so its first packet has 16 bytes of RETH beside 26 of other headers.
LINE_RATE = 32 * 2048 / 2090


def fault(**keys):
    return [f"fault.f.{key}={value}" for key, value in keys.items()]


@pytest.mark.parametrize("settings, gbps", [
    ([], LINE_RATE),
    (["fabric.link=4xEDR", "fabric.mtu=4096"], 100 * 4096 / 4138),
    (["flow.f.message=5000"], 32 * 5000 / (5000 + 16 + 3 * 26)),
    (["flow.f.load=0.25", "flow.f.arrivals=periodic"], LINE_RATE / 4),
    (["flow.f.gap=1us"], 2048 * 8 / 1523),
    (["nic.bus_rate=10Gb/s"], 10),
    (["sink.s.rate=7Gb/s"], 7),
    (["flow.f.to=[h1,h2]"], LINE_RATE),
    # Each way also carries the other's ACKs, of 30 bytes.
    (["flow.f.from=[h0,h1]", "flow.f.to=[h0,h1]"], 2 * 32 * 2048 / (2090 + 30 + 12)),
])
def test_goodput(verbena, settings, gbps):
    results = verbena.run("star:hosts=3", *ONE_FLOW, *settings)
    assert results["flows"]["f"]["goodput_gbps"] == approx(gbps, rel=0.005)
    assert results["totals"]["dropped"] == 0


def test_a_flow_that_changes_peers_keeps_its_share(verbena):
    flows = verbena.run("star:hosts=4", *ONE_FLOW, "flow.g.from=h0", "flow.g.to=[h2,h3]",
                        "flow.g.transport=rc")["flows"]
    assert [flows[name]["goodput_gbps"] for name in "fg"] == approx([LINE_RATE / 2] * 2, rel=0.01)


@pytest.mark.parametrize("where", ["h0", "h1"], ids=["acks", "data"])
def test_each_byte_counts_once_despite_loss(verbena, where):
    results = verbena.run("star:hosts=3", *ONE_FLOW, "run.warmup=0", "run.duration=20ms",
                          "flow.f.pattern=sequence-once", "flow.f.message=1MiB",
                          "flow.f.ack_timeout=2",
                          *fault(kind="bit-errors", where=where,
                                 rate=3e-3 if where == "h0" else 5e-6))
    flow = results["flows"]["f"]
    assert flow["goodput_gbps"] * flow["finish_ns"] == approx(2**20 * 8, rel=1e-3)
    assert results["totals"]["delivered"] == 512 < results["totals"]["sent"]


@pytest.mark.parametrize("keys", [
    dict(kind="link-down", where="h1:1", until="200us"), dict(kind="reset", where="h1"),
    dict(kind="link-down", where="h1:1", until="12ms"), dict(kind="reset", where="h2")])
def test_traffic_resumes(verbena, keys):
    results = verbena.run("star:hosts=3", *ONE_FLOW, "flow.f.from=h2", "run.warmup=16ms",
                          "flow.f.ack_timeout=8", *fault(at="100us", **keys))
    assert results["flows"]["f"]["goodput_gbps"] == approx(LINE_RATE, rel=0.01)


@pytest.mark.parametrize("settings, acks", [
    ([], [["17", "2", "1"]]),
    (["flow.f.ack_every=1"], [["17", "0", "0"], ["17", "1", "0"], ["17", "2", "1"]])])
def test_tshark_sees_the_acks(verbena, settings, acks):
    verbena.run("star:hosts=2", *ONE_FLOW, "run.warmup=0", "run.duration=100us",
                "flow.f.pattern=sequence-once", "flow.f.message=5000", *settings,
                options=["--capture", "h0:1"])
    fields = ["infiniband.bth.opcode", "infiniband.bth.psn", "infiniband.aeth.msn", "_ws.malformed"]
    done = subprocess.run(
        ["tshark", "-r", verbena.folder / "out" / "h0-1.pcap", "-Y", "infiniband.bth.opcode < 32",
         "-T", "fields", *(word for field in fields for word in ("-e", field))],
        check=True, capture_output=True, text=True)
    assert sorted(line.split() for line in done.stdout.splitlines()) == [
        *acks, ["6", "0"], ["7", "1"], ["8", "2"]]
