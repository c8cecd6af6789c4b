"""Flows and stock programs use one transport, and links carry only what is on the wire."""

import random
import re
import subprocess

import pytest
from pytest import approx

from conftest import outcome_of
from support.live import IDEAL, client_and_server, eventually, free_port, is_listening

STAR = "star:hosts=3"
TRANSPORTS = ["rc", "uc", "ud", "tcp", "iwarp"]


def average_gbps(fabric, program, *options):
    said = client_and_server(fabric, [program, "-F", "--report_gbits", *options], client="h1",
                             launch=("--clock", "sim"))
    return float(re.search(r"^ \d+ +\d+ +[\d.]+ .*", said, re.MULTILINE)[0].split()[3])


def random_scenario(seed):
    """One flow over each transport, a slow host, a noisy cable and a link that flaps."""
    draw = random.Random(seed)
    settings = [f"run.seed={seed}", "run.warmup=0", "run.duration=600us",
                f"fabric.wire_delay={draw.choice([0, 5, 100])}ns",
                f"switch.buffer_per_vl={draw.choice([4224, 16384])}",
                f"sink.s.hosts=h{draw.randrange(8)}", "sink.s.rate=9Gb/s",
                "fault.noise.kind=bit-errors", f"fault.noise.where=leaf{draw.randrange(4)}",
                "fault.noise.rate=2e-6", "fault.flap.kind=link-down",
                f"fault.flap.where=leaf{draw.randrange(4)}:3", "fault.flap.at=200us",
                "fault.flap.until=300us"]
    for name in TRANSPORTS:
        hosts = draw.sample(range(8), 6)
        settings += [f"flow.{name}.transport={name}",
                     f"flow.{name}.from=[h{hosts[0]},h{hosts[1]},h{hosts[2]}]",
                     f"flow.{name}.to=[h{hosts[3]},h{hosts[4]},h{hosts[5]}]",
                     f"flow.{name}.message={draw.choice([1, 700, 2048, 5001, 70000])}"]
    return [*settings, "flow.rc.ack_timeout=4"]


@pytest.mark.parametrize("seed", range(6))
def test_serialised_frames_change_no_result(verbena, seed):
    plain, serialised = (
        verbena.run("fat-tree:radix=4", *random_scenario(seed), f"run.serialize_frames={mode}")
        for mode in ("false", "true"))
    assert all(flow["goodput_gbps"] > 0 for flow in plain["flows"].values())
    assert plain["totals"]["dropped"] > 0
    assert outcome_of(plain) == outcome_of(serialised)


@pytest.mark.parametrize("example", ["parking-lot", "vl-high-limit"])
def test_serialised_frames_change_no_example(verbena, examples, example):
    """Without noise, ports are otherwise called directly and leave out flow-control events."""
    plain, serialised = (
        verbena.run(examples / f"{example}.toml", "run.warmup=0", "run.duration=500us",
                    f"run.serialize_frames={mode}") for mode in ("false", "true"))
    assert outcome_of(plain) == outcome_of(serialised)


@pytest.mark.parametrize("hardware, size, count", [
    ("auto", 4096, 2000), ("auto", 65536, 300), ("ideal", 512, 5000)])
def test_a_flow_agrees_with_perftest(verbena, up, hardware, size, count):
    """On real hardware a program's small messages wait for its CPU, and a flow's do not."""
    setting = f"fabric.hardware={hardware}"
    flow = verbena.run(STAR, setting, "flow.f.from=h1", "flow.f.to=h0", "flow.f.transport=rc",
                       f"flow.f.message={size}", "run.duration=1ms")["flows"]["f"]
    program = average_gbps(up(STAR, "--set", setting), "ib_write_bw", "-s", size, "-n", count,
                           "-m", 2048, "-Q", 1)
    assert program == approx(flow["goodput_gbps"], rel=0.02)


def test_a_vl_without_weight_stops_only_its_own_sl(verbena, up):
    config = verbena.write("opensm.conf", "qos TRUE\nqos_vlarb_high 0:0\n"
                           "qos_vlarb_low 0:64,1:0,2:64\nqos_sl2vl 0,1,2" + ",0" * 13 + "\n")
    fabric = up(STAR, "--set", f"sm.config={config}")
    port = free_port()
    stuck = ["ibv_rc_pingpong", "-l", 1, "-p", port]
    fabric.start(*stuck, host="h0")
    eventually(lambda: is_listening(port))
    client = fabric.start(*stuck, "h0", host="h1")
    eventually(lambda: not is_listening(port))
    for sl in (0, 2, 0):
        assert "50 iters" in client_and_server(fabric, ["ibv_rc_pingpong", "-l", sl, "-n", 50],
                                               client="h1")
    assert client.poll() is None


def test_a_programs_static_rate(up):
    gbps = average_gbps(up(STAR, *IDEAL), "ib_write_bw", "-n", 200, "--rate_limit=10",
                        "--rate_limit_type=HW")
    assert gbps == approx(7.9, rel=0.02)


def test_a_policys_rate_limit_reaches_a_program(verbena, up):
    policy = verbena.write("policy", "qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nrate-limit: 3\n"
                           "end-qos-level\nend-qos-levels\n")
    fabric = up(STAR, "--set", f"sm.qos_policy={policy}", *IDEAL)
    command = ["ib_write_bw", "-R", "-F", "--report_gbits", "-n", 200]
    launch = ("--clock", "sim")
    server = fabric.start(*command, host="h0", launch=launch)

    def connect():
        client = fabric.start(*command, "h0", host="h1", launch=launch,
                              stdout=subprocess.PIPE)
        return re.search(r"^ \d+ +\d+ +[\d.]+ +([\d.]+)", client.communicate()[0], re.MULTILINE)

    assert float(eventually(connect)[1]) == approx(7.9, rel=0.02)
    assert server.wait(timeout=60) == 0


def test_a_sink_slows_a_program(up):
    fabric = up(STAR, "--set", "sink.s.hosts=h0", "--set", "sink.s.rate=1Gb/s")
    assert average_gbps(fabric, "ib_send_bw", "-n", 200) == approx(1, rel=0.03)


def test_acks_do_not_starve_a_sender(verbena):
    """Host a1 sends to one host while it acknowledges 400 Gb/s from another."""
    left, right = [f"a{n}" for n in range(1, 5)], [f"b{n}" for n in range(1, 6)]
    switches = "".join(
        f'Switch 8 "{name}"\n' + "".join(f'[{n}] "{host}"[1]\n' for n, host in enumerate(hosts, 1))
        + trunk + "\n" for name, hosts, trunk in (("A", left, '[8] "B"[8]\n'), ("B", right, "")))
    net = "extspeed=8\nwidth=2\n" + switches + "".join(f'Hca 1 "{h}"\n\n' for h in left + right)
    flows = verbena.run(
        verbena.write("trunk.net", net), "fabric.mtu=4096", "run.warmup=1ms", "run.duration=2ms",
        "flow.fwd.from=a[1-4]", "flow.fwd.to=b[1-4]", "flow.fwd.pattern=shift", "flow.fwd.shift=0",
        "flow.back.from=b5", "flow.back.to=a1",
        *(f"flow.{name}.{key}" for name in ("fwd", "back")
          for key in ("transport=rc", "message=1MiB")))["flows"]
    assert min(sender["goodput_gbps"] for sender in flows["fwd"]["senders"]) >= 85
    assert flows["back"]["goodput_gbps"] > 390


@pytest.mark.parametrize("transport", ["rc", "uc", "ud"])
def test_messages_complete(verbena, transport):
    flow = verbena.run("star:hosts=6", "flow.f.from=h0", "flow.f.to=h[1-5]", "run.warmup=0",
                       "flow.f.pattern=sequence-once", "flow.f.message=2000",
                       f"flow.f.transport={transport}")["flows"]["f"]
    assert flow["messages"] == {"sent": 5, "received": 5, "failed": 0}


def test_a_message_fails_when_its_retries_run_out(verbena):
    flow = verbena.run(STAR, "flow.f.from=h0", "flow.f.to=h[1-2]", "flow.f.transport=rc",
                       "flow.f.pattern=sequence-once", "flow.f.ack_timeout=2", "run.warmup=0",
                       "run.duration=2ms", "fault.f.kind=link-down",
                       "fault.f.where=h2:1")["flows"]["f"]
    assert flow["messages"] == {"sent": 1, "received": 1, "failed": 1}


@pytest.mark.parametrize("outage_us", range(4200, 4420, 40))
def test_no_message_is_lost_unnoticed_after_many_failures(verbena, outage_us):
    """Each try fails in 66 us, so the outage ends at about the 64th, where a counter could wrap."""
    flow = verbena.run(STAR, "flow.f.from=h0", "flow.f.to=h1", "flow.f.transport=rc",
                       "flow.f.ack_timeout=1", "flow.f.load=0.1", "run.warmup=0",
                       "run.duration=7ms", "fault.f.kind=link-down", "fault.f.where=h1:1",
                       "fault.f.at=1ms", f"fault.f.until={1000 + outage_us}us")["flows"]["f"]
    assert 0 < flow["messages"]["sent"] <= flow["messages"]["received"]
    assert flow["messages"]["failed"] > 0
