"""Turns register descriptions into C and C++ headers, a SystemVerilog package, SVD and manuals."""

import argparse
import sys
from pathlib import Path

import jinja2

from description import DescriptionError, camel_case, read_blocks
from host_interface import read_host_interface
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

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True,
        keep_trailing_newline=True)
    templates.filters.update(camel=camel_case, hex="0x{:X}".format)

    def render(template: str, target: Path, **values: object) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(templates.get_template(template).render(values), encoding="utf-8")

    for block in blocks:
        render("block.hpp.j2", args.headers / f"{block.name}.hpp", block=block)
    render("catalog.hpp.j2", args.headers / "catalog.hpp", blocks=blocks)
    render("chip.h.j2", args.headers / "chip.h", blocks=blocks)
    if args.svd:
        render("chip.svd.j2", args.svd, blocks=blocks)
    render("tcb.hpp.j2", args.headers / "tcb.hpp", views=views)
    render("package.sv.j2", args.package, blocks=blocks, views=views)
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
