"""Both schemes of congestion control, judged by their figures and by tshark."""

import pytest
from pytest import approx

from support.live import tshark

both_schemes = pytest.mark.parametrize("scheme", ["ib", "receiver-driven"])
both_speeds = pytest.mark.parametrize("link, scale", [("4xQDR", 1), ("4xEDR", 100 / 32)])
FECN, BECN = 0x80, 0x40
CNP, RC_ACK = 128, 17


def goodput(results):
    return {name: flow["goodput_gbps"] for name, flow in results["flows"].items()}


def parking_lot(verbena, examples, *settings, **more):
    return verbena.run(examples / "parking-lot.toml", *settings, **more)


def check_figures(results, scale=1):
    rates = goodput(results)
    assert rates["victim"] >= 15 * scale and rates["far"] + rates["near"] >= 29 * scale, rates
    assert results["totals"]["dropped"] == 0


def config(verbena, *lines):
    return "sm.config=" + verbena.write("cc.conf", "\n".join(["congestion_control TRUE", *lines]))


@both_schemes
@both_speeds
def test_parking_lot(verbena, examples, scheme, link, scale):
    check_figures(parking_lot(verbena, examples, f"congestion.control={scheme}",
                              f"fabric.link={link}"), scale)


@both_schemes
@pytest.mark.parametrize("transport", ["ud", "rc", "tcp", "iwarp"])
def test_every_transport_frees_the_victim(verbena, examples, scheme, transport):
    size = "2KiB" if transport == "ud" else "64KiB"
    hot = [f"flow.{name}.{key}" for name in ("far", "near")
           for key in (f"transport={transport}", f"message={size}")]
    results = parking_lot(verbena, examples, f"congestion.control={scheme}", *hot,
                          "run.duration=5ms")
    rates = goodput(results)
    assert rates["victim"] >= 15 and rates["far"] + rates["near"] >= 27.5, rates


@both_schemes
def test_on_the_riscv_core(verbena, examples, scheme):
    check_figures(parking_lot(verbena, examples, f"congestion.control={scheme}",
                              "firmware.cpu=riscv"))


@both_schemes
@both_speeds
def test_incast_of_32_spares_a_bystander(verbena, scheme, link, scale):
    """Half of the senders share its trunk, so its fair share is 15.8 Gb/s."""
    text = ""
    for switch, other, hosts in (("A", "B", range(17)), ("B", "A", range(17, 35))):
        text += f'Switch 20 "{switch}"\n[20] "{other}"[20]\n'
        text += "".join(f'[{port}] "h{host}"[1]\n' for port, host in enumerate(hosts, 1)) + "\n"
        text += "".join(f'Hca 1 "h{host}"\n[1] "{switch}"[{port}]\n\n'
                        for port, host in enumerate(hosts, 1))
    senders = ",".join(f"h{host}" for host in range(1, 33))
    results = verbena.run(verbena.write("trunk.net", text), f"fabric.link={link}",
                          f"congestion.control={scheme}", "run.warmup=10ms", "run.duration=20ms",
                          "flow.victim.from=h0", "flow.victim.to=h33",
                          f"flow.incast.from=[{senders}]", "flow.incast.to=h34")
    rates = goodput(results)
    assert rates["victim"] >= 12.5 * scale and rates["incast"] >= 29 * scale, rates


@both_schemes
@both_speeds
def test_incast_of_32_is_fair_with_short_queues(verbena, scheme, link, scale):
    incast = verbena.run("star:hosts=33", f"fabric.link={link}", f"congestion.control={scheme}",
                         "run.warmup=10ms", "run.duration=20ms", "flow.a.to=h0")["flows"]["a"]
    assert incast["goodput_gbps"] > 30.5 * scale
    shares = [host["goodput_gbps"] for host in incast["senders"]]
    assert shares == approx([incast["goodput_gbps"] / 32] * 32, rel=0.25)
    assert incast["latency_ns"]["mean"] < 15_000 / scale  # 398 us without control


@both_schemes
@pytest.mark.parametrize("senders, link, gbps, mtu, warmup", [
    (249, "4xQDR", 32, 2048, "30ms"), (249, "4xEDR", 100, 4096, "20ms"),
    (128, "4xNDR", 400, 4096, "5ms")])
def test_the_defaults_hold_a_large_incast(verbena, scheme, senders, link, gbps, mtu, warmup):
    without, held = (
        verbena.run(f"star:hosts={senders + 1}", "fabric.hardware=auto", f"fabric.link={link}",
                    f"fabric.mtu={mtu}", "flow.a.to=h0", "flow.a.transport=rc",
                    "flow.a.message=1MiB", f"congestion.control={control}", f"run.warmup={warmup}",
                    "run.duration=5ms")["flows"]["a"] for control in ("off", scheme))
    assert held["goodput_gbps"] > 0.9 * gbps
    assert held["latency_ns"]["mean"] < without["latency_ns"]["mean"] / 10


@both_schemes
def test_a_flow_through_two_roots_keeps_a_share(verbena, examples, scheme):
    assert goodput(parking_lot(verbena, examples, f"congestion.control={scheme}"))["far"] > 8


@both_schemes
@pytest.mark.parametrize("link, scale", [("4xQDR", 1), ("4xEDR", 100 / 32), ("4xNDR", 400 / 32)])
@pytest.mark.parametrize("traffic", [["pattern=shift", "transport=rc"], ["load=0.7"]], ids=str)
def test_no_cost_without_congestion(verbena, scheme, link, scale, traffic):
    settings = ["fat-tree:radix=8,levels=2", f"fabric.link={link}", "run.duration=1ms",
                *(f"flow.all.{key}" for key in traffic)]
    without = goodput(verbena.run(*settings))["all"]
    assert without > 32 * 21 * scale
    assert goodput(verbena.run(*settings, f"congestion.control={scheme}"))["all"] > 0.98 * without


@both_schemes
def test_a_slow_host_is_a_root(verbena, examples, scheme):
    results = parking_lot(verbena, examples, f"congestion.control={scheme}",
                          "flow.near.load=0.001", "sink.slow.hosts=H5", "sink.slow.rate=8Gb/s")
    rates = goodput(results)
    assert rates["victim"] > 20 and rates["far"] > 7, rates


@both_schemes
def test_senders_recover(verbena, scheme):
    results = verbena.run("star:hosts=3", f"congestion.control={scheme}", "run.warmup=10ms",
                          "flow.stays.from=h1", "flow.stays.to=h0", "flow.ends.from=h2",
                          "flow.ends.to=h0", "flow.ends.pattern=sequence-once",
                          "flow.ends.message=4MiB", "run.duration=1ms",
                          status=1)  # as one flow ends in the warm-up
    assert goodput(results) == approx({"stays": 31.6, "ends": 0}, rel=0.005)


@pytest.mark.parametrize("transport", ["uc", "rc"])
@pytest.mark.parametrize("entry, share", [("0:3", 1 / 4), ("3:4", 2 / 3), ("1:31", 2 / 33)])
def test_a_table_entry_is_a_gap(verbena, transport, entry, share):
    floor = config(verbena, f"cc_cct 0:0,{entry},0:99", "cc_ca_cong_setting_ccti_min 1 1")
    results = verbena.run("star:hosts=4", "congestion.control=ib", floor, "run.duration=5ms",
                          "flow.held.from=h0", "flow.held.to=h1", "flow.held.sl=1",
                          f"flow.held.transport={transport}",
                          "flow.free.from=h2", "flow.free.to=h3")
    assert goodput(results) == approx({"held": 31.6 * share, "free": 31.6}, rel=0.01)


@pytest.mark.parametrize("transport", ["uc", "rc"])
def test_a_limiter_holds_one_path_or_a_whole_sl(verbena, transport):
    def bystander(port_control):
        return goodput(verbena.run(
            "star:hosts=6", "congestion.control=ib", "run.warmup=5ms", "run.duration=5ms",
            config(verbena, f"cc_ca_cong_setting_port_control {port_control}"),
            "flow.hot.from=h[1-4]", "flow.hot.to=h0", "flow.cold.from=h1", "flow.cold.to=h5",
            f"flow.hot.transport={transport}", f"flow.cold.transport={transport}"))["cold"]

    assert bystander(0) > 20 and bystander(1) < 16


def frames(verbena, port):
    """The opcode, marks and payload of each packet that is no MAD."""
    found = tshark(verbena.folder / "out" / f"{port}.pcap", "infiniband.bth && !infiniband.mad",
                   "infiniband.bth.opcode", "infiniband.bth")
    return [(int(opcode), int(bth[8:10], 16)) for opcode, bth in found]


@pytest.mark.parametrize("transport, answer", [("uc", CNP), ("rc", RC_ACK)])
def test_each_fecn_gets_a_becn(verbena, examples, transport, answer):
    results = parking_lot(verbena, examples, "congestion.control=ib", "run.warmup=0",
                          "run.duration=300us", f"flow.far.transport={transport}",
                          f"flow.near.transport={transport}",
                          options=["--capture", "H5:1", "--capture", "H4:1"])
    assert results["totals"]["dropped"] == 0
    seen = frames(verbena, "H5-1")
    marked = sum(1 for _, marks in seen if marks & FECN)
    answers = [opcode for opcode, marks in seen if marks & BECN]
    assert marked > 50 and set(answers) == {answer} and len(answers) == approx(marked, abs=2)
    assert tshark(verbena.folder / "out" / "H5-1.pcap", "_ws.malformed") == []


def test_marking_rate_and_packet_size_thin_the_marks(verbena):
    def share(*lines):
        verbena.run("star:hosts=3", "congestion.control=ib",
                    config(verbena, "cc_cct (null)", *lines),
                    "flow.a.from=h[1-2]", "flow.a.to=h0", options=["--capture", "h0:1"])
        data = [marks for opcode, marks in frames(verbena, "h0-1") if opcode != CNP][100:]
        return data.count(FECN) / len(data)

    assert share("cc_sw_cong_setting_packet_size 33") == 1
    assert share("cc_sw_cong_setting_packet_size 34") == 0
    assert share("cc_sw_cong_setting_marking_rate 3") == approx(0.25, abs=0.09)


def test_all_three_notices(verbena, examples):
    parking_lot(verbena, examples, "congestion.control=receiver-driven", "run.warmup=0",
                "run.duration=1ms", "switch.buffer_per_vl=16KiB",
                options=["--capture", "H1:1", "--capture", "H6:1"])

    def count(port, verdict):
        return len(tshark(verbena.folder / "out" / f"{port}.pcap",
                          f"infiniband.bth.opcode == {CNP} && frame[20] == {verdict:02x}"))

    assert count("H6-1", 1) and count("H6-1", 3) and not count("H6-1", 2)
    assert count("H1-1", 2)


def test_off_overrides_the_file(verbena, examples):
    brief = ["run.warmup=1ms", "run.duration=1ms"]
    off = parking_lot(verbena, examples, *brief, f"sm.config={examples / 'parking-lot.conf'}",
                      "congestion.control=off")
    assert off["flows"] == parking_lot(verbena, examples, *brief)["flows"]


def test_opensm_sets_the_same(verbena, examples):
    options = f"sm.config={examples / 'parking-lot.conf'}"
    ours = parking_lot(verbena, examples, options)
    theirs = parking_lot(verbena, examples, options, "sm.manager=opensm")
    check_figures(ours)
    check_figures(theirs)
    assert goodput(theirs) == approx(goodput(ours), rel=0.1)


@both_schemes
def test_opensm_gets_the_defaults(verbena, examples, scheme):
    check_figures(parking_lot(verbena, examples, f"congestion.control={scheme}",
                              "sm.manager=opensm"))


@pytest.mark.parametrize("line, cause", [
    ("congestion_control true", "in capitals"),
    ("cc_sw_cong_setting_threshold 16", "from 0 to 15"),
    ("cc_sw_cong_setting_victim_mask 0xfg", "hexadecimal"),
    ("cc_sw_cong_setting_victim_mask " + "f" * 65, "up to 64"),
    ("cc_ca_cong_setting_ccti_timer 150", "an SL and a value"),
    ("cc_ca_cong_setting_ccti_min 16 0", "the SL must be"),
    ("cc_cct 0:0,4:1", "a shift must be"),
    ("cc_cct 0:0,7", "SHIFT:MULTIPLIER"),
    ("cc_cct " + ",".join(["0:1"] * 129), "holds 128")], ids=lambda text: text[:32])
def test_bad_options(verbena, line, cause):
    said = verbena("run", "star:hosts=2", "--set", config(verbena, line), status=2).stderr
    assert "cc.conf:2" in said and cause in said


@pytest.mark.parametrize("line, warning", [
    ("", "no switch will mark"),
    ("", "no sender will slow down"),
    ("cc_ca_cong_setting_control_map 4\ncc_ca_cong_setting_ccti_increase 2 1",
     "SL2 has no ccti_timer"),
    ("cc_sw_cong_setting_treshold 3", "cc_sw_cong_setting_threshold"),
    ("cc_cct 0:0,0:1\ncongestion_control FALSE", "no effect without")])
def test_likely_mistakes(verbena, line, warning):
    assert warning in verbena("run", "star:hosts=2", "--set", config(verbena, line)).stderr
