"""Random arrivals and sizes against queueing theory, and the files that give the sizes."""

import pytest
from pytest import approx

STAR = "star:hosts=2"
ACROSS = ["flow.f.from=h0", "flow.f.to=h1"]
PACKET_NS = 2074 * 8 / 32
BUS_NS = 6 * 250  # the doorbell, two reads, and the write at the receiver


def flow(verbena, *settings):
    return verbena.run(STAR, *ACROSS, *settings)["flows"]["f"]


def test_poisson_arrivals_wait_as_in_an_m_d_1_queue(verbena):
    periodic = flow(verbena, "flow.f.load=0.9", "flow.f.arrivals=periodic")["message_latency_ns"]
    assert periodic["max"] - periodic["mean"] <= 2
    poisson = flow(verbena, "flow.f.load=0.9", "run.duration=400ms")
    assert poisson["goodput_gbps"] == approx(0.9 * 2048 * 8 / PACKET_NS, rel=0.005)
    assert poisson["message_latency_ns"]["mean"] - periodic["mean"] == approx(
        0.9 / (2 * (1 - 0.9)) * PACKET_NS, rel=0.1)


def test_sizes_do_not_decide_arrivals(verbena):
    """Pollaczek and Khinchine's formula holds only if they are independent."""
    services = [PACKET_NS, 9 * PACKET_NS]
    mean, square = sum(services) / 2, sum(time**2 for time in services) / 2
    result = flow(verbena, "flow.f.load=0.5", "flow.f.message=[2KiB,18KiB]", "run.duration=300ms")
    assert result["message_latency_ns"]["mean"] - mean - 120 - BUS_NS == approx(
        square / (2 * mean), rel=0.05)


@pytest.mark.parametrize("transport", ["rc", "uc", "ud"])
def test_message_latency_includes_both_buses(verbena, transport):
    def beyond_the_wire(latency):
        result = flow(verbena, f"nic.bus_latency={latency}", f"flow.f.transport={transport}",
                      "flow.f.messages=1", "flow.f.message=8", "run.serialize_frames=true")
        assert result["message_latency_ns"]["max"] == result["finish_ns"]
        return result["finish_ns"] - result["latency_ns"]["max"]

    assert beyond_the_wire("250ns") == approx(BUS_NS, abs=2)
    assert beyond_the_wire("0") <= 2


def test_sizes_follow_their_distribution(verbena):
    verbena.write("sizes", "1000 0.5\n3000 0.9\n3000 0.95\n50000 1\n")
    result = flow(verbena, "flow.f.message_cdf=sizes", "flow.f.load=0.3", "flow.f.messages=100000")
    mean = 0.5 * 1000 + 0.4 * 2000 + 0.05 * 3000 + 0.05 * 26500
    assert result["goodput_gbps"] * result["finish_ns"] / 8 / 100000 == approx(mean, rel=0.02)
    assert result["goodput_gbps"] == approx(0.3 * 32 * mean / (mean + 1.85 * 26), rel=0.02)


@pytest.mark.parametrize("text", [
    "0 0\n1000 25\n20480 100\n", "0 0%\n1 kB 25 %\n20KiB 100%", "8180.0\n0 0\n1e3 .25\n20480 1.0\n",
    '\ufeff"size","cdf"\r\n"0","0"\r\n"1000","0.25"\r\n,\r\n"20480","1"\r\n',
    "Sizes of 2024\nbytes;share\n0;0\n1000;0,25\n20480;1\n",
    "# web\n0,\t0\n\n1000,\t0.25 # mice\n20480,\t1\n"])
def test_forms_of_one_distribution(verbena, text):
    def outcome(content):
        return flow(verbena, "flow.f.messages=50",
                    "flow.f.message_cdf=" + verbena.write("sizes", content))

    assert outcome(text) == outcome("0 0\n1000 0.25\n20480 1\n")


@pytest.mark.parametrize("text, message", [
    ("", "has no line"), ("10 0.5\n20 0.9\n", "sizes:2: the last cumulative probability"),
    ("10 0.7\n20 0.3\n", "sizes:2: probabilities are cumulative"),
    ("20 0.5\n10 1\n", "sizes:2: sizes must not fall"), ("6 1 0.15\n13 1 1\n", "ns-2"),
    ("1,000 0.5\n2,000 1\n", "no grouping"), ("3GiB 1\n", "is not a size"),
    ("1.000;0,5\n2.000;1\n", "thousands separator"), ("5,\n20,1\n", "only one value"),
    ("l0 0.5\n20 1\n", "sizes:1"), ("10 nan\n", "is not a probability")])
def test_bad_distributions(verbena, text, message):
    verbena.write("sizes", text)
    assert message in verbena("run", STAR, "--set", "flow.f.message_cdf=sizes", status=2).stderr
