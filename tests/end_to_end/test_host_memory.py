"""Both ways of DMA, host names, pyverbs, and the simulated clock."""

import re
import subprocess
from statistics import mean

import pytest
from pytest import approx

from support.live import client_and_server

TREE = "fat-tree:radix=4"
EDR = ["--set", "fabric.link=4xEDR"]

PYVERBS = """
from pyverbs.addr import AHAttr
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.enums import *
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, SendWR

context = Context(name="verbena0")
domain, queue = PD(context), CQ(context, 4)
rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE
memory = MR(domain, 20000, rights)
pair = QP(domain, QPInitAttr(IBV_QPT_RC, scq=queue, rcq=queue, cap=QPCap()))
print(context.query_port(1).lid, pair.qp_num, memory.buf, memory.rkey, flush=True)
lid, number, address, key = map(int, input().split())
attributes = QPAttr()
attributes.ah_attr, attributes.dest_qp_num = AHAttr(dlid=lid), number
attributes.qp_access_flags, attributes.path_mtu = rights, IBV_MTU_1024
attributes.timeout, attributes.retry_cnt = 14, 7
pair.to_rts(attributes)
print("ready", flush=True)
if input() == "write":
    memory.write("pyverbs!" * 2500, 20000)
    work = SendWR(opcode=IBV_WR_RDMA_WRITE, num_sge=1, sg=[SGE(memory.buf, 20000, memory.lkey)])
    work.set_wr_rdma(key, address)
    pair.post_send(work)
    while not (done := queue.poll())[0]:
        pass
    print(done[1][0].status)
else:
    print(memory.read(20000, 0).count(b"pyverbs!"))
"""


def perftest_figure(fabric, program, *options, column, client="h7", launch=("--clock", "sim")):
    said = client_and_server(fabric, [program, "-F", *options], client=client, launch=launch)
    return float(re.search(r"^ \d+ +\d+ +[\d.]+ .*", said, re.MULTILINE)[0].split()[column])


def test_host_names_resolve(up):
    fabric = up(TREE)
    script = "import socket; print(socket.gethostbyname('h3'), socket.gethostbyname('localhost'))"
    address, local = fabric("/usr/bin/python3", "-c", script).split()
    assert address.startswith("127.1.0.") and local == "127.0.0.1"
    script = ("import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.connect(('h0', 9));"
              "print(s.getsockname()[0])")
    assert fabric("/usr/bin/python3", "-c", script, host="h3").strip() == address


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
def test_pyverbs(up, manager):
    fabric = up(TREE, "--sm", manager)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1}
    ends = [fabric.start("/usr/bin/python3", "-c", PYVERBS, host=host, **pipes)
            for host in ("h1", "h6")]
    for end, greeting in zip(reversed(ends), [end.stdout.readline() for end in ends]):
        end.stdin.write(greeting)
    assert [end.stdout.readline() for end in ends] == ["ready\n"] * 2
    assert ends[0].communicate("write\n", timeout=60)[0] == "0\n"
    assert ends[1].communicate("look\n", timeout=60)[0] == "2500\n"


@pytest.mark.parametrize("way", ["bridge", "tcp"])
def test_dma_across_the_bridge(up, own_runtime_folder, way):
    fabric = up(TREE, "--listen", "0")
    if way == "tcp":
        fabric.name = str(own_runtime_folder / "default" / "ticket")
    launch = ["--dma", "bridge"] if way == "bridge" else []
    said = client_and_server(fabric, ["ibv_rc_pingpong", "-c", "-n", "50", "-s", "20000"],
                             launch=launch)
    assert "50 iters" in said and "invalid data" not in said
    assert perftest_figure(fabric, "ib_read_bw", "-n", "50", column=3, launch=launch) > 0


def test_bandwidth_by_the_simulated_clock(up):
    fabric = up(TREE, *EDR)
    rates = [perftest_figure(fabric, "ib_write_bw", "-m", "4096", "--report_gbits", "-n", "1000",
                             column=3) for _ in range(5)]
    assert 95 <= min(rates) and max(rates) <= 99.4
    assert max(rates) / min(rates) < 1.02


def test_latency_grows_by_the_switches(up):
    fabric = up("fat-tree:radix=4,levels=3", *EDR, "--set", "switch.latency=300ns",
                "--set", "fabric.wire_delay=0")

    def latency_us(client):
        return perftest_figure(fabric, "ib_write_lat", "-n", "100", column=4, client=client)

    one, three, five = latency_us("h1"), latency_us("h2"), [latency_us("h15") for _ in range(5)]
    assert (three - one, mean(five) - three) == approx((0.6, 0.6), abs=0.015)
    assert max(five) / min(five) < 1.02


def test_the_simulated_clock_serves_other_calls(up):
    script = """
import subprocess, time
from pyverbs.device import Context
context = Context(name="verbena0")
start = time.monotonic(), time.time()
subprocess.run(["sleep", "0.3"], check=True)
idle = time.monotonic() - start[0]
time.sleep(0.25)
print(idle, time.time() - start[1])
"""
    fabric = up(TREE)
    idle, slept = map(float, fabric("/usr/bin/python3", "-c", script,
                                    launch=["--clock", "sim"]).split())
    assert idle < 0.001 and slept == approx(0.25, abs=0.001)
