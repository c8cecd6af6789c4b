"""Reads and checks the description of what the host and the NIC exchange in host memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from description import DescriptionError, about_of, check_apart, check_keys, read_table

INTEGER_BYTES = {"u8": 1, "u16": 2, "u32": 4, "u64": 8}


@dataclass(frozen=True)
class Value:
    name: str
    number: int
    about: str


@dataclass(frozen=True)
class Enum:
    name: str
    cpp: str  # the name of its declaration in firmware/wire; empty if it is generated
    about: str
    values: list[Value]


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    size: int
    type: str  # one of INTEGER_BYTES, or the name of an earlier struct
    cpp: str  # a C++ type to use in place of the plain integer
    about: str

    @property
    def is_integer(self) -> bool:
        return self.type in INTEGER_BYTES


@dataclass(frozen=True)
class Place:
    """A range of a struct's bytes, with the alternatives that lie there. Padding has none."""

    offset: int
    size: int
    members: list[Member]


@dataclass(frozen=True)
class Struct:
    name: str
    cpp: str  # as for an Enum
    size: int
    command: int | None  # the attribute id of a command to firmware
    about: str
    members: list[Member]

    @property
    def places(self) -> list[Place]:
        places, end = [], 0
        for offset in [*sorted({member.offset for member in self.members}), self.size]:
            if offset > end:
                places.append(Place(end, offset - end, []))
            if here := [member for member in self.members if member.offset == offset]:
                places.append(Place(offset, max(member.size for member in here), here))
                end = offset + places[-1].size
        return places


@dataclass(frozen=True)
class Entries:
    enums: list[Enum]
    structs: list[Struct]


def _enum(where: str, name: str, table: dict[str, Any]) -> Enum:
    check_keys(f"{where}: {name}", table, {"about", "values"}, {"cpp"})
    values = [Value(key, number, about) for key, (number, about) in table["values"].items()]
    check_apart(f"{where}: {name}", [(value.number, 1, value.name) for value in values], 1 << 32)
    return Enum(name, table.get("cpp", ""), about_of(table), values)


def _member(where: str, name: str, table: dict[str, Any], sizes: dict[str, int]) -> Member:
    where = f"{where}.{name}"
    check_keys(where, table, {"offset", "type", "about"}, {"cpp"})
    if table["type"] not in sizes:
        raise DescriptionError(f"{where}: unknown type '{table['type']}'")
    size = sizes[table["type"]]
    if table["offset"] % min(size, 8):
        raise DescriptionError(f"{where}: the offset is not aligned")
    return Member(name, table["offset"], size, table["type"], table.get("cpp", ""), about_of(table))


def _struct(where: str, name: str, table: dict[str, Any], sizes: dict[str, int]) -> Struct:
    where = f"{where}: {name}"
    check_keys(where, table, {"bytes", "about", "fields"}, {"cpp", "command"})
    members = [_member(where, key, field, sizes) for key, field in table["fields"].items()]
    # Of the alternatives at one offset, the largest takes the room.
    largest = {member.offset: member for member in sorted(members, key=lambda each: each.size)}
    check_apart(where, [(m.offset, m.size, m.name) for m in largest.values()], table["bytes"])
    return Struct(name, table.get("cpp", ""), table["bytes"], table.get("command"),
                  about_of(table), members)


def read_entries(path: Path) -> Entries:
    where = str(path)
    table = read_table(path)
    check_keys(where, table, {"enums", "structs"}, set())
    sizes = dict(INTEGER_BYTES)
    structs = []
    for name, description in table["structs"].items():
        structs.append(_struct(where, name, description, sizes))
        sizes[name] = structs[-1].size
    return Entries([_enum(where, *item) for item in table["enums"].items()], structs)
