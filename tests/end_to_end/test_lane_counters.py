"""The counters for each SL and VL, read with Debian's perfquery."""

import re

from support.live import eventually, fields

PACKETS = 1024  # in 2 MiB
WORDS = PACKETS * 2072 // 4
MAD_WORDS = 288 // 4


def lanes(fabric, option, *where, host="h4"):
    """The counters that are not 0, by SL or VL."""
    found = re.findall(r"^[A-Za-z]+(\d+):\.*(\d+)$", fabric("perfquery", option, *where, host=host),
                       re.MULTILINE)
    assert len(found) == 16
    return {int(lane): int(count) for lane, count in found if count != "0"}


def switch_lid(fabric, name):
    return fabric.ctl("regs", name, "address")["port[0].address"]["lid"]


def test_traffic_is_counted_by_sl_and_vl(verbena, up):
    config = verbena.write("opensm.conf", "qos TRUE\nqos_sl2vl 0,0,0,0,0,2,0,0,0,1,0,0,0,0,0,0\n")
    keys = [f"flow.{name}.{key}" for name, sl in (("h1", 5), ("h2", 9), ("h3", 9))
            for key in (f"from={name}", "to=h0", f"sl={sl}", "pattern=sequence-once",
                        "message=2MiB")]
    fabric = up("star:hosts=5", "--set", "sm.host=h4", "--set", f"sm.config={config}",
                *(word for key in keys for word in ("--set", key)))
    eventually(lambda: fabric.ctl("status")["totals"]["delivered"] == 3 * PACKETS)
    switch, sink = switch_lid(fabric, "sw0"), fabric.lid("h0")

    total = fabric("perfquery", switch, 1, host="h4")
    sent = lanes(fabric, "--xmtsl", switch, 1)
    assert sum(sent.values()) == int(fields(total)["PortXmitData"])
    assert sent.pop(0) % MAD_WORDS == 0 and sent == {5: WORDS, 9: 2 * WORDS}
    received = lanes(fabric, "--rcvsl", sink, 1)
    assert received.pop(0) % MAD_WORDS == 0 and received == sent
    packets = lanes(fabric, "--vloppackets", sink, 1)
    smps = packets.pop(15)
    assert packets == {0: 4, 1: 2 * PACKETS, 2: PACKETS}  # each query is two MADs
    assert lanes(fabric, "--vlopdata", sink, 1) == {0: 6 * MAD_WORDS, 1: 2 * WORDS, 2: WORDS,
                                                    15: smps * MAD_WORDS}
    assert lanes(fabric, "--vlxmitcounters", fabric.lid("h2"), 1) == {1: 0xFFFF}
    assert lanes(fabric, "--swportvlcong", switch, 1) == {}

    fabric("perfquery", "--xmtsl", "-R", switch, 1, hex(1 << 9 | 1), host="h4")
    assert lanes(fabric, "--xmtsl", switch, 1) == {5: WORDS}
    fabric.ctl("reset", "h0")
    eventually(lambda: fabric.ctl("status")["inactive_links"] == [])
    assert set(lanes(fabric, "--rcvsl", fabric.lid("h0"), 1)) == {0}


def test_adapters_count_congestion_marks(examples, up):
    fabric = up(examples / "parking-lot.toml", "--set", "congestion.control=ib")
    eventually(lambda: lanes(fabric, "--slrcvbecn", fabric.lid("H6"), 1, host="H4"))
    assert set(lanes(fabric, "--slrcvfecn", fabric.lid("H5"), 1, host="H4")) == {0}
    assert lanes(fabric, "--slrcvfecn", fabric.lid("H6"), 1, host="H4") == {}


def test_a_stalled_vl_counts_its_discards(verbena, up):
    config = verbena.write("opensm.conf", "qos TRUE\nleaf_head_of_queue_lifetime 2\n")
    keys = ["sm.host=h4", f"sm.config={config}", "sink.dead.hosts=h0", "sink.dead.rate=1Mb/s",
            "flow.a.from=h1", "flow.a.to=h0", "flow.a.sl=3", "flow.a.pattern=sequence-once",
            "flow.a.message=2MiB"]
    fabric = up("star:hosts=5", "--sm", "opensm",
                *(word for key in keys for word in ("--set", key)))
    switch = switch_lid(fabric, "sw0")
    eventually(lambda: 0 < (dropped := fabric.ctl("status")["totals"]["dropped"])
               and lanes(fabric, "--swportvlcong", switch, 1) == {3: dropped})
