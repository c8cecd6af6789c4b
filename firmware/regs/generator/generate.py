"""Turns register descriptions into C and C++ headers, a SystemVerilog package, SVD and manuals."""

import argparse
import sys
from pathlib import Path

from description import DescriptionError, read_blocks
from host_interface import read_host_interface
from rendering import render
from tcb import read_tcb


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headers", type=Path, required=True, help="folder for the headers")
    parser.add_argument("--package", type=Path, required=True, help="the SystemVerilog file")
    parser.add_argument("--reference", type=Path, required=True, help="the Markdown file")
    parser.add_argument("--svd", type=Path, help="the CMSIS-SVD file, for debuggers")
    parser.add_argument("--tcb", type=Path, help="the description of the TCP control block")
    parser.add_argument("--host", type=Path, help="the folder that describes the host interface")
    parser.add_argument("--c-header", type=Path, help="with --host: the header for drivers")
    parser.add_argument("descriptions", type=Path, nargs="+")
    args = parser.parse_args()
    try:
        blocks = read_blocks(args.descriptions)
        views = read_tcb(args.tcb) if args.tcb else []
        host = read_host_interface(args.host) if args.host else None
    except DescriptionError as error:
        print(error, file=sys.stderr)
        return 2

    for block in blocks:
        render("block.hpp.j2", args.headers / f"{block.name}.hpp", block=block)
    render("catalog.hpp.j2", args.headers / "catalog.hpp", blocks=blocks)
    render("chip.h.j2", args.headers / "chip.h", blocks=blocks, peripheral=None)
    if args.svd:
        render("chip.svd.j2", args.svd, blocks=blocks)
    render("tcb.hpp.j2", args.headers / "tcb.hpp", views=views)
    render("package.sv.j2", args.package, blocks=blocks, views=views, name="verbena")
    render("reference.md.j2", args.reference, blocks=blocks, views=views)
    if host:
        for block in [host.config, *host.bar]:
            render("block.hpp.j2", args.headers / f"{block.name}.hpp", block=block)
        render("entries.hpp.j2", args.headers / "entries.hpp", entries=host.entries)
        render("message_checks.cpp.j2", args.headers / "message_checks.cpp", host=host)
        render("host_interface.md.j2", args.reference.with_name("host-interface.md"), host=host)
        if args.c_header:
            render("nic.h.j2", args.c_header, host=host)
    return 0


if __name__ == "__main__":
    sys.exit(main())
