"""Blocks that take more cycles than ours, and RTL that comes as a project."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.rtl import SOURCES, edited_copy, shared_cache, cache_folder  # noqa: F401

ACROSS = ["fat-tree:radix=4", "flow.a.from=h0", "flow.a.to=h7"]  # three switches
UNLOADED = [*ACROSS, "flow.a.load=0.01", "flow.a.arrivals=periodic", "run.warmup=0",
            "run.duration=200us"]
ON_SWITCHES = ["blocks.mode=lockstep", 'blocks.nodes=["leaf*", "spine*"]']


@pytest.fixture(scope="module")
def late_arbiter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arbiter")
    (folder / "prompt_arbiter.sv").write_text((SOURCES / "vl_arbiter.sv").read_text().replace(
        "module vl_arbiter", "module prompt_arbiter"))
    return shutil.copy(Path(__file__).parent / "rtl/late_arbiter.sv", folder)


def flow(verbena, *settings):
    return verbena.run(*settings)["flows"]["a"]


def bench(verbena, *arguments):
    done = subprocess.run([verbena.program.with_name("verbena-tb"), *arguments, "--seeds", "3"],
                          cwd=verbena.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_two_more_stages_add_two_cycles_a_hop_and_cost_no_rate(verbena, late_arbiter):
    deeper = [*ON_SWITCHES, "blocks.only=vl_arbiter", f"blocks.source.vl_arbiter={late_arbiter}",
              "blocks.parameters.vl_arbiter.Stages=2"]
    ours, theirs = (flow(verbena, *UNLOADED, *more)["latency_ns"] for more in ([], deeper))
    assert theirs["mean"] - ours["mean"] == pytest.approx(3 * 2, abs=0.01)
    loaded = [*ACROSS, "flow.a.message=64", "run.warmup=20us", "run.duration=200us"]
    assert flow(verbena, *loaded, *deeper)["goodput_gbps"] == pytest.approx(
        flow(verbena, *loaded)["goodput_gbps"], rel=0.001)
    verbena.write("deeper.f", f"{late_arbiter}\n-y {Path(late_arbiter).parent}\n-GStages=2\n")
    bench(verbena, "vl_arbiter", "--source", "deeper.f")


@pytest.mark.parametrize("size, gbps", [(64, 64 * 8 / 200), (512, 512 * 8 / 200), (2048, 31.6)])
def test_a_grant_in_200_cycles_limits_small_packets(verbena, late_arbiter, size, gbps):
    got = flow(verbena, *ACROSS, *ON_SWITCHES, f"blocks.source.vl_arbiter={late_arbiter}",
               "blocks.parameters.vl_arbiter.Period=200", f"flow.a.message={size}",
               "run.warmup=50us", "run.duration=400us")
    assert got["goodput_gbps"] == pytest.approx(gbps, rel=0.003)


def stalling(verbena, block, busy, cycles):
    """Our block, made to stall for so many cycles whenever `busy` holds. Returns its file."""
    file = edited_copy(verbena.folder / "rtl", f"{block}.sv", f"module {block}", "module inner")
    text = file.read_text()
    header = text[text.index("module inner"):text.index(");") + 2]
    header = header.replace("inner", block).replace(");", ",\n output logic stall_o);")
    strobes = re.findall(r"\w+_i", busy)
    gated = "".join(f", .{pin}(stall_o ? '0 : {pin})" for pin in strobes)
    file.write_text(f"""{text}\n{header}
      int waited_q;
      assign stall_o = ({busy}) && waited_q < {cycles};
      always_ff @(posedge clk_i) waited_q <= rst_ni && stall_o ? waited_q + 1 : 0;
      inner u_inner (.*{gated});
    endmodule""")
    bench(verbena, block, "--source", file)
    return f"blocks.source.{block}={file}"


def test_a_stalling_mft_delays_multicast(verbena):
    settings = [*UNLOADED, "flow.a.pattern=multicast"]
    slow = stalling(verbena, "mft", "lookup_i", 7)
    assert (flow(verbena, *settings, "blocks.mode=lockstep", slow)["latency_ns"]["mean"]
            - flow(verbena, *settings)["latency_ns"]["mean"]) == pytest.approx(3 * 7, abs=0.01)


def test_a_stalling_credit_block_delays_each_hop(verbena):
    slow = stalling(verbena, "credit_control", "op_i == 4", 5)  # on a receive
    assert (flow(verbena, *UNLOADED, *ON_SWITCHES, slow)["latency_ns"]["mean"]
            - flow(verbena, *UNLOADED)["latency_ns"]["mean"]) == pytest.approx(3 * 5, abs=0.01)


@pytest.mark.parametrize("block, busy, cycles, most_gbps", [
    ("crc32c", "count_i != 0", 7, 8),  # 8 bytes in 8 cycles
    ("tcb_memory", "write_i", 2000, 8.2)])  # each segment of 2 KiB writes its TCB
def test_a_slow_block_slows_the_offload_card(verbena, block, busy, cycles, most_gbps):
    settings = [*ACROSS, "flow.a.transport=iwarp", "flow.a.message=64KiB", "run.warmup=300us",
                "run.duration=400us"]
    slow = stalling(verbena, block, busy, cycles)
    assert flow(verbena, *settings)["goodput_gbps"] > 25
    assert most_gbps / 6 < flow(verbena, *settings, "blocks.mode=lockstep", f"blocks.only={block}",
                                slow)["goodput_gbps"] < most_gbps * 1.02


def test_a_block_that_never_answers_is_a_fault(verbena):
    file = edited_copy(verbena.folder / "rtl", "mft.sv", "lookup_valid_o <= lookup_i;", "")
    [finding] = verbena.run(*UNLOADED, "flow.a.pattern=multicast", f"blocks.source.mft={file}",
                            status=1)["findings"]
    assert finding["kind"] == "rtl-fault" and "no answer in 65536 cycles" in finding["text"]


def test_a_project_with_a_package_includes_defines_and_parameters(verbena, monkeypatch):
    for folder in ("ip/src", "ip/inc", "ip/lib", "more"):
        (verbena.folder / folder).mkdir(parents=True)
    verbena.write("ip/src/my_pkg.sv", "package my_pkg; localparam int Base = 1000; endpackage\n")
    verbena.write("ip/inc/hundreds.svh", "`define HUNDREDS 200\n")
    verbena.write("more/ones.svh", "localparam int Ones = `ONES;\n")
    verbena.write("ip/lib/teller.v", 'module teller #(parameter N = 0); '
                                     'initial $display("sum %0d", N);endmodule\n')
    verbena.write("ip/src/top.sv", (SOURCES / "mft.sv").read_text().replace(
        "module mft #(", "module my_table #(parameter int Tens = 0,").replace(
        "endmodule", '`include "hundreds.svh"\n`include "ones.svh"\n'
        "teller #(my_pkg::Base + `HUNDREDS + Tens + Ones + `MORE) u_teller ();\nendmodule"))
    verbena.write("ip/src/sources.f", "my_pkg.sv\ntop.sv\n")
    verbena.write("ip/all.F", "\ufeff// A list\r\n/* as simulators\r\n take it */ -sv\r\n\r\n"
                  "+incdir+${IP}/inc+src  # two\r\n-f src/sources.f\r\n-y lib +libext+.v\r\n"
                  "+define+ONES=9+MORE=0 -GTens=10 --top-module my_table\r\n")
    monkeypatch.setenv("IP", str(verbena.folder / "ip"))
    scenario = verbena.write("s.toml", '[fabric]\ntopology = "star:hosts=2"\n[blocks]\n'
                             'source.mft = "ip/all.F"\ninclude = "more"\ndefines = { ONES = 4 }\n'
                             'parameters.mft = { Tens = 30 }\n[flow.a]\npattern = "multicast"\n')
    assert "sum 1234" in verbena("run", scenario).stdout
    verbena.write("ip/src/my_pkg.sv", "package my_pkg; localparam int Base = 2000; endpackage\n")
    assert "sum 2234" in verbena("run", scenario).stdout


@pytest.mark.parametrize("text, message", [
    ("\nabsent.sv", r"my.f:2: .*absent.sv does not exist"),
    ("$NOWHERE/a.sv", "no variable NOWHERE"),
    ("--exe", '"--exe" is no option'), ("-f my.f", "without end"), ("-y", "-y needs a value")])
def test_a_wrong_file_list(verbena, text, message):
    verbena.write("my.f", text)
    assert re.search(message, verbena("run", "star:hosts=2", "--set", "blocks.source.mft=my.f",
                                      status=2).stderr)
