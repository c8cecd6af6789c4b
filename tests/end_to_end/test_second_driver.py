"""A driver that relies only on docs/driver-guide.md, for what examples/own-driver leaves out."""

import subprocess
from pathlib import Path

from conftest import BUILD
from support.live import eventually, free_port, is_listening

SOURCES = sorted((Path(__file__).parent / "programs").glob("second_driver*.c"))
ROUNDS = 50
# All the inline data that a send slot of 512 bytes holds.
BYTES = 304


def test_a_second_driver_does_datagrams_rdma_and_counters(up, tmp_path):
    driver = tmp_path / "second_driver"
    lib = BUILD.resolve() / "lib"
    subprocess.run(["cc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror",
                    f"-I{BUILD}/include", *SOURCES, f"-L{lib}", f"-Wl,-rpath,{lib}",
                    "-lverbena-device", "-o", driver], check=True)
    fabric = up("star:hosts=3")
    port = free_port()
    server = fabric.start("ibv_ud_pingpong", "-e", "-s", BYTES, "-n", ROUNDS, "-p", port, host="h1",
                          stdout=subprocess.PIPE)
    eventually(lambda: is_listening(port) or server.poll() is not None)

    lines = fabric(driver, "h1", port, BYTES, ROUNDS, host="h2").splitlines()

    assert f"{ROUNDS} iters in" in server.communicate(timeout=60)[0] and server.returncode == 0
    said = {name: int(value) for name, value in (line.split(": ") for line in lines)}
    assert said["datagrams"] == ROUNDS and said["interrupts"] > 0
    assert said["bytes written and read"] == 10001
    for way in ("sent", "received"):
        # The counters include the subnet manager's packets. The write and the read have 10 each.
        assert said[f"after datagrams {way}"] - said[f"at first {way}"] >= ROUNDS
        assert said[f"after loopback {way}"] - said[f"after datagrams {way}"] < 20
        assert said[f"server {way}"] >= ROUNDS
