"""What --trace shows of a host's bus."""

import json

import pytest

from support.live import IDEAL, client_and_server


def tracks_in(file):
    """Each event as (nanoseconds, name, arguments)."""
    events = json.loads(file.read_text())["traceEvents"]
    return {track["args"]["name"]: [(round(e["ts"] * 1000), e["name"], e["args"]) for e in events
                                    if e["tid"] == track["tid"] and e["ph"] != "M"]
            for track in events if track["name"] == "thread_name"}


@pytest.mark.parametrize("latency", [250, 2000])
def test_a_doorbell_leads_to_dma_and_an_interrupt(verbena, up, latency):
    fabric = up("star:hosts=2", "--set", f"nic.bus_latency={latency}ns", "--trace", "h1", *IDEAL)
    said = client_and_server(fabric, ["ibv_rc_pingpong", "-n", 5, "-s", 1000, "--events"], "h1")
    fabric.close()
    tracks = tracks_in(verbena.folder / "h1.trace.json")
    doorbells, dma, interrupts = tracks["Doorbells"], tracks["DMA"], tracks["Interrupts"]
    assert {"read pci_config.id", "write msix[4].data", "write message_queue[8].control"} <= {
        name for _, name, _ in tracks["Host registers"]}
    assert tracks["Errors"] == []

    # The first command, which firmware takes after a read's round trip.
    rung = next(time for time, name, _ in doorbells if name == "command_to_nic")
    fetched = next(time for time, name, access in dma if name == "read" and access["bytes"] == 256)
    taken, answered = (next(time for time, name, _ in tracks["MADs"]
                            if name.startswith(way) and "command" in name) for way in ("in", "out"))
    replied = next(time for time, name, access in dma if name == "write" and access["bytes"] == 256)
    assert fetched == rung + 2 * latency <= taken < answered
    assert replied == pytest.approx(answered + latency, abs=10)
    assert (replied, "vector 0", {}) in interrupts

    qp = int(said.split("QPN ")[1].split(",")[0], 16)
    sends = [time for time, name, _ in doorbells if name == f"QP {qp:#x}"]
    reads = [time for time, name, access in dma if name == "read" and access["bytes"] == 1000]
    assert len(sends) == len(reads) == 5
    assert all(read >= send for send, read in zip(sends, reads))
    assert any(name.startswith("CQ 0x") for _, name, _ in doorbells)
    # A request and its data take a round trip each, and the completion a crossing.
    events = [time for time, name, _ in interrupts if name == "vector 4"]
    assert events[0] >= sends[0] + 5 * latency and len(events) >= 5
