"""Reads the descriptions of all that a host's driver sees of the chip."""

from dataclasses import dataclass
from pathlib import Path

from description import Block, read_blocks
from entries import Entries, read_entries
from messages import Messages, read_messages

BAR_BLOCKS = ["bar", "message_queue", "msix", "msix_pending"]


@dataclass(frozen=True)
class HostInterface:
    config: Block
    bar: list[Block]  # their bases are offsets in BAR 0
    entries: Entries
    messages: list[Messages]


def read_host_interface(folder: Path) -> HostInterface:
    return HostInterface(read_blocks([folder / "pci_config.toml"])[0],
                         read_blocks([folder / f"{name}.toml" for name in BAR_BLOCKS]),
                         read_entries(folder / "entries.toml"),
                         [read_messages(folder / f"{name}.toml") for name in ("mad", "cpl")])
