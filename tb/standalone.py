"""Checks that each source and each installed header compiles alone, outside the unity build."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-standalone"
Commands = dict[Path, list[str]]


def source_commands() -> Commands:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]): shlex.split(entry["command"]) for entry in entries
            if Path(entry["file"]).is_relative_to(ROOT)}


def first_include(source: Path) -> str:
    found = re.search(r'^#include [<"](.*)[>"]', source.read_text(), re.MULTILINE)
    return found[1] if found else ""


def header_commands(sources: Commands) -> Commands:
    """Leaves out a header that some source includes first, as that source's check covers it."""
    include = BUILD / "prefix/include"
    shutil.rmtree(include, ignore_errors=True)
    subprocess.run(["cmake", "--install", BUILD, "--component", "headers", "--prefix",
                    include.parent], check=True, stdout=subprocess.DEVNULL)
    covered = {include / first_include(source) for source in sources}
    return {header: ["c++", "-std=c++20", f"-I{include}", "-x", "c++", "-c", str(header)]
            for header in sorted(include.rglob("*.h*")) if header not in covered}


def compiles(file: Path, command: list[str]) -> bool:
    done = subprocess.run(["ccache", *command, "-fsyntax-only", "-w", "-fmax-errors=5"], cwd=BUILD,
                          capture_output=True, text=True)
    if done.returncode != 0:
        print(f"{file} does not compile alone:\n{done.stderr}", flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev standalone", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only paths that match this regex")
    parser.add_argument("--jobs", type=int, help="compilers at a time")
    arguments = parser.parse_args()
    sources = source_commands()
    commands = {file: command for file, command in (sources | header_commands(sources)).items()
                if re.search(arguments.pattern, str(file.relative_to(ROOT)))}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = sum(pool.map(compiles, commands, commands.values()))
    print(f"{passed} of {len(commands)} files compile alone.")
    sys.exit(0 if commands and passed == len(commands) else 1)


if __name__ == "__main__":
    main()
