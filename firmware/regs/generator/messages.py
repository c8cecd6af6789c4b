"""Reads and checks the descriptions of big-endian messages: the TCP engine's, and MADs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from description import DescriptionError, about_of, camel_case, check_apart, check_keys, read_table
from entries import Enum, Value


@dataclass(frozen=True)
class Constant(Value):
    cpp: str  # its declaration in firmware/wire


@dataclass(frozen=True)
class MessageField:
    name: str
    byte: int
    shape: int | str  # a number of bytes, or "MSB:LSB" of the 32-bit word at `byte`
    about: str
    read: str  # how C++ gets it from `message`

    @property
    def offset(self) -> int:
        """In bits, from the top bit of byte 0."""
        below_top = 31 - int(self.shape.split(":")[0]) if isinstance(self.shape, str) else 0
        return 8 * self.byte + below_top

    @property
    def width(self) -> int:
        if isinstance(self.shape, int):
            return 8 * self.shape
        bits = self.shape.split(":")
        return int(bits[0]) - int(bits[-1]) + 1


@dataclass(frozen=True)
class Message:
    name: str
    size: int | None
    cpp_size: str
    about: str
    fields: list[MessageField]


@dataclass(frozen=True)
class Messages:
    title: str
    about: str
    constants: list[Constant]
    enums: list[Enum]
    messages: list[Message]


def _inside(namespace: str, name: str) -> str:
    return name if name.startswith("::") else "::".join(filter(None, [namespace, name]))


def _fields(name: str, line: list[Any], namespace: str,
            groups: dict[str, Any]) -> list[MessageField]:
    byte, shape, about, *other_name = line
    cpp = _inside(namespace, other_name[0] if other_name else "k" + camel_case(name))
    if shape not in groups:
        return [MessageField(name, byte, shape, about, f"{cpp}.get(message)")]
    # A message has at most one of a group that it names after the group itself.
    prefix = "" if name == shape else name + "_"
    return [MessageField(prefix + member, byte + offset, its_shape, its_about,
                         groups[shape]["read"].format(field=cpp, member=member))
            for member, (offset, its_shape, its_about) in groups[shape]["fields"].items()]


def _message(where: str, name: str, table: dict[str, Any], file: dict[str, Any]) -> Message:
    where = f"{where}: {name}"
    check_keys(where, table, {"about", "fields"}, {"bytes", "cpp", "cpp_bytes"})
    namespace = _inside(file["namespace"], table.get("cpp", name))
    fields = [field for item in table["fields"].items()
              for field in _fields(item[0], item[1], namespace, file["groups"])]
    for field in fields:
        if field.width < 1 or field.offset % 8 + field.width > 64:
            raise DescriptionError(f"{where}.{field.name}: a field touches 1 to 8 bytes")
    check_apart(where, [(field.offset, field.width, field.name) for field in fields], 8 * 256)
    return Message(file["prefix"] + name, table.get("bytes"),
                   _inside(namespace, table.get("cpp_bytes", "kBytes")), about_of(table), fields)


def read_messages(path: Path) -> Messages:
    file = read_table(path)
    check_keys(str(path), file, {"title", "about", "prefix", "namespace", "constants", "enums",
                                 "groups", "messages"}, set())
    prefix, namespace = file["prefix"], file["namespace"]
    constants = [Constant(prefix + name, number, about, _inside(namespace, cpp))
                 for name, (number, about, cpp) in file["constants"].items()]
    enums = [Enum(prefix + name, _inside(namespace, table["cpp"]), about_of(table),
                  [Value(key, *line) for key, line in table["values"].items()])
             for name, table in file["enums"].items()]
    messages = [_message(str(path), name, table, file) for name, table in file["messages"].items()]
    return Messages(file["title"], about_of(file), constants, enums, messages)
