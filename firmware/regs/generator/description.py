"""Reads and checks the register descriptions."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# What each key holds, unless it is a string.
KINDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(["base", "size", "instances", "offset", "width", "count", "reset"],
                    (int, "an integer")),
    **dict.fromkeys(["stored", "effect", "core_only"], (bool, "true or false")),
    **dict.fromkeys(["registers", "memories", "fields"], (dict, "a table"))}


class DescriptionError(Exception):
    """A description that cannot be right."""


@dataclass(frozen=True)
class Field:
    name: str
    lsb: int
    width: int
    type: str
    reset: int
    about: str
    names: dict[str, int]  # of its values
    closed: bool  # all other values are reserved, and a write of one is refused

    @property
    def msb(self) -> int:
        return self.lsb + self.width - 1

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1

    @property
    def legal_codes(self) -> int:
        """A bit for each value that may be written, or 0 if all may."""
        return sum(1 << code for code in self.names.values()) if self.closed else 0


@dataclass(frozen=True)
class Region:
    name: str
    offset: int
    size: int
    access: str
    about: str

    @property
    def readable(self) -> bool:
        return self.access != "wo"

    @property
    def writable(self) -> bool:
        return self.access != "ro"


@dataclass(frozen=True)
class Register(Region):
    width: int
    count: int
    stored: bool  # the model keeps its value in the generated Storage, and needs no handler
    effect: bool  # a stored register whose writes the model must hear of
    fields: list[Field]

    @property
    def reset(self) -> int:
        return sum(field.reset << field.lsb for field in self.fields)


@dataclass(frozen=True)
class Block:
    name: str
    base: int
    size: int
    instances: int
    core_only: bool  # it answers the RISC-V core alone, and is not on the chip's bus
    about: str
    registers: list[Register]
    memories: list[Region]


def check_keys(where: str, table: dict[str, Any], required: set[str], optional: set[str]) -> None:
    if missing := required - table.keys():
        raise DescriptionError(f"{where}: missing key '{min(missing)}'")
    if unknown := table.keys() - required - optional:
        raise DescriptionError(f"{where}: unknown key '{min(unknown)}'")
    if table.get("access", "rw") not in ("ro", "rw", "wo"):
        raise DescriptionError(f"{where}: access must be ro, rw or wo")


def check_apart(where: str, spans: list[tuple[int, int, str]], limit: int) -> None:
    end, last = 0, ""
    for start, size, name in sorted(spans):
        if start < end:
            raise DescriptionError(f"{where}: {name} overlaps {last}")
        end, last = start + size, name
    if end > limit:
        raise DescriptionError(f"{where}: {last} runs past the end")


def about_of(table: dict[str, Any]) -> str:
    return " ".join(table["about"].split())


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def _integer_type(width: int) -> str:
    if width == 1:
        return "bool"
    return f"std::uint{next(bits for bits in (8, 16, 32, 64) if bits >= width)}_t"


def _value_names(where: str, text: str) -> dict[str, int]:
    """Reads "down=1 init armed". As in a C enum, a name without a value counts on."""
    names, value = {}, 0
    for word in text.split():
        if not re.fullmatch(r"\w+(=(0|[1-9]\d*|0x[0-9a-fA-F]+))?", word, re.ASCII):
            raise DescriptionError(f"{where}: write each value as NAME or NAME=NUMBER")
        name, _, given = word.partition("=")
        names[name] = value = int(given, 0) if given else value
        value += 1
    return names


def _check_table(where: str, name: str, table: Any, required: set[str], optional: set[str]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise DescriptionError(f"{where}: a name has lower-case letters, digits and underscores")
    if not isinstance(table, dict):
        raise DescriptionError(f"{where}: must be a table")
    check_keys(where, table, required, optional)
    for key, value in table.items():
        kind, called = KINDS.get(key, (str, "a string"))
        least = 1 if key in ("size", "count", "instances") else 0
        if type(value) is not kind:
            raise DescriptionError(f"{where}: {key} must be {called}")
        if type(value) is int and value < least:
            raise DescriptionError(f"{where}: {key} must be at least {least}")
    if not table["about"].strip():
        raise DescriptionError(f"{where}: about is empty")


def _field(where: str, name: str, table: dict[str, Any]) -> Field:
    where = f"{where}.{name}"
    _check_table(where, name, table, {"bits", "about"}, {"type", "reset", "codes", "names"})
    if not re.fullmatch(r" *\d+ *(: *\d+ *)?", table["bits"]):
        raise DescriptionError(f"{where}: write bits as MSB:LSB")
    bits = [int(bit) for bit in table["bits"].split(":")]
    width = bits[0] - bits[-1] + 1
    if width < 1:
        raise DescriptionError(f"{where}: write bits as MSB:LSB")
    reset = table.get("reset", 0)
    if reset >> width:
        raise DescriptionError(f"{where}: the reset value does not fit")
    names = _value_names(where, table.get("codes", table.get("names", "")))
    if any(code >> width or ("codes" in table and code > 63) for code in names.values()):
        raise DescriptionError(f"{where}: a code does not fit, or is above 63")
    return Field(name, bits[-1], width, table.get("type", _integer_type(width)), reset,
                 about_of(table), names, "codes" in table)


def _register(where: str, name: str, table: dict[str, Any]) -> Register:
    where = f"{where}: {name}"
    _check_table(where, name, table, {"offset", "access", "about"},
                 {"width", "count", "stored", "effect", "type", "fields"})
    width, count = table.get("width", 32), table.get("count", 1)
    stored, effect = table.get("stored", False), table.get("effect", False)
    if width not in (8, 32, 64) or (width == 64 and table["access"] != "ro"):
        raise DescriptionError(f"{where}: registers are 8 or 32 bits wide, or 64 and read-only")
    if table["offset"] % (width // 8):
        raise DescriptionError(f"{where}: the offset is not aligned")
    if (stored and count > 1) or (effect and not stored):
        raise DescriptionError(f"{where}: arrays cannot be stored, and effect needs stored")
    fields = [_field(where, *item) for item in table.get("fields", {}).items()]
    whole = Field("value", 0, width, table.get("type", _integer_type(width)), 0, "", {}, False)
    check_apart(where, [(field.lsb, field.width, field.name) for field in fields], width)
    return Register(name, table["offset"], count * width // 8, table["access"], about_of(table),
                    width, count, stored, effect, fields or [whole])


def _memory(where: str, name: str, table: dict[str, Any]) -> Region:
    _check_table(f"{where}: {name}", name, table, {"offset", "size", "access", "about"}, set())
    return Region(name, table["offset"], table["size"], table["access"], about_of(table))


def read_table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DescriptionError(f"{path}: {error}") from error


def _block(path: Path) -> Block:
    where = str(path)
    table = read_table(path)
    _check_table(where, table.get("name", "missing"), table,
                 {"name", "base", "size", "about", "registers"},
                 {"instances", "core_only", "memories"})
    registers = [_register(where, *item) for item in table["registers"].items()]
    memories = [_memory(where, *item) for item in table.get("memories", {}).items()]
    check_apart(where, [(r.offset, r.size, r.name) for r in [*registers, *memories]],
                table["size"])
    return Block(table["name"], table["base"], table["size"], table.get("instances", 1),
                 table.get("core_only", False), about_of(table), registers, memories)


def read_blocks(paths: list[Path]) -> list[Block]:
    blocks = sorted(map(_block, paths), key=lambda block: block.base)
    check_apart("address map", [(b.base, b.size * b.instances, b.name) for b in blocks], 1 << 32)
    return blocks
