"""Builds small programs, and runs them on the RISC-V core of run_core.cpp."""

import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ.get("VERBENA_BUILD", Path(__file__).parents[2] / "build"))
RV32 = ("-march=rv32imac_zba_zbb_zbs", "-misa-spec=2.2", "-mabi=ilp32")

LAYOUT = """
ENTRY(_start)
PHDRS { all PT_LOAD FLAGS(7); }
SECTIONS {
  . = 0x80000000;
  .stack (NOLOAD) : { __stack_bottom = .; . += 4096; __stack_top = .; } :NONE
  .text : { *(.text .text.*) } :all
  .data : ALIGN(4096) { *(.rodata* .srodata* .data* .sdata* .sbss* .bss*) } :all
}
"""

# `show` logs a register, and takes t5 and t6.
PRELUDE = """
.equ SCRATCH, 0x100; .equ RAISE_AFTER, 0x104; .equ LOWER, 0x108
.equ RESET_AFTER, 0x10c; .equ LEAD, 0x110
.equ TIME, 0x4000f000; .equ ALARM_LOW, TIME + 8; .equ ALARM_HIGH, TIME + 12; .equ FEED, TIME + 16
.equ ARGUMENT, TIME + 0x20; .equ LOG, TIME + 0x24; .equ TRAP, TIME + 0x2c
.equ FINISHER, 0x100000; .equ UART, 0x10000000
.equ MSIP, 0x2000000; .equ MTIMECMP, MSIP + 0x4000; .equ MTIME, MSIP + 0xbff8
.equ PLIC, 0xc000000; .equ ENABLE, PLIC + 0x2000; .equ THRESHOLD, PLIC + 0x200000
.equ CLAIM, THRESHOLD + 4
.macro put value, address
  li t6, \\address; sw \\value, 0(t6)
.endm
.macro puti value, address
  li t5, \\value; put t5, \\address
.endm
.macro show register
  put \\register, ARGUMENT; la t5, shown; put t5, LOG
.endm
.macro get register, address
  li \\register, \\address; lw \\register, 0(\\register)
.endm
.macro listen_to_chip_and_alarm
  puti 1, PLIC + 4; puti 1, PLIC + 8; puti 6, ENABLE
.endm
.macro handle_at label
  la t6, \\label; csrw mtvec, t6
.endm
.data
shown: .asciz "value"
.text
.option norelax
.globl _start
_start:
"""


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=120).stdout


class Program:
    def __init__(self, folder, assembly, cxx=None, flags=RV32, layout=LAYOUT):
        self.file = folder / "program.elf"
        sources = {"start.s": PRELUDE + assembly + "\n", **({"main.cpp": cxx} if cxx else {})}
        for name, text in {"layout.ld": layout, **sources}.items():
            (folder / name).write_text(text)
        output_of("riscv64-unknown-elf-gcc", "-g", "-O2", "-nostdlib", "-fno-exceptions", "-T",
                  folder / "layout.ld", "-Wl,--no-warn-rwx-segments", *flags, "-o", self.file,
                  *(folder / name for name in sources))

    def __getitem__(self, symbol):
        lines = output_of("riscv64-unknown-elf-nm", self.file).decode().splitlines()
        return next(int(line.split()[0], 16) for line in lines if line.split()[-1] == symbol)

    def run(self, *orders):
        done = run_core(self.file, *orders)
        assert done.returncode == 0, done.stderr
        return Run(done.stdout)


def run_core(file, *orders):
    return subprocess.run([BUILD / "tests/rtl_models/run_core", file, *map(str, orders)],
                          env={**os.environ, "SC_COPYRIGHT_MESSAGE": "DISABLE"},
                          capture_output=True, text=True, errors="replace", timeout=120)


class Run:
    def __init__(self, output):
        self.lines = output.splitlines()

    def __getitem__(self, kind):
        """The words of each line of a kind."""
        return [[int(word) if word.isdigit() else word for word in line.split()[1:]]
                for line in self.lines if line.split()[:1] == [kind]]

    @property
    def values(self):
        assert not self["crash"], self.lines
        return [words[-1] for words in self["log"]]

    @property
    def crash(self):
        """Its cause, location and last addresses."""
        [line] = [line for line in self.lines if line.startswith("crash")]
        return [part.strip() for part in line.split(maxsplit=2)[2].split("|")]
