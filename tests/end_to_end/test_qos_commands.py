"""verbena qos check, explain and apply."""

import json
import random
import re
import signal

import pytest
from pytest import approx

from support.live import eventually, fields
from support.qos_files import flows, policy, sl2vl_table

STAR = "star:hosts=5"
H0 = [("G", "h0")]
TWO_SLS = dict(levels=[dict(name="One", sl=1)], rules=[dict(qos_class=1, qos_level_name="One")])


def as_options(settings):
    return [word for setting in settings for word in ("--set", setting)]


def explain(verbena, text, *words, settings=()):
    done = verbena("qos", "explain", STAR, "--policy", verbena.write("policy", text), *words,
                   *as_options(settings), "--json")
    return json.loads(done.stdout)


def line_of(text, words):
    return text[:text.rindex(words)].count("\n") + 1


def weighed(**keys):
    return dict(groups=H0, vlarb=[dict(across="G", **keys)], **TWO_SLS)


def mapped(*vls):
    return dict(groups=H0, sl2vl=[dict(across_to="G", sl2vl_table=sl2vl_table(*vls))], **TWO_SLS)


TABLE_MISTAKES = [
    (weighed(vlarb_high="0:0", vlarb_low="0:64, 1:0"), "VL1 has weight 0"),
    (weighed(vlarb_high="0:0", vlarb_low="0:4, 1:16"), "the weights 4 and 16 all act alike"),
    (weighed(vlarb_high="0:64", vlarb_low="1:64", vl_high_limit=255), "a high limit of 255"),
    (mapped(0, 15), "SL1 maps to VL15"),
    (mapped(0, 9), "SL1 maps to VL9, beyond the link's 8 operational VLs, so it gets VL1")]


@pytest.mark.parametrize("keys, mistake", TABLE_MISTAKES)
def test_both_tell_what_is_wrong_with_a_table(verbena, keys, mistake):
    text = policy(**keys)
    [told] = explain(verbena, text, "h1", "h0", "--qos-class", 1)
    assert [note for note in told["notes"] if note.startswith("At sw0:1, " + mistake)]
    said = verbena("qos", "check", "policy", "--topology", STAR, "--strict", status=1).stdout
    line = line_of(text, "\nvlarb-scope" if "vlarb" in keys else "\nsl2vl-scope") + 1
    assert f"policy:{line}: warning: at sw0:1, {mistake}" in said and "1 warning" in said


@pytest.mark.parametrize("keys, mistake", [
    (dict(groups=H0), 'no rule or scope uses port group "G"'),
    (dict(levels=TWO_SLS["levels"]), 'no rule picks level "One"'),
    (dict(rules=[dict(qos_class=ids, qos_level_name="DEFAULT") for ids in ("1-9", "3, 5")]),
     "this rule never applies"),
    (dict(groups=[*H0, dict(name="All", node_type="CA")],
          rules=[dict(source=group, qos_level_name="DEFAULT") for group in ("All", "G")]),
     "this rule never applies"),
    (dict(groups=[dict(name="G", node_type="ROUTER")], vlarb=[dict(group="G", vl_high_limit=1)]),
     "this scope selects no port"),
    (dict(groups=H0, vlarb=[dict(group="G", vl_high_limit=limit) for limit in (1, 2)]),
     "at h0:1, this scope overlaps the one at line 9, and its vl-high-limit wins"),
    (dict(default=dict(sn=1)), "OpenSM")])
def test_check_warns(verbena, keys, mistake):
    verbena.write("policy", policy(**keys))
    said = verbena("qos", "check", "policy", "--topology", STAR).stdout
    assert re.search(r"^policy:\d+: warning: .*" + re.escape(mistake), said, re.MULTILINE), said


def test_check_passes_what_is_right(verbena, examples):
    for words in (["scenario.toml"], ["qos-policy.conf"], ["../vl-weights.toml"]):
        said = verbena("qos", "check", examples / "qos" / words[0], "--strict").stdout
        assert "0 errors and 0 warnings" in said
    rules = [dict(qos_class=ids, qos_level_name="DEFAULT") for ids in ("3, 5", "1-9")]
    verbena("qos", "check", verbena.write("policy", policy(rules=rules)), "--strict")


def test_check_finds_errors(verbena):
    verbena.write("parts", "Default=0x7fff : ALL=full ;\n")
    for text, effect in [(policy(default=dict(pkey=0x22)), "find no path"),
                         ("qos-ulps\ndefault : 0\nipoib, pkey 0x22 : 1\nend-qos-ulps\n", "OpenSM")]:
        verbena.write("policy", text)
        assert effect in verbena("qos", "check", "policy").stdout
        for fabric in ([], ["--topology", STAR]):
            said = verbena("qos", "check", "policy", "--partitions", "parts", *fabric,
                           status=1).stdout
            assert re.search(r"^policy:\d+: error: .*" + effect, said, re.MULTILINE), said
    verbena.write("policy", "qos-levels\nqos-level\nname: DEFAULT\nsl: 16\n")
    assert verbena("qos", "check", "policy", status=2).stderr.startswith("policy:4: ")


def test_check_finds_traffic_that_misses_its_rule(verbena):
    said = verbena("qos", "check", STAR, "--policy", verbena.write("policy", policy(**TWO_SLS)),
                   *as_options(flows(a=("h1", "h0", "qos_class=2")))).stdout
    assert "flow a gives a service id or a QoS class, but matches no rule" in said
    assert "none of the scenario's flows matches this rule" in said


def test_check_reads_the_policies_of_opensms_manual(verbena, fabrics):
    for name in ("opensm-doc-full.policy", "opensm-doc-ulps.policy"):
        assert "0 errors" in verbena("qos", "check", fabrics / name).stdout


def test_explain_shows_the_rule_the_level_and_each_hop(verbena, examples):
    scenario = examples / "qos" / "scenario.toml"
    said = verbena("qos", "explain", scenario, "h3", "h0").stdout
    for words in ("as flow database", '"backups"', "wants a QoS class, and the query gives none",
                  'Rule   "RDMA CM port 5432"', 'Level  "Urgent"', "SL2, MTU 2048, pkey 0x8010",
                  "The weights decide at sw0:1"):
        assert words in said
    assert re.search(r"^sw0:1 +2 +50.0% +16.00 Gb/s", said, re.MULTILINE)
    assert "No rule matches" in verbena("qos", "explain", scenario, "h1", "h0").stdout
    assert "share no partition" in verbena("qos", "explain", scenario, "h4", "h0").stdout
    assert "one host" in verbena("qos", "explain", scenario, "h*", "h0", status=2).stderr


@pytest.mark.parametrize("other, verdict", [
    (("h2", "h3", "qos_class=1"), "never meet at a bottleneck"),
    (("h2", "h0", "qos_class=1", "load=0.3"), "never meet at a bottleneck"),
    (("h2", "h0"), "are all on one VL"),
    (("h1", "h2", "qos_class=1"), "The weights decide at h1:1,")])
def test_explain_says_whether_weights_matter(verbena, other, verdict):
    [told] = explain(verbena, policy(**TWO_SLS), "h1", "h0",
                     settings=flows(a=("h1", "h0", "load=0.6"), b=other))
    assert verdict in told["notes"][-1]


def test_explain_knows_that_opensm_ignores_scopes(verbena):
    [told] = explain(verbena, policy(**mapped(0, 4)), "h1", "h0", "--qos-class", 1,
                     "--sm", "opensm")
    assert [hop["vl"] for hop in told["hops"]] == [1, 1] and "ignores" in told["notes"][0]


@pytest.mark.parametrize("seed", range(8))
def test_explained_shares_are_the_simulated_ones(verbena, seed):
    draw = random.Random(seed)

    def table(vls):
        return ", ".join(f"{vl}:{draw.choice([0, 8, 33, 64, 100, 255])}" for vl in vls)

    text = policy(
        groups=H0, default=dict(mtu_limit=draw.randint(2, 4)),
        vlarb=[dict(across="G", vlarb_high=table([0, 0]), vlarb_low=table([1, 2, 3, 0, 1]),
                    vl_high_limit=draw.choice([0, 1, 2, 7, 255]))],
        levels=[dict(name=f"L{sl}", sl=sl, mtu_limit=draw.randint(2, 4)) for sl in (1, 2, 3)],
        rules=[dict(qos_class=sl, qos_level_name=f"L{sl}") for sl in (1, 2, 3)])
    settings = flows(**{f"f{sl}": (f"h{sl + 1}", "h0", f"qos_class={sl}") for sl in range(4)})
    results = verbena.run(STAR, "sm.qos_policy=" + verbena.write("policy", text),
                          "run.duration=5ms", *settings)
    for sl in range(4):
        [told] = explain(verbena, text, f"h{sl + 1}", "h0", settings=settings)
        mtu, hop = told["path"]["mtu"], told["hops"][-1]
        simulated = results["flows"][f"f{sl}"]["goodput_gbps"] * (mtu + 26) / mtu / 32
        assert hop["share_among_flows"] == approx(simulated, abs=0.005)
        assert hop["guaranteed_share"] <= simulated + 0.005


class Tables:
    """What smpquery shows of the switch's ports to h0 and h1."""

    def __init__(self, fabric):
        self.fabric = fabric

    def query(self, what, port):
        return self.fabric("smpquery", "-D", what, "0,1", port, host="h2")

    def __call__(self):
        shown = {}
        for port in (1, 2):
            shown |= {(what, port): self.query(what, port) for what in ("vlarb", "sl2vl")}
            shown["limit", port] = fields(self.query("portinfo", port))["VLHighLimit"]
        return shown


def test_apply_beside_opensm(verbena, up):
    verbena.write("policy", policy(
        groups=[dict(name="G", node_type="SELF"), ("H", "h1")],
        vlarb=[dict(across="G", vlarb_low="0:11, 1:22", vl_high_limit=5),
               dict(across="H", vlarb_low="0:33")],
        sl2vl=[dict(across_to="G", sl2vl_table=sl2vl_table(3, 2, 1))]))
    fabric = up(STAR, "--sm", "none")
    apply = verbena.program, "qos", "apply", "policy"
    assert "a subnet manager must run first" in fabric(*apply, status=1)
    opensm, log = fabric.start_opensm("-Q", "-Y", "policy", "--sweep", 1, "-D", "0x7", host="h0")
    tables = Tables(fabric)
    before = tables()
    assert 'port 1 of "sw0"' in fabric(*apply, "--dry-run", host="h0") and tables() == before

    assert "1 port" in fabric(*apply, host="h3")
    applied = tables()
    assert {key for key in before if before[key] != applied[key]} == {
        ("vlarb", 1), ("sl2vl", 1), ("limit", 1), ("vlarb", 2)}
    assert "|0xB |0x16|" in applied["vlarb", 1] and "| 3| 2| 1| 0|" in applied["sl2vl", 1]
    assert applied["limit", 1] == "5"

    def after(action, words):
        count = log.read_text().count(words)
        action()
        eventually(lambda: log.read_text().count(words) > count)
        return tables()

    assert after(lambda: None, "LIGHT SWEEP COMPLETE") == applied
    applied["limit", 1] = "0"
    assert after(lambda: opensm.send_signal(signal.SIGHUP), "SUBNET UP") == applied
    for action in ("down", "up"):
        sweeps = log.read_text().count("SUBNET UP")
        fabric.ctl("link", action, "sw0:2")
        eventually(lambda: log.read_text().count("SUBNET UP") > sweeps)
    eventually(lambda: tables() == applied | {("vlarb", 2): before["vlarb", 2]})
    opensm.terminate()
    opensm.wait()
    fabric.opensm("-Q", "-Y", "policy", host="h0")
    assert tables() == before


def test_apply_fails_if_a_node_is_silent(verbena, up):
    verbena.write("policy", policy(groups=H0, vlarb=[dict(group="G", vlarb_low="0:11")]))
    fabric = up(STAR, "--set", "sm.host=h1")
    fabric.ctl("errors", "h0:1", "--mads", 1, "--attribute", "0x18")
    said = fabric(verbena.program, "qos", "apply", "policy", host="h2", status=1)
    assert re.search('"h0".* stopped answering', said) and "are programmed" not in said
