#!/usr/bin/python3 -B
"""Makes the C, C++, SystemVerilog and SVD views of a peripheral's register description."""

import argparse
import json
import sys
from pathlib import Path

from description import Block, DescriptionError, Region, read_blocks
from rendering import render

FIRST_ADDRESS, END_ADDRESS = 0x5000_0000, 0x6000_0000
LARGEST_SIZE = 0x1_0000  # paddr_i has 16 bits


def check_fits_bus(path: Path, block: Block) -> None:
    if not FIRST_ADDRESS <= block.base <= END_ADDRESS - block.size or block.base % 4:
        raise DescriptionError(f"{path}: a peripheral's base is a multiple of 4, and its registers "
                               f"lie from {FIRST_ADDRESS:#x} to {END_ADDRESS - 1:#x}")
    if block.size > LARGEST_SIZE:
        raise DescriptionError(f"{path}: a peripheral's size is at most {LARGEST_SIZE:#x}")
    if block.instances != 1 or block.core_only:
        raise DescriptionError(f"{path}: a peripheral has neither instances nor core_only")
    if any(register.width == 8 for register in block.registers):
        raise DescriptionError(f"{path}: a peripheral's registers are 32 or 64 bits wide")
    if not block.registers:
        raise DescriptionError(f"{path}: it has no registers")


def catalog_of(block: Block) -> dict[str, object]:
    """What the simulator names the registers by."""
    def common(region: Region) -> dict[str, object]:
        return {"name": region.name, "offset": region.offset, "size": region.size,
                "readable": region.readable, "writable": region.writable}

    registers = [{**common(register), "width": register.width, "count": register.count,
                  "fields": [{"name": field.name, "lsb": field.lsb, "width": field.width,
                              "legal_codes": field.legal_codes}
                             for field in register.fields if field.about]}
                 for register in block.registers]
    return {"name": block.name, "base": block.base, "size": block.size, "registers": registers,
            "memories": [common(memory) for memory in block.memories]}


def main() -> int:
    parser = argparse.ArgumentParser(prog="verbena-regs", description=__doc__)
    parser.add_argument("description", type=Path, help="the TOML file")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the views")
    args = parser.parse_args()
    try:
        block, = blocks = read_blocks([args.description])
        check_fits_bus(args.description, block)
        stem = args.out / f"{block.name}_regs"
        render("block.hpp.j2", stem.with_suffix(".hpp"), block=block)
        render("chip.h.j2", stem.with_suffix(".h"), blocks=blocks, peripheral=block)
        render("package.sv.j2", args.out / f"{stem.name}_pkg.sv", blocks=blocks, views=[],
               name=block.name)
        render("chip.svd.j2", stem.with_suffix(".svd"), blocks=blocks)
        stem.with_suffix(".json").write_text(json.dumps(catalog_of(block), indent=2) + "\n")
    except (DescriptionError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
