"""One ELF file of random traps, interrupts, PMP settings and device accesses, on a switch's core
and on QEMU's virt machine. It records what it sees, and prints that on the UART."""

import random
import re
import subprocess

import pytest

from bare_core import Program

STEPS = 400
ARENA = 0x4000
QEMU = ["qemu-system-riscv32", "-M", "virt", "-bios", "none", "-nic", "none", "-display", "none",
        "-monitor", "none", "-serial", "stdio",
        "-cpu", "rv32,f=false,d=false,s=false,h=false,mmu=false", "-kernel"]
# QEMU starts at the first word of RAM, whatever the entry point is.
LAYOUT = "SECTIONS { .text 0x80000000 : { *(.text) } .data : ALIGN(4096) { *(.data) } }"
MPP, MPRV, TW = 0x1800, 1 << 17, 1 << 21

# s0 is where the next word is recorded, and s1 where the handler goes on, in machine mode.
FRAME = """
.macro note register
  sw \\register, 0(s0); addi s0, s0, 4
.endm
.macro note_csr name
  csrr t0, \\name; note t0
.endm
  la s0, record; puti -1, MTIMECMP + 4; puti 1, PLIC + 40; puti 1 << 10, ENABLE
  la t0, _start; srli t0, t0, 2; csrw pmpaddr14, t0
  la t0, record; srli t0, t0, 2; csrw pmpaddr15, t0
  li t0, 0x0c000000; csrw pmpcfg3, t0
  handle_at vectors; j steps

  .balign 64; .option push; .option norvc
vectors:
  .rept 12; jal s2, handler; .endr
  .option pop
handler:
  csrr t1, mstatus; li t0, 1 << 17; csrc mstatus, t0
  note s2; note t1; note_csr mcause; note_csr mepc; note_csr mip
  csrr t0, mcause; li t1, 3; beq t0, t1, 1f  # the specification lets EBREAK's mtval be 0
  note_csr mtval
1:get t1, CLAIM; note t1; li t0, UART; sb zero, 1(t0); put t1, CLAIM
  puti 0, MSIP; puti -1, MTIMECMP + 4; csrw mie, zero
  jr s1

steps:
%s
  li s3, UART; sb zero, 4(s3); sb zero, 1(s3); li t0, 3; sb t0, 3(s3); la s2, record
1:lw t2, 0(s2); li t3, 8
2:srli t0, t2, 28; addi t0, t0, 'a'; sb t0, 0(s3); slli t2, t2, 4; addi t3, t3, -1; bnez t3, 2b
  li t0, 10; sb t0, 0(s3); addi s2, s2, 4; bltu s2, s0, 1b
  puti 0x5555, FINISHER
3:j 3b

  .data; .balign 4096
record: .zero 0x10000
arena: .fill %d, 4, 0x00000073
"""


class Steps:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def in_some_mode(self, body, status=0):
        """The ECALL after `body` traps if nothing before it has."""
        status |= self.pick(0, MPP) | self.pick(0, 0x80) | self.pick(0, 0, TW)
        return (f"li a0, 0x1234; la s1, 8f; la t0, 7f; csrw mepc, t0; li t0, {status};"
                f"csrw mstatus, t0; mret; 7: {body}; ecall; 8: note a0")

    def instruction(self):
        csr = self.pick("mscratch", "mhartid", "misa", "mcounteren", "mtvec", "pmpcfg0", "satp",
                        "sstatus", "fcsr", "0x7c0")
        counter = self.pick("cycle", "time", "instret", "cycleh")
        return self.in_some_mode(self.pick(
            "nop", "ebreak", "c.ebreak", "unimp", ".4byte 0x10200073", ".4byte 0x00000053",
            "csrw mvendorid, a0", "csrw cycle, a0", "csrrsi a0, mscratch, 9", "csrrw a0, mepc, a0",
            *(["csrr zero, mhartid"] if csr == "mhartid" else [f"csrr a0, {csr}"] * 3),
            *[f"csrr zero, {counter}"] * 3, "lw a0, 0x10(zero)", "sw a0, 0x10(zero)"))

    def setting(self):
        return self.pick(f"csrwi mcounteren, {self.random.randrange(8)}",
                         f"handle_at vectors + {self.random.randrange(2)}")

    def protection(self):
        """Entries 0 to 11 lie in the arena, and a locked one stays as it is."""
        entry = self.random.randrange(12)
        mode, rights = self.random.randrange(4), self.pick(0, 1, 3, 4, 5, 7)
        mode = 2 if entry == 0 and mode == 1 else mode
        size = 1 << self.random.randrange(3, 14)
        place = self.random.randrange(0, ARENA, size if mode == 3 else 4)
        config = rights | mode << 3 | (0x80 if self.random.random() < 0.08 else 0)
        low_bits = size // 8 - 1 if mode == 3 else 0
        csr, shift = f"pmpcfg{entry // 4}", entry % 4 * 8
        return (f"la t0, arena + {place}; srli t0, t0, 2; ori t0, t0, {low_bits};"
                f"csrw pmpaddr{entry}, t0; csrr t0, {csr}; li t1, {0xff << shift}; andn t0, t0, t1;"
                f"li t1, {config << shift}; or t0, t0, t1; csrw {csr}, t0;"
                f"note_csr {csr}; note_csr pmpaddr{entry}")

    def access(self):
        """Each word of the arena is an ECALL, which stores leave as it is."""
        place = self.random.randrange(0, ARENA, 4)
        body = self.pick("lw a0, 0(a1)", "lbu a0, 3(a1)", "sw a2, 0(a1)", "sh zero, 2(a1)",
                         "lr.w a0, (a1)", "jr a1")
        as_user = f"li t0, {MPRV}; csrs mstatus, t0;" if self.random.random() < 0.3 else ""
        # QEMU 7.2 keeps its verdicts, and the bottom of a TOR range, until that pmpcfg is written.
        refresh = "".join(f"csrr t0, pmpcfg{i}; csrw pmpcfg{i}, t0;" for i in range(4))
        return (f"{refresh} la a1, arena + {place}; li a2, 0x73;"
                + self.in_some_mode(as_user + body))

    def interrupt(self):
        """QEMU 7.2 ranks the PLIC below the CLINT, against the specification, so it comes alone."""
        raises = self.pick("puti 1, MSIP", "puti 0, MTIMECMP + 4",
                           "puti 1, MSIP; puti 0, MTIMECMP + 4",
                           f"puti {self.pick(0, 0, 1)}, THRESHOLD; li t0, UART; li t1, 2;"
                           "sb t1, 1(t0)")
        enabled = self.random.getrandbits(12) & 0x888
        return (f"csrci mstatus, 8; puti 0, MTIMECMP; {raises}; li t0, {enabled}; csrw mie, t0;"
                + self.in_some_mode("addi a0, a0, 1") + "; puti 0, THRESHOLD; get t1, CLAIM;"
                "put t1, CLAIM")

    def timer_ends_wfi(self):
        return ("csrci mstatus, 8; get a0, MTIME; addi a0, a0, 300; put a0, MTIMECMP;"
                "puti 0, MTIMECMP + 4; li t0, 0x80; csrw mie, t0; 5: wfi; csrr t0, mip;"
                "beqz t0, 5b; get a1, MTIME; sltu a0, a1, a0; note a0;"
                + self.in_some_mode("nop", status=0x80))

    def uart(self):
        """In loopback, where what is sent comes back."""
        def write(offset, value):
            return f"li t1, {value}; sb t1, {offset}(a1);"

        def read(*offsets):
            return "".join(f"lbu t1, {offset}(a1); note t1;" for offset in offsets)

        def byte():
            return self.random.randrange(256)

        count = self.random.randrange(1, 4)
        return ("li a1, UART;" + write(4, 0x10 | byte() & 15) + write(2, 7) + write(7, byte())
                + write(3, 0x83) + write(0, 1 | byte()) + read(0, 1) + write(3, 3)
                + "".join(write(0, byte()) for _ in range(count))
                + read(3, 4, 5, 6, 7, 2, *[0] * count, 5))

    def program(self):
        kinds = [self.instruction, self.setting, self.protection, self.access, self.interrupt,
                 self.timer_ends_wfi, self.uart]
        steps = [kind() for kind in self.random.choices(kinds, [8, 2, 4, 12, 5, 1, 1], k=STEPS)]
        first = [f"la t0, arena; srli t0, t0, 2; csrw pmpaddr{entry}, t0" for entry in range(12)]
        return FRAME % ("\n".join([*first, *steps]), ARENA // 4)


def words_in(text):
    digits = str.maketrans("abcdefghijklmnop", "0123456789abcdef")
    return [word.translate(digits) for word in re.findall(r"\b[a-p]{8}$", text, re.M)]


@pytest.mark.parametrize("seed", range(16))
def test_the_core_traps_as_qemu_does(verbena, seed):
    program = Program(verbena.folder, Steps(seed).program(), layout=LAYOUT)
    theirs = words_in(subprocess.run([*QEMU, program.file], stdin=subprocess.DEVNULL, check=True,
                                     stdout=subprocess.PIPE, text=True, timeout=60).stdout)
    said = verbena("run", "star:hosts=2", "--set", f"firmware.switch={program.file}",
                   "--set", "firmware.nodes=sw0", "--console", "sw0").stdout
    assert "firmware-exit: The firmware of sw0 exited with code 0" in said
    causes = {f"{cause:08x}" for cause in (1, 2, 3, 5, 7, 8, 11)}
    assert causes < set(theirs) and {"80000003", "80000007", "8000000b"} & set(theirs)
    ours = words_in(said)
    at = next((at for at, (a, b) in enumerate(zip(ours, theirs)) if a != b), len(theirs))
    assert (ours[at - 6:at + 3], len(ours)) == (theirs[at - 6:at + 3], len(theirs))
