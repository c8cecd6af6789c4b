"""Reads and checks the description of the TCP control block."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from description import DescriptionError, check_apart, check_keys, read_table


@dataclass(frozen=True)
class TcbField:
    name: str
    word: int
    shift: int
    width: int
    acts: bool
    about: str

    @property
    def bit(self) -> int:
        return 32 * self.word + self.shift


@dataclass(frozen=True)
class View:
    name: str
    about: str
    overlay: int | None  # the ULP_TYPE that selects it
    fields: list[TcbField]
    flags: list[TcbField]  # other names for bits of those fields


def _field(where: str, name: str, table: dict[str, Any]) -> TcbField:
    check_keys(f"{where}: {name}", table, {"word", "shift", "width", "acts", "about"}, set())
    if table["shift"] >= 32 or not 1 <= table["width"] <= 32:
        raise DescriptionError(f"{where}: {name}: a field has 1 to 32 bits, and starts in its word")
    return TcbField(name, **table)


def _view(where: str, name: str, table: dict[str, Any]) -> View:
    check_keys(f"{where}: {name}", table, {"about", "fields"}, {"overlay", "flags"})
    fields, flags = ([_field(where, *item) for item in table.get(key, {}).items()]
                     for key in ("fields", "flags"))
    for flag in flags:
        if not any(f.bit <= flag.bit <= f.bit + f.width - flag.width for f in fields):
            raise DescriptionError(f"{where}: {flag.name} lies in no field")
    return View(name, table["about"], table.get("overlay"), fields, flags)


def read_tcb(path: Path) -> list[View]:
    table = read_table(path)
    check_keys(str(path), table, {"words", "views"}, set())
    views = [_view(str(path), *item) for item in table["views"].items()]
    for view in views:
        together = [field for other in views if other is view or other.overlay is None
                    for field in other.fields]
        check_apart(str(path), [(f.bit, f.width, f.name) for f in together], 32 * table["words"])
    return views
