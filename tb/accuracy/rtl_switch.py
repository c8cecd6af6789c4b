"""The switch's model beside its data path in RTL. It prints the table of docs/accuracy.md."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
IN_RTL = "datapath.nodes=*"
STEADY = ["run.warmup=300us", "run.duration=1ms"]
UNLOADED = ["run.warmup=0", "run.duration=200us", "flow.bulk.load=0.01",
            "flow.bulk.arrivals=periodic"]
MOST_RATE_ERROR, MOST_LATENCY_ERROR = 0.03, 0.10


def flows(source: str, *settings: str) -> dict[str, Any]:
    sets = [word for setting in settings for word in ("--set", setting)]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([ROOT / "build/bin/verbena", "run", source, "--out", folder, *sets],
                       cwd=ROOT / "examples", check=True, stdout=subprocess.DEVNULL)
        results: dict[str, Any] = json.loads((Path(folder) / "results.json").read_text())["flows"]
    return results


def row(label: str, model: float, rtl: float, most_error: float = 1) -> bool:
    error = rtl / model - 1
    print(f"| {label} | {model:.4g} | {rtl:.4g} | {error:+.1%} |", flush=True)
    return abs(error) <= most_error


def rates(label: str, source: str, *settings: str, most_error: float = MOST_RATE_ERROR) -> bool:
    model, rtl = flows(source, *settings), flows(source, *settings, IN_RTL)
    return all([row(f"{label}{', ' + name if len(model) > 1 else ''}: Gb/s",
                    model[name]["goodput_gbps"], rtl[name]["goodput_gbps"], most_error)
                for name in model])


def latency(*settings: str) -> float:
    return float(flows("point-to-point.toml", *UNLOADED, *settings)["bulk"]["latency_ns"]["mean"])


def latencies(size: int) -> bool:
    """The RTL's latency is taken from one switch, and then tried on five."""
    message = f"flow.bulk.message={size}"
    switch_ns = round(100 + latency(message, IN_RTL) - latency(message, "switch.latency=100ns"))
    across = [message, "fabric.topology=fat-tree:radix=4,levels=3", "flow.bulk.to=h15"]
    return row(f"{size:,} bytes across five idle switches of {switch_ns} ns: ns",
               latency(*across, f"switch.latency={switch_ns}ns"), latency(*across, IN_RTL),
               MOST_LATENCY_ERROR)


def main() -> int:
    print("| Scenario | Model | RTL | Difference |\n|---|---|---|---|")
    met = all([rates(f"`{name}`", f"{name}.toml", *STEADY)
               for name in ("point-to-point", "incast", "parking-lot", "vl-weights")])
    met &= rates("`multicast` on 16 ports", "multicast.toml", "fabric.topology=star:hosts=16",
                 "run.warmup=20us", "run.duration=200us")
    met &= all([latencies(size) for size in (2048, 64)])
    for link, size in [("QDR", 2048), ("HDR", 2048), ("NDR", 2048), ("NDR", 1024), ("NDR", 512)]:
        rates(f"Uniform on 16 ports at {link}, {size:,} bytes", "star:hosts=16",
              f"fabric.link=4x{link}", "fabric.hardware=ideal", f"flow.uniform.message={size}",
              "run.warmup=50us", "run.duration=100us")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
