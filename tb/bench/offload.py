"""The offload NIC: its share of a link, its speed, and the memory of a full TCB memory."""

from statistics import median

from measure import run_verbena, show

FABRIC = "star:hosts=3"
ONE_CONNECTION = ("flow.f.from=h0", "flow.f.to=h1", "flow.f.message=64KiB", "run.warmup=1ms")
CONNECTIONS = 65_536


def one_connection(transport: str, rounds: int) -> bool:
    met = True
    for link, gbps in (("4xQDR", 32), ("4xEDR", 100)):
        milliseconds = 3200 // gbps
        runs = [run_verbena(FABRIC, *ONE_CONNECTION, f"flow.f.transport={transport}",
                            f"fabric.link={link}", f"run.duration={milliseconds}ms")
                for _ in range(rounds)]
        goodput = runs[0][0]["flows"]["f"]["goodput_gbps"]
        rate = goodput * milliseconds / 8 / median(seconds for _, seconds in runs)
        met &= show(f"{transport}, {link}: % of the link", f"{100 * goodput / gbps:.1f}",
                    "at least 90", goodput >= 0.9 * gbps)
        met &= show("  MB of payload a CPU-second", f"{rate:.0f}", "at least 200", rate >= 200)
    return met


def many_connections() -> bool:
    """One sender fills its TCB memory. Each connection carries a byte, and all stay open."""
    seconds = 1
    flow = ("flow.f.from=h0", "flow.f.to=[h1,h2]", "flow.f.transport=tcp", "flow.f.message=1",
            "flow.f.pattern=sequence-loop", "flow.f.gap=10us", "run.warmup=0",
            f"run.duration={seconds}s")
    few, _ = run_verbena(FABRIC, *flow)
    many, _ = run_verbena(FABRIC, *flow, f"flow.f.connections={CONNECTIONS // 2}")
    # The messages go round the connections, so this many bytes have used them all.
    offered, delivered = (run["flows"]["f"]["goodput_gbps"] * 1e9 * seconds / 8
                          for run in (few, many))
    met = show("messages delivered", f"{delivered:.0f}", "one on each connection",
               delivered > offered - 100 > CONNECTIONS)
    memory = (many["cost"]["peak_rss_bytes"] - few["cost"]["peak_rss_bytes"]) / 1e6
    return show("65,536 connections, both ends: MB", f"{memory:.0f}", "under 100",
                memory < 100) and met


def offload(rounds: int) -> bool:
    return all([one_connection("tcp", rounds), one_connection("iwarp", rounds), many_connections()])
