"""The one model of the host's bus, against arithmetic."""

import re
import subprocess

import pytest
from pytest import approx

from support.live import IDEAL, eventually

STAR = "star:hosts=3"
FAST_FLOW = ["fabric.link=4xEDR", "flow.f.from=h0", "flow.f.to=h1", "flow.f.message=64KiB",
             "run.warmup=2ms", "run.duration=8ms"]
EVERY_TRANSPORT = pytest.mark.parametrize("transport", ["uc", "rc", "tcp", "iwarp"])
GEN3_LANE = 8 * 128 / 130


def goodput(verbena, transport, *settings):
    results = verbena.run(STAR, *FAST_FLOW, f"flow.f.transport={transport}", *settings)
    return results["flows"]["f"]["goodput_gbps"]


@EVERY_TRANSPORT
@pytest.mark.parametrize("settings, gbps", [
    (["nic.bus_rate=10Gb/s"], 10),
    (["nic.pcie_generation=3", "nic.pcie_lanes=2"], 2 * GEN3_LANE * 256 / 280),
    (["nic.pcie_generation=2", "nic.pcie_lanes=4", "nic.pcie_max_payload=128",
      "nic.pcie_overhead=32"], 16 * 128 / 160),
    # Two reads of 512 bytes in each round trip of 500 ns.
    (["nic.pcie_outstanding_reads=2"], 2 * 512 * 8 / 500)])
def test_every_engine_keeps_to_the_bus(verbena, transport, settings, gbps):
    # Descriptors take a little too: most for TCP, which has an RX_DATA for each segment.
    assert 0.96 * gbps < goodput(verbena, transport, *settings) < 1.01 * gbps


@EVERY_TRANSPORT
def test_senders_share_the_receivers_bus(verbena, transport):
    rate = goodput(verbena, transport, "nic.bus_rate=10Gb/s", "flow.f.from=[h0,h2]")
    assert rate == approx(10, rel=0.03)


def test_latency_alone_costs_no_bandwidth(verbena):
    assert goodput(verbena, "rc", "nic.bus_latency=20us") == approx(100 * 2048 / 2074, rel=0.005)


def test_a_small_message_pays_for_its_request_and_its_completion(verbena):
    rate = goodput(verbena, "uc", "nic.pcie_generation=1", "nic.pcie_lanes=1", "flow.f.message=64")
    # The receiver writes the data and a completion, and asks for a receive request.
    assert rate == approx(2 * 64 / (2 * (64 + 24) + 24), rel=0.01)


# A doorbell crosses once, and each fetch twice. What arrives crosses once more.
@pytest.mark.parametrize("device", ["ib", "iwarp"])
@pytest.mark.parametrize("command, crossings", [
    (["ib_write_lat", "-s", 64, "-I", 64], 1 + 2 + 1),
    (["ib_write_lat", "-s", 64, "-I", 0], 1 + 2 + 2 + 1),
    (["ib_read_lat", "-s", 64], 1 + 2 + 2 + 1)])
def test_what_a_request_waits_for(up, device, command, crossings):
    fabric = up(STAR, "--set", "nic.bus_latency=20us", *IDEAL)
    command = [*command, "-F", "-n", 20, "-R"]
    launch = ("--clock", "sim", "--device", device)
    fabric.start(*command, host="h0", launch=launch)
    said = eventually(lambda: fabric.start(*command, "h0", host="h1", launch=launch,
                                           stdout=subprocess.PIPE).communicate()[0].partition(
                                               "#bytes")[2])
    typical_us = float(re.search(r"^ 64 +20 +\S+ +\S+ +(\S+)", said, re.MULTILINE)[1])
    assert typical_us == approx(20 * crossings, abs=1)


@pytest.mark.parametrize("setting, message", [
    ("nic.pcie_lanes=3", "1, 2, 4, 8, 16 or 32"), ("nic.pcie_generation=7", "0 to 6"),
    ("nic.pcie_max_payload=300", "a power of two")])
def test_an_impossible_bus_is_refused(verbena, setting, message):
    assert message in verbena("run", STAR, "--set", setting, status=2).stderr
