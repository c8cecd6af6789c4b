"""ibccquery, ibccconfig and RDMA programs on a fabric with congestion control."""

import re

import pytest

from support.live import client_and_server, eventually, fields

OPTIONS = """congestion_control TRUE
cc_sw_cong_setting_control_map 0x17
cc_sw_cong_setting_victim_mask 0x10000001e
cc_sw_cong_setting_credit_mask 0x6
cc_sw_cong_setting_threshold 0x0b
cc_sw_cong_setting_packet_size 3
cc_sw_cong_setting_marking_rate 258
cc_ca_cong_setting_port_control 1
cc_ca_cong_setting_control_map 0x8001
cc_ca_cong_setting_ccti_timer 15 300
cc_ca_cong_setting_ccti_increase 15 7
cc_ca_cong_setting_trigger_threshold 15 9
cc_ca_cong_setting_ccti_min 15 2
cc_ca_cong_setting_ccti_timer 3 44
cc_cct """ + ",".join(f"{n % 4}:{n * 100}" for n in range(100))


def values(text, name):
    return [int(value, 0) for value in re.findall(rf"^{name}:\.*(\w+)", text, re.MULTILINE)]


def switch_lid(fabric, name="sw0"):
    return fabric.ctl("regs", name, "address")["port[0].address"]["lid"]


@pytest.mark.parametrize("manager", ["builtin", "opensm", "verbena-sm"])
def test_ibccquery_reads_back_what_a_manager_set(verbena, up, manager):
    conf = verbena.write("opensm.conf", OPTIONS)
    if manager == "verbena-sm":
        fabric = up("star:hosts=36", "--sm", "none")
        fabric.start(verbena.program.with_name("verbena-sm"), "--config", conf)
        eventually(lambda: all("pacing.control[1]" in fabric.ctl("regs", f"h{n}", "control")
                               for n in range(36)))
    else:
        fabric = up("star:hosts=36", "--set", f"sm.manager={manager}", "--set", f"sm.config={conf}")
    switch, host = switch_lid(fabric), fabric.lid("h3")

    said = fabric("ibccquery", "SS", switch)
    expected = {"Control_Map": 0x17, "Threshold": 11, "Packet_Size": 3, "Marking_Rate": 258}
    assert {name: values(said, name)[0] for name in expected} == expected
    assert int(fields(said)["Victim_Mask"], 16) == 0x10000001e
    assert int(fields(said)["Credit_Mask"], 16) == 6
    assert values(fabric("ibccquery", "SP", switch), "Threshold") == [11] * 37
    outputs = fabric.ctl("regs", "sw0", "output")
    assert [port for port in range(37) if outputs[f"marking.output[{port}]"]["as_victim"]] == [
        1, 2, 3, 4, 32]

    said = fabric("ibccquery", "CS", host)
    assert values(said, "Port_Control") == [1]
    expected = {"CCTI_Timer": 300, "CCTI_Increase": 7, "Trigger_Threshold": 9, "CCTI_Min": 2}
    for name, value in expected.items():
        assert values(said, name) == [0] * 15 + [value]
    said = fabric("ibccquery", "CT", host)
    assert values(said, "CCT_Shift") == [n % 4 for n in range(100)]
    assert values(said, "CCT_Multiplier") == [n * 100 for n in range(100)]


def test_ibccconfig(up):
    fabric = up("star:hosts=36")
    switch, host = switch_lid(fabric), fabric.lid("h3")
    assert values(fabric("ibccquery", "CI", host), "ControlTableCap") == [2]
    assert fields(fabric("ibccquery", "CP", host))["ClassVersion"] == "2"
    assert values(fabric("ibccquery", "TI", switch), "Timestamp")[0] > 0

    fabric("ibccconfig", "SS", switch, 0x14, "0x0", "0x0", 5, 0, 0, "0:0", 1)
    fabric("ibccconfig", "SS", switch, 0x10, "0x0", "0x0", 9, 0, 0, "0:0", 2)  # the rate alone
    fabric("ibccconfig", "SP", switch, 20, 1, 0, 12, 0, 7)
    said = fabric("ibccquery", "SP", switch)
    assert values(said, "Threshold") == [5] * 20 + [12] + [5] * 16
    assert values(said, "Cong_Parm_Marking_Rate") == [2] * 20 + [7] + [2] * 16

    for refused in (["SP", switch, 1, 1, 1, 3, 0, 0], ["CS", switch, 0, 1, 1, 1, 1, 1],
                    ["CT", host, 128, 2, "0:1"]):
        assert "failed" in fabric("ibccconfig", *refused, status=255)

    fabric("ibccconfig", "CK", host, 0x1234, 1, 0, 0)
    fabric("ibccquery", "-t", 20, "CI", host, status=255)
    assert values(fabric("ibccquery", "-c", 0x1234, "CK", host), "CC_KeyViolations")[0] > 0


def test_logs_name_the_root_and_the_path(verbena, examples, up):
    conf = verbena.write("opensm.conf", "congestion_control TRUE\n"
                                        "cc_ca_cong_setting_trigger_threshold 0 5\n")
    fabric = up(examples / "parking-lot.toml", "--set", "congestion.control=ib",
                "--set", f"sm.config={conf}")
    eventually(lambda: fabric.ctl("regs", "B", "log_events")["marking.log_events"]["value"] > 20)
    hot = fabric.lid("H5")
    said = fabric("ibccquery", "CL", switch_lid(fabric, "B"), host="H4")
    assert int(fields(said)["PortMap"], 16) == 1 << 2 and values(said, "DLID") == [hot] * 15
    said = fabric("ibccquery", "CL", fabric.lid("H6"), host="H4")
    assert set(values(said, "Remote_LID_CN_Entry")) == {hot}


def test_a_node_that_was_reset_is_set_again(verbena, up):
    fabric = up("star:hosts=2", "--set", "congestion.control=ib")
    for node, register, name in (("h1", "control", "pacing.control[1]"),
                                 ("sw0", "output", "marking.output[1]")):
        before = fabric.ctl("regs", node, register)[name]
        fabric.ctl("pause")
        fabric.ctl("reset", node)
        assert name not in fabric.ctl("regs", node, register)
        fabric.ctl("resume")
        eventually(lambda: fabric.ctl("regs", node, register).get(name) == before)


@pytest.mark.parametrize("scheme", ["ib", "receiver-driven"])
@pytest.mark.parametrize("program", ["ib_write_bw", "ib_read_bw"])
def test_a_program_hears_of_congestion(up, scheme, program):
    sender, receiver = ("h7", "h0") if program == "ib_write_bw" else ("h0", "h7")
    fabric = up("star:hosts=8", "--set", f"congestion.control={scheme}",
                "--set", "flow.load.from=h[1-2]", "--set", f"flow.load.to={receiver}")
    client_and_server(fabric, [program, "-F", "-n", 100])
    heard = fabric.ctl("regs", sender, "notices_received")
    assert sum(count["value"] for count in heard.values()) > 5


@pytest.mark.parametrize("program, sender", [("ib_write_bw", "h7"), ("ib_read_bw", "h0")])
def test_a_program_keeps_to_its_gap(up, program, sender):
    fabric = up("star:hosts=8")
    fabric("ibccconfig", "CT", fabric.lid(sender), 1, 0, "0:0", "0:3")
    fabric("ibccconfig", "CS", fabric.lid(sender), 0, 1, 0, 0, 0, 1)
    said = client_and_server(fabric, [program, "-F", "-n", 100, "--report_gbits"],
                             launch=["--clock", "sim"])
    average = float(re.search(r"^ 65536 +100 +\S+ +(\S+)", said, re.MULTILINE)[1])
    assert average == pytest.approx(31.6 / 4, rel=0.04)
