"""What jobs cost."""

from statistics import median

from measure import run_verbena, show


def allreduce(algorithm: str, size: str) -> list[str]:
    return ["job.j.collective=allreduce", f"job.j.algorithm={algorithm}", f"job.j.size={size}"]


def seconds_a_hop(*settings: str) -> float:
    results, _ = run_verbena("fat-tree:radix=24", *settings)
    return float(results["cost"]["traffic_cpu_s"] / results["totals"]["data_hops"])


def job_cost(rounds: int) -> bool:
    """A ring all-reduce on 288 hosts, beside a shift by one with messages of its chunks' size."""
    flow = ["flow.f.pattern=shift", "flow.f.transport=rc", "flow.f.message=32KiB",
            "flow.f.messages=574"]
    ratio = median(seconds_a_hop(*allreduce("ring", "9MiB")) / seconds_a_hop(*flow)
                   for _ in range(rounds))
    return show("CPU time of a job's hop over a flow's", f"{ratio:.2f}", "at most 1.2",
                ratio <= 1.2)


def job_memory(_: int) -> bool:
    met = True
    for hosts, topology, algorithm, size, most in (
            ("2,048", "fat-tree:radix=64", "ring", "4MiB", 300),
            ("11,664", "fat-tree:radix=36,levels=3", "tree", "1MiB", 1000)):
        results, seconds = run_verbena(topology, *allreduce(algorithm, size))
        megabytes = results["cost"]["peak_rss_bytes"] / 1e6
        met &= show(f"{algorithm} all-reduce of {size} on {hosts} hosts", f"{megabytes:,.0f} MB",
                    f"under {most:,} MB", megabytes < most)
        show("its CPU time", f"{seconds:.0f} s")
    return met
