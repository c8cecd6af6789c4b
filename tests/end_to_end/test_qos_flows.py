"""Flows send as the subnet administrator's path records say, whichever manager runs."""

import pytest
from pytest import approx

from support.live import tshark
from support.qos_files import flows, policy, sl2vl_table

MANAGERS = ["builtin", "opensm"]
HEADERS = ["infiniband.lrh.sl", "infiniband.bth.p_key", "infiniband.lrh.pktlen"]
TENANTS = """Default=0x7fff : ALL=limited, SELF=full ;
Red=0x11, defmember=full : 0x100003, 0x100005, 0x100007 ;
"""


def goodput(results):
    return {name: flow["goodput_gbps"] for name, flow in results["flows"].items()}


def unreachable(results):
    return [finding["text"] for finding in results["findings"] if finding["kind"] == "unreachable"]


def data_headers(verbena):
    """The SL, P_Key and payload of each kind of large packet in the one capture."""
    [capture] = (verbena.folder / "out").glob("*.pcap")
    rows = tshark(capture, "infiniband.lrh.pktlen > 100", *HEADERS)
    return {(int(sl, 0), int(pkey, 0), int(words, 0) * 4 // 256 * 256) for sl, pkey, words in rows}


def test_the_example(verbena, examples):
    results = verbena.run(examples / "qos" / "scenario.toml")
    assert goodput(results) == approx(
        {"plain": 5.27, "backup": 10.53, "database": 15.80, "guest": 0}, rel=0.01)
    [text] = unreachable(results)
    assert "Flow guest" in text and "h4 to h0" in text
    assert results["totals"]["dropped"] == 0


@pytest.mark.parametrize("manager, transport", [
    ("builtin", "uc"), ("builtin", "ud"), ("builtin", "rc"), ("opensm", "rc")])
def test_each_receiver_gets_the_sl_mtu_and_pkey_of_its_path(verbena, manager, transport):
    text = policy(groups=[("Far", "h3")],
                  levels=[dict(name="Small", sl=3, mtu_limit=3, pkey=0x11)],
                  rules=[dict(destination="Far", service_id="0x8000000000000001",
                              qos_level_name="Small")])
    results = verbena.run(
        "star:hosts=4", f"sm.manager={manager}", "sm.qos_policy=" + verbena.write("policy", text),
        "sm.partitions=" + verbena.write("partitions", TENANTS),
        *flows(a=("h1", "[h0,h3]", "service_id=0x8000000000000001", f"transport={transport}")),
        options=["--capture", "h1:1"])
    assert data_headers(verbena) == {(0, 0x7FFF, 2048), (3, 0x8011, 1024)}
    assert goodput(results)["a"] > 30 and results["totals"]["dropped"] == 0


def test_tcp_takes_its_sl_from_the_policy_unless_it_has_its_own(verbena):
    text = policy(levels=[dict(name="Web", sl=5)], rules=[dict(qos_class=7, qos_level_name="Web")])
    verbena.run("star:hosts=3", "sm.qos_policy=" + verbena.write("policy", text),
                *flows(a=("h1", "h0", "transport=tcp", "qos_class=7"),
                       b=("h1", "h2", "transport=tcp", "qos_class=7", "sl=2")),
                options=["--capture", "h1:1"])
    assert {sl for sl, _, _ in data_headers(verbena)} == {5, 2}


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_rate_limit_paces_the_sender(verbena, manager):
    text = policy(levels=[dict(name="Slow", sl=1, rate_limit=3)],
                  rules=[dict(qos_class=1, qos_level_name="Slow")])
    results = verbena.run(
        "star:hosts=8", f"sm.manager={manager}", "sm.qos_policy=" + verbena.write("policy", text),
        "run.duration=1ms",
        *flows(uc=("h0", "h1", "qos_class=1"), rc=("h2", "h3", "qos_class=1", "transport=rc"),
               free=("h4", "h5"), tcp=("h6", "h7", "qos_class=1", "transport=tcp")))
    assert goodput(results) == approx(
        {"uc": 31.6 / 4, "rc": 31.6 / 4, "tcp": 31.6 / 4, "free": 31.6}, rel=0.01)


@pytest.mark.parametrize("manager", MANAGERS)
def test_flows_stay_inside_their_partition(verbena, manager):
    results = verbena.run(
        "star:hosts=5", f"sm.manager={manager}", "sm.partitions=" + verbena.write("parts", TENANTS),
        *flows(all=("h[1-4]", "h[1-4]", "load=0.2"),
               news=("h1", "h[2-4]", "pattern=multicast", "pkey=0x11", "load=0.2")))
    for name in ("all", "news"):
        *members, outsider = [host["goodput_gbps"] for host in results["flows"][name]["receivers"]]
        assert min(members) > 3 and outsider == 0
    pairs, multicast = unreachable(results)
    assert "6 pairs of hosts" in pairs and "1 pair of hosts, from h1 to h4" in multicast


def test_hosts_of_a_kind_share_their_answers(verbena):
    """With 128 hosts, only a few of the 16,256 pairs ask."""
    text = policy(groups=[("Quiet", "h5", "h70", "h99"), ("Loud", "h1", "h2")],
                  levels=[dict(name="None", sl=1, pkey=0x11)],
                  rules=[dict(source="Loud", destination="Quiet", qos_level_name="None")])
    verbena.write("parts", TENANTS.replace("limited", "full"))
    results = verbena.run(
        "fat-tree:radix=16", "sm.qos_policy=" + verbena.write("policy", text), "run.duration=10us",
        "run.warmup=0", "sm.partitions=parts", options=["--capture", "h0:1"])
    [text] = unreachable(results)
    assert "6 pairs of hosts, such as h1 to h5" in text
    [capture] = (verbena.folder / "out").glob("*.pcap")
    assert 0 < len(tshark(capture, "infiniband.pathrecord.dlid")) < 100


def test_a_scope_that_drops_an_sl_sets_a_host_apart(verbena):
    text = policy(groups=[("Deaf", "h50")], default=dict(sl=1),
                  sl2vl=[dict(across_to="Deaf", sl2vl_table=sl2vl_table(0, 15))])
    results = verbena.run("fat-tree:radix=16", "sm.qos_policy=" + verbena.write("policy", text),
                          "run.duration=10us", "run.warmup=0")
    [text] = unreachable(results)
    assert "127 pairs of hosts, such as h0 to h50" in text and results["totals"]["dropped"] == 0


def test_queries_that_starve_are_told_from_refusals(verbena):
    verbena.write("policy", policy(groups=[dict(name="All", node_type="ALL")], default=dict(sl=1),
                                   vlarb=[dict(group="All", vlarb_high="0:0", vlarb_low="1:64")]))
    [text] = unreachable(verbena.run("star:hosts=8", "sm.qos_policy=policy"))
    assert "49 pairs of hosts" in text and "did not answer" in text
    assert "VL0 has weight 0" in verbena("qos", "check", "policy").stdout


def test_without_a_policy_nobody_asks(verbena):
    verbena.run("star:hosts=3", options=["--capture", "h1:1"])
    [capture] = (verbena.folder / "out").glob("*.pcap")
    assert tshark(capture, "infiniband.mad.mgmtclass == 3") == []


@pytest.mark.parametrize("keys, complaint", [
    (["pkey=0x8000"], "low 15 bits"), (["pkey=0x10000"], "0 to 0xffff"),
    (["qos_class=4096"], "0 to 0xfff,"), (["service_id=-1"], "whole number"),
    (["pkey=1", "transport=tcp"], "cannot be set for TCP")])
def test_bad_keys(verbena, keys, complaint):
    sets = [word for setting in flows(a=("h0", "h1", *keys)) for word in ("--set", setting)]
    assert complaint in verbena("run", "star:hosts=2", *sets, status=2).stderr
