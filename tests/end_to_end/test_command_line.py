import json
import os
import pty
import re
import select
import subprocess

import pytest

from conftest import BUILD

PAIR = 'Switch 2 "s"\n[1] "a"[1]\n[2] "b"[1]\n\nHca 1 "a"\n\nHca 1 "b"\n'


@pytest.mark.parametrize("name, text, where, cause", [
    ("x.net", PAIR.replace('[2] "b"', '[2] "c"'), "x.net:3", '"c"'),
    ("x.net", PAIR.replace('[2] "b"', '[1] "b"'), "x.net:3", "twice"),
    ("x.net", PAIR.replace("Switch 2", "Switch 255"), "x.net:1", "254"),
    ("x.net", PAIR.replace('Hca 1 "b"', 'Hca 17 "b"'), "x.net:7", "1 to 16"),
    ("x.toml", '[fabric]\ntopology = "star:hosts=2"\nmut = 256\n', "x.toml:3", "mtu"),
    ("x.toml", '[fabric]\ntopology = "gone.net"\n', "x.toml:2", "gone.net"),
    ("x.toml", '[fabric]\ntopology = "fat-tree:radix=254,levels=3"\n', "x.toml:2", "49"),
    ("x.toml", '[fabric]\ntopology = "ring:switches=5,hosts=1"\n[sm]\nrouting = "fat-tree"\n',
     "x.toml:4", "fat"),
])
def test_bad_input_names_file_line_and_cause(verbena, name, text, where, cause):
    done = verbena("run", verbena.write(name, text), "--out", "out", status=2)
    assert done.stderr.startswith(where + ": ") and cause in done.stderr
    assert done.stdout == ""
    assert not (verbena.folder / "out" / "results.json").exists()


@pytest.mark.parametrize("arguments, cause", [
    ([], "subcommand"),
    (["run"], "INPUT"),
    (["run", "missing.topo"], "missing.topo"),
    (["run", "star:hosts=2", "--capture", "sw0:3"], "sw0:3"),
    (["run", "star:hosts=2", "--out", "/dev/null/out"], "cannot write"),
    (["topo", "star:hosts=2", "--write", "no/such/folder"], "cannot write"),
])
def test_bad_arguments(verbena, arguments, cause):
    assert cause in verbena(*arguments, status=2).stderr


def test_files_as_terminals_and_windows_save_them(verbena, examples):
    def outcome(scenario):
        results = verbena.run(scenario, "run.warmup=0", "run.duration=100us")
        del results["cost"], results["scenario"]
        return results

    def saved(name, banner=""):
        text = banner + (examples / name).read_text()
        return verbena.write(name, "\ufeff" + text.replace("\n", "\r\n"))

    saved("parking-lot.net", "Last login: Monday\n\x1b[1mroot@head\x1b[0m:~# cat fabric.net\n")
    assert outcome(saved("parking-lot.toml")) == outcome(examples / "parking-lot.toml")


def test_topo_summarises_and_converts(verbena):
    source = "fat-tree:radix=4,levels=3"
    assert "20 switches, 16 adapters, 48 links" in verbena("topo", source, "--write", "t").stdout
    fabric = json.loads(verbena("topo", "t", "--json").stdout)
    assert fabric == verbena.run(source)["fabric"]
    assert verbena("topo", source, "--write").stdout == (verbena.folder / "t").read_text()


def test_odd_names_stay_text(verbena):
    text = PAIR.replace('Hca 1 "a"', 'Hca 1 "a" # "../{x}\\ é"').replace('"b"', '"../b"')
    (verbena.folder / "odd.net").write_bytes(text.encode("latin-1"))
    results = verbena.run("odd.net", options=["--capture", "../b:1"])
    assert "../b" in [host["host"] for host in results["flows"]["uniform"]["senders"]]
    assert sorted(os.listdir(verbena.folder / "out")) == [
        "---b-1.pcap", ".verbena-files", "report.html", "results.json", "timeseries.csv"]


def test_progress_goes_only_to_a_terminal(verbena):
    assert verbena("run", "star:hosts=8").stderr == ""
    ours, theirs = pty.openpty()
    with subprocess.Popen([verbena.program, "run", "star:hosts=8", "--set", "run.duration=100s"],
                          stderr=theirs) as run:
        try:
            assert select.select([ours], [], [], 300)[0]
            assert b"s left" in os.read(ours, 1000)
        finally:
            run.kill()


def test_the_man_page_has_every_option_of_the_help(verbena):
    done = subprocess.run(["man", "--warnings", "-l", BUILD / "share/man/man1/verbena.1"],
                          capture_output=True, text=True, check=True)
    assert done.stderr == "" and verbena("--version").stdout.strip() in done.stdout
    for command in ("run", "up", "exec", "replay", "sweep", "topo", "qos explain", "ctl errors"):
        section = done.stdout.split(f"   verbena {command}")[1].split("\n   verbena ")[0]
        options = re.findall(r"^  (--[\w-]+)", verbena(*command.split(), "-h").stdout, re.MULTILINE)
        assert options and all(option in section for option in options), section


@pytest.mark.parametrize("typed, offered", [
    ("r", "run replay"), ("run x --ca", "--capture"), ("run x --sm ''", "builtin opensm none"),
    ("ctl --name link re", "reset resume regs"), ("ctl link ''", "up down"), ("run ''", ""),
    ("exec -- ibstat --h", ""), ("man", ""),
])
def test_bash_completes(verbena, typed, offered):
    script = f"""source "$1"; COMP_WORDS=("$0" {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                 _verbena "$0"; echo "${{COMPREPLY[*]}}" """
    completion = BUILD / "share/bash-completion/completions/verbena"
    assert subprocess.check_output(["bash", "-c", script, verbena.program, completion],
                                   text=True).strip() == offered


def test_input_past_a_limit_is_refused(verbena):
    verbena.write("long.toml", '[fabric]\ntopology = "star:hosts=2"\n' + "#" * (16 << 20))
    with open(verbena.folder / "sparse.topo", "wb") as file:
        file.truncate((1 << 30) + 1)
    for source, limit in (("long.toml", "16 MiB"), ("sparse.topo", "1 GiB"), ("/dev/zero", "text"),
                          ("fat-tree:radix=58,levels=3", "49,?151|56"), ("star:hosts=255", "254")):
        assert re.search(limit, verbena("run", source, status=2).stderr)


def test_a_scenario_may_have_a_table_for_every_cable_of_a_large_fabric(verbena):
    faults = "".join(f'[fault.f{n}]\nkind = "reset"\nwhere = "h0"\n' for n in range(150_000))
    verbena("topo", verbena.write("s.toml", '[fabric]\ntopology = "star:hosts=2"\n' + faults))
