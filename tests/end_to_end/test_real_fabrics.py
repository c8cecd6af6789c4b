import pytest

BRIEF = ["run.warmup=5us", "run.duration=20us"]
# Behind a few SDR links, the worst-placed hosts of the small fabrics wait long for their turn.
LONG = ["run.duration=3ms"]


def assert_lossless(results):
    # Uniform traffic overloads their slow and oversubscribed links.
    assert {finding["kind"] for finding in results["findings"]} <= {
        "missing-uplink", "uneven-oversubscription", "slow-link", "route-imbalance",
        "congestion-root", "not-settled"}
    assert results["totals"]["dropped"] == 0
    flow = results["flows"]["uniform"]
    assert len(flow["senders"]) == results["fabric"]["hosts"]
    assert min(host["goodput_gbps"] for host in flow["senders"]) > 0


@pytest.mark.parametrize("name, counts", [
    ("topograph-ndr.topo", (40, 582, 1114)),
    ("ufm-hdr-director-putty.topo", (400, 2328, 8723)),
    ("hwloc-plafrim.topo", (9, 125, 201)),
    ("loginoff.topo", (8, 144, 192)),
    ("ibtopotool-nvidia.topo", (2, 6, 10)),
    ("manpage-2007-grouped.topo", (2, 4, 7)),
    ("ibsim-2sw2path4hca2port.net", (2, 2, 6)),
])
def test_uniform_traffic(verbena, fabrics, name, counts):
    results = verbena.run(fabrics / name, *(BRIEF if counts[1] > 500 else LONG))
    fabric = results["fabric"]
    assert (fabric["switches"], fabric["adapters"], fabric["links"]) == counts
    assert_lossless(results)
    # The links trained to the rates that the file gives.
    trained = [port["link"] for port in results["ports"]]
    assert {rate: trained.count(rate) / 2 for rate in set(trained)} == fabric["link_rates"]


@pytest.mark.parametrize("name, routes", [
    ("hwloc-plafrim.topo", "hwloc-plafrim.ibroute"),
    ("ibtopotool-nvidia.topo", "ibtopotool-nvidia.dump_fts"),
    ("ibtopotool-nvidia.topo", "ibtopotool-nvidia.lfts.dump"),
])
def test_real_routes(verbena, fabrics, name, routes):
    results = verbena.run(fabrics / name, f"fabric.routes={fabrics / routes}", *LONG,
                          f"sm.config={fabrics / 'qnib-defaults.opensm.conf'}")
    assert results["subnet"]["routing"] == "file"
    assert_lossless(results)


def test_a_dump_that_was_cut_short(verbena, fabrics):
    assert "cut short" in verbena("run", fabrics / "topograph-truncated.topo", status=2).stderr
