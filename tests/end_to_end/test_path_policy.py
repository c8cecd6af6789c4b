"""Path records, P_Key tables and groups under a policy and partitions. OpenSM is the judge."""

import random
import re

import pytest

from support import qos_files
from support.live import fields

# Two switches and one cable between them, so that every manager routes alike.
RATES = ["4xHDR", "4xEDR", "4xQDR", "12xQDR", "2xHDR", "4xFDR"]
GUIDS = [0x100001 + 2 * host for host in range(len(RATES))]
SWITCH_GUIDS = [0x200000, 0x200001]
PKEYS = [0x0001, 0x0102, 0x0ABC, 0x1234]
SERVICES = [0x6234, 0x10000 + 30000, 0x10000 + 15000, 0x10005, 0x10648CA, 0x1060CBC, 0x1060384,
            0x10000000000009]
COMPARED = ("sl", "mtu", "rate", "pkt_life", "pkey", "num_path_revers")


def net_file(guids=GUIDS):
    text = ""
    for switch in range(2):
        text += f'Switch 5 "s{switch}"\n[5] "s{1 - switch}"[5] # lid 0 4xHDR\n'
        for port, host in enumerate(range(3 * switch, 3 * switch + 3), 1):
            text += f'[{port}] "h{host}"[1] # lid 0 {RATES[host]}\n'
    for host, guid in enumerate(guids):
        text += f'caguid={guid - 1:#x}\nHca 1 "h{host}" # "vs{host} HCA-1"\n'
    return text


def records(text, kind):
    return [fields(record) for record in text.split(kind + " dump")[1:]]


def observe(fabric, queries):
    """All that the managers must agree on. LIDs are theirs to choose."""
    seen = {}
    script = "; echo ===; ".join(f"saquery PR {query}" for query in queries)
    # The manager's host knows of every port, and another only of those in its partitions.
    for host, answers in (("h0", fabric("sh", "-c", script, host="h0")),
                          ("h4", fabric("saquery", "PR", host="h4"))):
        for query, answer in zip(queries, answers.split("===")):
            for path in records(answer, "PathRecord"):
                seen[host, query, path["sgid"], path["dgid"]] = [path[key] for key in COMPARED]
    for group in records(fabric("saquery", "MCMR", host="h0"), "MCMember Record"):
        seen[group["MGID"]] = [group[key] for key in ("qkey", "mtu", "rate", "pkey", "SL", "TClass",
                                                      "FlowLabel", "HopLimit", "Scope")]
    tables = ["0 0", "0,1 0", "0,1 2", "0,1 5", "0,1,2", "0,1,3", "0,1,5 2", "0,1,5,1", "0,1,5,3"]
    script = "; ".join(f"smpquery -D pkeys {port}; smpquery -D portinfo {port}" for port in tables)
    seen["tables"] = re.findall(r"^\s*\d+: 0x.*|PartEnforce.*", fabric("sh", "-c", script),
                                re.MULTILINE)
    seen["nodes"] = sorted(re.findall(r"port_guid\.+(\w+)", fabric("saquery", "NR", host="h4")))
    return seen


def compare(verbena, up, queries, net=None, **files):
    """Returns the paths, by host, query and ends."""
    settings = ["--set=sm.host=h0"]
    for key, text in files.items():
        settings.append(f"--set=sm.{key}={verbena.write(key, text)}")
    net = verbena.write("two.net", net or net_file())
    seen = {}
    for manager in ("builtin", "opensm"):
        fabric = up(net, "--sm", manager, *settings, name=manager)
        seen[manager] = observe(fabric, queries)
        if "partitions" not in files:  # we then leave tables alone, and make groups on demand
            seen[manager] = {key: value for key, value in seen[manager].items()
                             if isinstance(key, tuple)}
        fabric.close()
    assert seen["builtin"] == seen["opensm"]
    return {key: value for key, value in seen["opensm"].items() if isinstance(key, tuple)}


def service_levels(paths):
    return {int(path[0], 16) for path in paths.values()}


CORPUS_NET = net_file([0x100001, 0x10000000000006, 0x1234, 0x5678, 0x9ABCD, 0x200101])
CORPUS_PARTITIONS = ("Default=0x7fff, ipoib: ALL=full;\nPart1=0x1234: ALL_CAS=full;\n"
                     "One=1, ipoib: ALL=full;\n0x0abc: ALL=full;\n0x0f00: ALL=full;\n")
CORPUS_QUERIES = ["", "--qos_class 8", "--qos_class 10", "--qos_class 11 --pkey 0x0f00",
                  *(f"--service_id {service:#x}" for service in SERVICES),
                  *(f"--pkey {pkey:#x}" for pkey in (1, 0x8ABC, 0xFFFF))]


@pytest.mark.parametrize("name, partitions, levels", [
    ("opensm-doc-full.policy", CORPUS_PARTITIONS, {0, 1}),
    ("opensm-doc-ulps.policy", CORPUS_PARTITIONS, {0, 1, 2, 3, 4, 5, 6, 7}),
    # A level's P_Key that does not exist gives no path, and IPoIB's drops the whole policy.
    ("opensm-doc-full.policy", None, {0}),
    ("opensm-doc-ulps.policy", None, {0})], ids=["full", "ulps", "full-alone", "ulps-alone"])
def test_the_policies_of_opensms_manual(verbena, up, fabrics, name, partitions, levels):
    files = {"partitions": partitions} if partitions else {}
    paths = compare(verbena, up, CORPUS_QUERIES, CORPUS_NET,
                    qos_policy=(fabrics / name).read_text(), **files)
    assert service_levels(paths) == levels


def test_every_rate_limit(verbena, up):
    codes = range(2, 23)
    text = qos_files.policy(
        levels=[dict(name=f"r{code}", sl=1, rate_limit=code) for code in codes],
        rules=[dict(qos_class=code, qos_level_name=f"r{code}") for code in codes])
    paths = compare(verbena, up, [f"--qos_class {code}" for code in codes], qos_policy=text)
    assert len({path[COMPARED.index("rate")] for path in paths.values()}) > 15


class Author:
    """Writes files at random."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def some(self, items, most=3):
        return self.random.sample(list(items), self.random.randint(1, min(most, len(items))))

    def numbers(self, values):
        return ", ".join(self.random.choice([f"{n:#x}", f"{n}", f"{n:#x} - {n + 2}"])
                         for n in self.some(values))

    def block(self, kind, *required, optional=(), most=3):
        lines = [*required, *(self.some(optional, most) if optional else ())]
        self.random.shuffle(lines)
        return "\n".join([kind, *lines, f"end-{kind}\n"])

    def partitions(self):
        pick = self.random.choice
        text = (f"Default=0x7fff, ipoib, sl={pick([0, 3])}: "
                f"{pick(['ALL', 'ALL=full'])}, SELF=full;\n")
        first = pick(PKEYS)  # saquery asks through index 0, so the manager must be a member
        for index, pkey in enumerate(PKEYS + self.some(PKEYS, 1)):
            flags = self.some(["ipoib", f"sl={index}", "defmember=full", "mtu=3", "rate=6",
                               "TClass=7", "Q_Key=0x99"], 4)
            members = [f"{name}{pick(['', '=full', '=full', '=limited', '=both'])}" for name in
                       self.some([*map(hex, GUIDS), "ALL", "ALL_CAS", "ALL_SWITCHES", "SELF"], 5)]
            if pkey == first:
                flags += pick([[], ["indx0"], ["indx0"]])
                members.append("SELF=full")
            group = pick(["", f"mgid=ff12:401b::{index + 1},sl=1\n",
                          f"mgid=ff15::{index},scope=5\n"])
            text += f"P{pkey}={pkey:#x}, {', '.join(flags)} :\n{group} {', '.join(members)} ;\n"
        return text

    def policy(self):
        pick, between = self.random.choice, self.random.randint
        groups = [self.block("port-group", f"name: Group {index}", optional=[
            f"port-guid: {self.numbers(GUIDS + SWITCH_GUIDS)}",
            f'port-name: "vs{between(0, 5)} HCA-1/P1", vs{between(0, 5)} HCA-1/P1, s1/P2',
            f"partition: P{pick(PKEYS)}", f"pkey: {self.numbers(PKEYS)}",
            f"node-type: {pick(['CA', 'switch', 'SELF', 'Router, self', 'ALL'])}"], most=2)
            for index in range(4)]
        names = ["DEFAULT", "gold", "silver", "bronze", "lead"]
        levels = [self.block("qos-level", f"name: {name}", f"sl: {between(0, 15)}", optional=[
            f"mtu-limit: {between(1, 5)}", f"rate-limit: {between(2, 22)}", "path-bits: 1-2",
            f"packet-life: {between(0, 30)} # a comment", "use: any, text: at all",
            *([f"pkey: {self.numbers(PKEYS)}"] if name != "DEFAULT" else [])], most=4)
            for name in names]
        rules = [self.block("qos-match-rule", f"qos-level-name: {pick(names).upper()}", optional=[
            f"source: group {between(0, 3)}, Group {between(0, 3)}",
            f"destination: Group {between(0, 3)}", f"service-id: {self.numbers(SERVICES)}",
            f"qos-class: {self.numbers(range(1, 9))}", f"pkey: {self.numbers(PKEYS + [0xFFF0])}"])
            for _ in range(6)]
        # This one shows that the policy was not dropped.
        levels.append(self.block("qos-level", "name: probe", "sl: 14"))
        probe = self.block("qos-match-rule", "qos-class: 99", "qos-level-name: probe")
        ulps = [f"{form} : {between(0, 15)}" for form in self.some([
            "default", "sdp", "sdp, port-num 10000-20000", "rds", "iSER", "iser, port-num 900",
            f"any, pkey {self.numbers(PKEYS)}", f"any, service-id {self.numbers(SERVICES)}",
            *(f"{form}-port-guid {self.numbers(GUIDS)}" for form in
              ("srp, target", "any, target", "any, source", "any, source-target"))], 8)]
        sections = [self.block("port-groups", *groups), self.block("qos-levels", *levels),
                    self.block("qos-match-rules", probe + "".join(rules)),
                    self.block("qos-ulps", *ulps)]
        self.random.shuffle(sections)
        return "".join(sections)

    def queries(self):
        pick = self.random.choice
        return ["", "--qos_class 99", *(" ".join(self.some([
            f"--service_id {pick(SERVICES):#x}", f"--qos_class {pick(range(1, 9))}",
            f"--pkey {pick(PKEYS + [0x7FFF]) | pick([0, 0x8000]):#x}", "--reversible 1",
            pick([f"--sl {pick(range(16))}", "--mtu 0x43", "--pkt_lifetime 0x4a"])]))
            for _ in range(12))]


@pytest.mark.parametrize("seed", range(4))
def test_random_policies(verbena, up, seed):
    author = Author(seed)
    files = {"partitions": author.partitions(),
             "config": "qos TRUE\nqos_swe_sl2vl 0,1,15,3,4,5,6,7,0,1,2,3,4,5,6,7\n"}
    if seed % 4 != 3:  # else the partitions' own SLs count
        files["qos_policy"] = author.policy()
    paths = compare(verbena, up, author.queries(), **files)
    assert len(service_levels(paths)) > 1
    probes = {key: path for key, path in paths.items() if key[1] == "--qos_class 99"}
    assert (service_levels(probes) == {14}) == ("qos_policy" in files)
