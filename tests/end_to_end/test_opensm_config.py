"""`--sm opensm` with a site's own opensm.conf, and flows on the paths that OpenSM grants."""

import json
import subprocess

import pytest
from pytest import approx

from support.live import eventually

STAR = "star:hosts=3"
RING = "ring:switches=5"
ACROSS = ["flow.f.from=h1", "flow.f.to=h2"]
PAYLOAD_SHARE = 4096 / 4122
LIMITED = """
qos-levels
    qos-level
        name: DEFAULT
        sl: 0
    end-qos-level
    qos-level
        name: Limited
        sl: 0
        rate-limit: {}
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        service-id: 2
        qos-level-name: Limited
    end-qos-match-rule
end-qos-match-rules
"""


def configured(verbena, text):
    return ["sm.manager=opensm", "sm.config=" + verbena.write("opensm.conf", text + "\n")]


def as_options(settings):
    return [word for setting in settings for word in ("--set", setting)]


def torus(side):
    return "extspeed=8\nwidth=2\n" + "".join(
        f'Switch 8 "s{x}_{y}"\n[1] "s{(x + 1) % side}_{y}"[2]\n[3] "s{x}_{(y + 1) % side}"[4]\n'
        f'[5] "h{x}_{y}"[1]\n\nHca 1 "h{x}_{y}"\n\n' for x in range(side) for y in range(side))


def test_an_engine_without_fallback_that_cannot_route_ends_the_run(verbena):
    settings = configured(verbena, "routing_engine ftree,no_fallback")
    assert "OpenSM could not route" in verbena("run", RING, *as_options(settings), status=1).stderr


def test_an_adaptive_engine_is_named_with_what_was_used(verbena):
    said = verbena("run", STAR, *as_options(configured(verbena, "routing_engine ar_updn"))).stderr
    assert all(word in said for word in ("ar_updn", "minhop", "switch.adaptive"))


def test_guid_chooses_the_managers_port(verbena):
    net = verbena.write("two.net", 'caguid=0x10\nHca 1 "a"\n[1] "sw"[1]\n\ncaguid=0x20\nHca 2 "b"\n'
                                   '[1] "sw"[2]\n[2] "sw"[3]\n\nswitchguid=0x30\nSwitch 4 "sw"\n')
    for guid, manager in (("0x21", "b"), ("0x22", "b"), ("0x30", "sw"), ("0xbad", "a")):
        results = verbena.run(net, *configured(verbena, f"guid {guid}"))
        assert results["subnet"]["manager"] == manager
        assert results["flows"]["uniform"]["goodput_gbps"] > 60


@pytest.mark.parametrize("line", ["daemon TRUE", "max_op_vls 8", "sm_inactive TRUE",
                                  "accum_log_file FALSE", "log_prefix site", "console local",
                                  "qos TRUE"])
def test_a_sites_line_does_not_disturb_the_run(verbena, line):
    done = verbena("run", STAR, *as_options(configured(verbena, line) + ACROSS))
    assert (done.stderr, " 30." in done.stdout) == ("", True)


@pytest.mark.parametrize("line", ["", "partition_config_file /etc/opensm/partitions.conf"])
def test_the_machines_own_files_are_not_read(verbena, line):
    """In a mount namespace, /etc/opensm has partitions that let no two hosts talk."""
    script = ("mkdir upper work && mount -t tmpfs none upper && mkdir upper/etc upper/work && "
              "mkdir upper/etc/opensm && "
              "echo 'Default=0x7fff: ALL=limited;' > upper/etc/opensm/partitions.conf && "
              "mount -t overlay none -o lowerdir=/etc,upperdir=upper/etc,workdir=upper/work /etc"
              " && "
              'exec "$@"')
    subprocess.run(["unshare", "-rm", "sh", "-c", script, "sh", verbena.program, "run", STAR,
                    "--out", "out", *as_options(configured(verbena, line) + ACROSS)],
                   cwd=verbena.folder, check=True, timeout=600, capture_output=True)
    results = json.loads((verbena.folder / "out/results.json").read_text())
    assert results["flows"]["f"]["goodput_gbps"] > 30


def test_a_file_that_the_configuration_names_is_read(verbena):
    policy = verbena.write("policy.conf", LIMITED.format(3))
    results = verbena.run(STAR, *ACROSS, "flow.f.service_id=2", "run.duration=1ms",
                          *configured(verbena, f"qos TRUE\nqos_policy_file {policy}"))
    assert results["flows"]["f"]["goodput_gbps"] == approx(7.9, rel=0.02)


@pytest.mark.parametrize("link, gbps", [("4xNDR", 400), ("4xXDR", 800), ("2xNDR", 200)])
@pytest.mark.parametrize("config", ["qos TRUE", "qos TRUE\nqos_policy_file policy.conf"])
def test_a_speed_that_opensm_does_not_know_is_no_rate_limit(verbena, link, gbps, config):
    verbena.write("policy.conf", LIMITED.format(3))
    settings = [*ACROSS, f"fabric.link={link}", "fabric.mtu=4096", "flow.f.service_id=1",
                *configured(verbena, config)]
    results = verbena.run(STAR, *settings)
    assert results["flows"]["f"]["goodput_gbps"] == approx(gbps * PAYLOAD_SHARE, rel=0.01)
    said = verbena("qos", "explain", STAR, "h1", "h2", "--json", *as_options(settings)).stdout
    assert json.loads(said)[0]["path"]["rate_share"] == 1


@pytest.mark.parametrize("code, gbps", [(7, 40), (17, 200)])
def test_a_levels_rate_limit_holds_on_ndr_and_only_for_that_level(verbena, code, gbps):
    flows = verbena.run(STAR, *ACROSS, "flow.f.service_id=2", "flow.g.from=h2", "flow.g.to=h0",
                        "fabric.link=4xNDR", "fabric.mtu=4096", "sm.manager=opensm",
                        "sm.qos_policy=" + verbena.write("policy", LIMITED.format(code)))["flows"]
    assert flows["f"]["goodput_gbps"] == approx(gbps * PAYLOAD_SHARE, rel=0.02)
    assert flows["g"]["goodput_gbps"] == approx(400 * PAYLOAD_SHARE, rel=0.01)


@pytest.mark.parametrize("routing", [["sm.routing=dfsssp"], ["sm.routing=lash"], None])
def test_flows_take_the_sls_that_keep_a_torus_from_deadlock(verbena, routing):
    settings = (["sm.manager=opensm", *routing] if routing
                else configured(verbena, "routing_engine dfsssp"))
    results = verbena.run(verbena.write("torus.net", torus(5)), *settings,
                          "run.warmup=200us", "run.duration=100us")
    assert "deadlock" not in [finding["kind"] for finding in results["findings"]]
    assert min(host["goodput_gbps"] for host in results["flows"]["uniform"]["senders"]) > 100
    assert max(len(port["vl_bytes"]) for port in results["ports"]) > 1


def test_a_large_flow_takes_the_sl_of_the_users_own_manager(verbena, up):
    """72 hosts are too many for each pair to ask, unless a sample gets different answers."""
    fabric = up("fat-tree:radix=12", "--sm", "none", "--out", "out", "--set", "flow.u.load=0.001")
    fabric.start_opensm("-Q", "-Y", verbena.write("policy", "qos-ulps\ndefault: 3\nend-qos-ulps\n"))
    eventually(lambda: fabric.ctl("status")["totals"]["delivered"] > 500)
    fabric.close()
    ports = json.loads((verbena.folder / "out/results.json").read_text())["ports"]
    sent = [sum(port["vl_bytes"][vl] for port in ports if len(port["vl_bytes"]) > vl)
            for vl in (0, 3)]
    assert sent[0] == 0 < sent[1]
