TRIANGLE = """
switchguid=0xa
Switch 3 "A" # "A" base port 0 lid 11 lmc 0
[2] "B"[3]

switchguid=0xb
Switch 3 "B" # "B" base port 0 lid 12 lmc 0
[2] "C"[3]

switchguid=0xc
Switch 3 "C" # "C" base port 0 lid 13 lmc 0
[2] "A"[3]

Hca 1 "a"
[1] "A"[1] # lid 1 lmc 0 "A" lid 11 4xQDR

Hca 1 "b"
[1] "B"[1] # lid 2 lmc 0 "B" lid 12 4xQDR
"""
A_TO_B = ["flow.f.from=a", "flow.f.to=b"]


def with_routes_to_b(verbena, **ports):
    dump = "".join(f"Unicast lids [0-13] of switch Lid 1 guid 0x{name} ('{name}'):\n"
                   f"0x0002 {port:03}\n13 lids dumped\n" for name, port in ports.items())
    return [verbena.write("triangle.net", TRIANGLE), *A_TO_B,
            "fabric.routes=" + verbena.write("lfts.dump", dump)]


def cause_of_silence(results):
    """The one finding that explains why a flow delivered nothing."""
    assert "no-delivery" in [finding["kind"] for finding in results["findings"]]
    [cause] = [finding for finding in results["findings"]
               if finding["kind"] not in ("no-delivery", "packet-loss")]
    return cause


def test_loaded_routes_are_followed(verbena):
    results = verbena.run(*with_routes_to_b(verbena, A=3, C=3, B=1))
    assert results["findings"] == []
    used = {f"{port['node']}:{port['port']}" for port in results["ports"] if port["xmit_packets"]}
    assert used == {"a:1", "A:3", "C:3", "B:1"}


def test_routing_loop(verbena):
    results = verbena.run(*with_routes_to_b(verbena, A=2, B=2, C=2), "flow.f.load=0.01")
    finding = cause_of_silence(results)
    assert (finding["kind"], finding["ports"]) == ("routing-loop", ["A:2", "B:2", "C:2"])
    assert results["totals"]["delivered"] == 0


def test_a_hole_in_the_tables(verbena):
    results = verbena.run(*with_routes_to_b(verbena, A=3, B=1))
    finding = cause_of_silence(results)
    assert finding["kind"] == "unreachable"
    assert "from a to b (LID 2) ends at C, which has no entry" in finding["text"]
    assert results["totals"]["dropped"] > 0


def test_hosts_on_an_island(verbena):
    island = 'Switch 2 "D"\n[1] "lost"[1]\n\nHca 1 "lost"\n\n'
    results = verbena.run(verbena.write("split.net", island + TRIANGLE))
    cause, finding = results["findings"]
    assert cause["kind"] == "separate-subnet" and "1 switch (D)" in cause["text"]
    assert finding["kind"] == "unreachable" and finding["text"].endswith(": lost.")
    assert results["flows"]["uniform"]["goodput_gbps"] > 60


def with_qos(verbena, options):
    return verbena.run("star:hosts=3", "flow.high.from=h1", "flow.high.to=h0", "flow.low.from=h2",
                       "flow.low.to=h0", "flow.low.sl=1",
                       "sm.config=" + verbena.write("opensm.conf", "qos TRUE\n" + options))


def test_no_high_limit_starves_the_low_table(verbena):
    finding = cause_of_silence(with_qos(verbena, "qos_high_limit 255\n"))
    assert (finding["kind"], finding["ports"]) == ("starved-vl", ["sw0:1"])
    assert "high limit of 255" in finding["text"] and "flow low" in finding["text"]


def test_an_sl_without_a_vl(verbena):
    for prefix, port in (("qos_ca", "h2:1"), ("qos_swe", "sw0:1")):
        results = with_qos(verbena, f"{prefix}_sl2vl 0,15,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n")
        finding = cause_of_silence(results)
        assert (finding["kind"], finding["ports"]) == ("unreachable", [port])
        assert "SL1 maps to VL15" in finding["text"]
        assert results["flows"]["low"]["goodput_gbps"] == 0 < results["totals"]["dropped"]
