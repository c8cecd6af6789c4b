"""Each host is a machine of its own: its name, its ports, its devices and their sysfs."""

import json
import re
import socket
import subprocess

import pytest

from support.live import client_and_server, eventually, fields, free_port, is_listening
from support.rdma_cm import finish, once_admitted, start

TREE = "fat-tree:radix=4"
SERVERS = """Switch 4 "top"
[1] "a"[1]
[2] "b"[1]
[3] "c"[1]
[4] "d"[1]

Hca 1 "a" # "gpu1 mlx5_0"

Hca 1 "b" # "gpu1 mlx5_1"

Hca 1 "c" # "gpu2 mlx5_0"

Hca 1 "d" # "$(odd); name"
"""

LISTEN = """
import socket, sys
family, address, only = eval(sys.argv[1])
server = socket.socket(family)
if only:
    server.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
server.bind((address, int(sys.argv[2])))
server.listen()
print(flush=True)
while True:
    server.accept()[0].sendall(socket.gethostname().encode())
"""
CALL = """
import socket, sys
for name in sys.argv[2:]:
    try:
        print(socket.create_connection((name, int(sys.argv[1]))).recv(99).decode())
    except ConnectionRefusedError:
        print("refused")
"""


def python(fabric, script, *arguments, **options):
    return fabric("/usr/bin/python3", "-c", script, *arguments, **options).split()


def listen(fabric, host, port, binding="(socket.AF_INET, '', False)", **options):
    server = fabric.start("/usr/bin/python3", "-c", LISTEN, binding, port, host=host,
                          stdout=subprocess.PIPE, **options)
    assert server.stdout.readline() == "\n"


def test_identity(up):
    fabric = up(TREE)
    script = "hostname; uname -n; cat /etc/hostname /proc/sys/kernel/random/boot_id; hostid"
    third, fifth = (fabric("sh", "-c", script, host=host).split() for host in ("h3", "h5"))
    assert third[:3] == ["h3"] * 3 and fifth[:3] == ["h5"] * 3
    assert re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", third[3]) and not set(third) & set(fifth)
    assert fabric("sh", "-c", "SIM_HOST=h6 hostname") == "h6\n"


def test_every_resolver_agrees(up):
    fabric = up(TREE)
    address, name = fabric("getent", "hosts", "h3").split()
    assert name == "h3" and fabric("getent", "hosts", address).split() == [address, "h3"]
    assert fabric("getent", "ahosts", "h3").split()[:3] == [address, "STREAM", "h3"]
    script = f"""
from socket import *
print(gethostbyname_ex("h3")[2][0], gethostbyaddr("{address}")[0],
      getnameinfo(("{address}", 0), 0)[0], if_indextoname(if_nametoindex("ib0")),
      *(name for _, name in if_nameindex()))"""
    assert python(fabric, script, host="h3") == [address, "h3", "h3", "ib0", "lo", "ib0"]
    assert fabric("hostname", "-I", host="h3").split() == [address]
    links = json.loads(fabric("ip", "-j", "addr", host="h3"))
    assert [(link["ifname"], link["addr_info"][0]["local"]) for link in links] == [
        ("lo", "127.0.0.1"), ("ib0", address)]
    assert "link/infiniband" in fabric("ip", "link", "show", "ib0")
    fabric("getent", "hosts", "h99", status=2)


def test_two_perftest_servers_share_a_port_number(up):
    fabric = up(TREE)
    line = ["ib_write_bw", "-F", "-n", 20, "-p", port := free_port()]
    servers = {host: fabric.start(*line, host=host) for host in ("h0", "h1")}
    eventually(lambda: sum(f":{port:04X} 00000000:0000 0A" in row
                           for row in open("/proc/net/tcp")) == 2)
    for idle in ("h5", "localhost"):
        assert "Couldn't connect" in fabric(*line, idle, host="h7", status=1)
    for host in ("h1", "h0"):
        assert f"remote address: LID {fabric.lid(host):#04x}" in fabric(*line, host, host="h7")
        assert servers[host].wait(timeout=60) == 0


@pytest.mark.parametrize("binding, from_itself, from_another", [
    ("(socket.AF_INET, '', False)", "h1 h1", "h1"),
    ("(socket.AF_INET, '127.0.0.1', False)", "refused h1", "refused"),
    ("(socket.AF_INET6, '::', False)", "h1 h1", "h1"),
    ("(socket.AF_INET6, '::', True)", "refused refused", "refused")])
def test_a_client_reaches_only_what_it_names(up, binding, from_itself, from_another):
    fabric = up(TREE)
    listen(fabric, "h1", port := free_port(), binding)
    assert python(fabric, CALL, port, "h1", "127.0.0.1", host="h1") == from_itself.split()
    assert python(fabric, CALL, port, "h1", "h2", "127.0.0.1", host="h2") == [
        from_another, "refused", "refused"]
    if "INET6" in binding:
        assert python(fabric, CALL, port, "::1", host="h1") == ["h1"]


def test_the_machines_own_loopback_stays_in_reach(up):
    fabric = up(TREE)
    with socket.create_server(("127.0.0.1", 0)) as outside:
        python(fabric, "import socket, sys; socket.create_connection(('localhost', sys.argv[1]))",
               outside.getsockname()[1])
    listen(fabric, "h1", port := free_port(), "(socket.AF_INET, '127.0.0.1', False)",
           launch=["--network", "shared"])
    with socket.create_connection(("127.0.0.1", port)) as inside:
        assert inside.recv(99) == b"h1"
    assert "Cannot assign" in fabric("/usr/bin/python3", "-c", LISTEN,
                                     "(socket.AF_INET, 'h2', False)", 0, host="h1", status=1)


def test_device_files_are_what_sysfs_says(up):
    fabric = up(TREE)
    for name, kind in {"uverbs0": "infiniband_verbs", "umad0": "infiniband_mad",
                       "issm0": "infiniband_mad", "rdma_cm": "misc"}.items():
        assert (fabric("stat", "-c", "%F %Hr:%Lr", f"/dev/infiniband/{name}")
                == "character special file " + fabric("cat", f"/sys/class/{kind}/{name}/dev"))


def test_counters_follow_the_traffic(up):
    fabric = up(TREE)
    client_and_server(fabric, ["ib_write_bw", "-F", "-n", 20, "-s", 65536])
    folder = "/sys/class/infiniband/verbena0/ports/1/counters"
    words = int(fabric("cat", f"{folder}/port_xmit_data", host="h7"))
    asked = int(fields(fabric("perfquery", "-x", fabric.lid("h7"), host="h1"))["PortXmitData"])
    assert 20 * 65536 < 4 * words < 1.05 * 20 * 65536 and 0 <= asked - words < 200
    assert len(fabric("ls", folder).split()) == 21


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
def test_a_written_description_reaches_the_manager(up, verbena, manager):
    fabric = up(TREE, "--sm", manager, "--record", "day.vrec")
    file = "/sys/class/infiniband/verbena0/node_desc"
    fabric("sh", "-c", f"echo 'node7 mlx5_0' > {file}", host="h7")
    eventually(lambda: "node7 mlx5_0" in fabric("saquery", "-N"))
    assert fabric("cat", file, host="h7") == "node7 mlx5_0\n"
    assert "node7 mlx5_0" in fabric("smpquery", "nodedesc", fabric.lid("h7"))
    fabric.ctl("reset", "h7")
    eventually(lambda: fabric("cat", file, host="h7") == "h7\n")
    fabric.close()
    assert "got what was recorded" in verbena("replay", "day.vrec").stdout


def test_a_server_has_all_its_devices(up, verbena):
    fabric = up(verbena.write("servers.net", SERVERS))

    def devices(host):
        return sorted(re.findall(r"(\w+)\s+\w{16}", fabric("ibv_devices", host=host)))

    assert devices(None) == devices("gpu1") == ["mlx5_0", "mlx5_1"]
    assert [devices(host) for host in ("b", "gpu2", "d")] == [["mlx5_1"], ["mlx5_0"], ["verbena0"]]
    assert fabric("hostname", host="b") == "gpu1\n"
    assert fabric("hostname", host=fabric("hostname", host="d").strip()).startswith("guid-")
    lid = fabric("cat", "/sys/class/infiniband/mlx5_1/ports/1/lid", host="gpu1")
    assert int(fields(fabric("smpquery", "-C", "mlx5_1", "-D", "portinfo", 0, host="gpu1"))["Lid"]
               ) == int(lid, 16)

    line = ["ib_write_bw", "-F", "-n", 20, "-p", port := free_port()]
    server = fabric.start(*line, "-d", "mlx5_1", host="gpu1")
    eventually(lambda: is_listening(port))
    assert f"remote address: LID {int(lid, 16):#04x}" in fabric(*line, "gpu1", host="gpu2")
    assert server.wait(timeout=60) == 0


@pytest.mark.parametrize("device", ["ib", "iwarp"])
def test_a_listener_takes_connections_on_each_device(up, verbena, monkeypatch, device):
    monkeypatch.setenv("VERBENA_DEVICE", device)
    fabric = up(verbena.write("servers.net", SERVERS))
    for address, name in zip(fabric("hostname", "-I", host="gpu1").split(), ["mlx5_0", "mlx5_1"]):
        counter = f"/sys/class/infiniband/{name}/ports/1/counters/port_rcv_data"
        before = int(fabric("cat", counter, host="gpu1"))
        server = start(fabric, "rping -s -C 3 -S 20000", "gpu1")
        once_admitted(fabric, f"rping -c -a {address} -C 3 -S 20000", host="gpu2")
        finish(server)
        assert 4 * (int(fabric("cat", counter, host="gpu1")) - before) > 60000
