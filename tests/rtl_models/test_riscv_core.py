"""The core by itself: its privileged side, its time, its crashes, its debugger and its loader."""

import itertools
import random
import re
import shutil
import struct

import pytest

from bare_core import LAYOUT, RV32, Program, output_of, run_core

MINUS_ONE = 0xffffffff
SOFTWARE, TIMER, EXTERNAL = 0x80000003, 0x80000007, 0x8000000b
WATCHDOG = 10_000_000
QUANTUM = 1000


@pytest.fixture
def build(tmp_path):
    return lambda *args, **options: Program(tmp_path, *args, **options)


def test_csrs_keep_only_their_legal_bits(build):
    kept = {"mie": 0x888, "mip": 0, "mstatus": 0x221888, "misa": 0x40101105, "mtvec": 0xfffffffd,
            "mcounteren": 7, "0x320": 5, "pmpaddr15": MINUS_ONE, "tselect": 0, "tdata1": 2 << 28,
            "mscratch": MINUS_ONE, "mepc": 0xfffffffe, "mcause": MINUS_ONE, "mtval": MINUS_ONE,
            "mhpmcounter3": 0, "mhpmevent31": 0}
    lines = [f"csrw {name}, a0; csrr a1, {name}; show a1" for name in kept]
    program = build("\n".join(["puti -1, MTIMECMP + 4; li a0, -1", *lines, "wfi"]))
    assert program.run().values == list(kept.values())


def test_each_csr_instruction_returns_the_old_value(build):
    assert build("""
        li a0, 0xf0; li a2, 0x30
        csrrw a1, mscratch, a0; show a1
        csrrsi a1, mscratch, 5; show a1
        csrrc a1, mscratch, a2; show a1
        csrrci a1, mscratch, 1; show a1
        csrrs a2, mscratch, a2; show a2
        csrrwi a1, mscratch, 31; show a1
        csrr a1, mscratch; show a1
        csrr a1, mhartid; show a1
        csrw minstret, a0; csrr a1, minstret; show a1
        csrw mcycleh, a0; csrr a1, cycleh; show a1
        wfi""").run().values == [0, 0xf0, 0xf5, 0xc5, 0xc4, 0xf4, 31, 0, 0xf0, 0xf0]


def test_instructions_cost_what_the_manual_says(build):
    costs = {"add a2, a2, a2": 1, "sw a2, 0(a3)": 1, "bnez zero, 1f": 1, "beqz zero, 1f": 2,
             "j 1f": 2, "lw a2, 0(a3)": 2, "mulh a2, a2, a2": 3, "rem a2, a2, a3": 20,
             "clz a2, a2": 1, "amoadd.w a2, a2, (a3)": 3,
             "lw a2, SCRATCH(zero)": 10, "sw a2, SCRATCH(zero)": 10}
    lines = [f"csrr a0, mcycle; {line}; 1: csrr a1, mcycle;"
             "sub a0, a1, a0; addi a0, a0, -1; show a0" for line in costs]
    program = build("\n".join(["la a3, __stack_bottom", *lines, "wfi"]))
    assert program.run().values == list(costs.values())


# Reserved, or of RV64, the F or Zbc extension or supervisor mode; then CSRs absent or read-only.
ILLEGAL = [0x0000, 0x0004, 0x2000, 0x6000, 0x8000, 0x6101, 0x6081, 0x9001, 0x9c01, 0x1082, 0x4002,
           0x8002, 0xe002, 0x02001013, 0x42005013, 0x0a001033, 0x04000033, 0x00003003, 0x00003023,
           0x00002063, 0x00001067, 0x0000302f, 0x00000053, 0x0000001b, 0x10200073, 0x00004073,
           0x18002073, 0xf1401073, 0xc0001073, 0xffffffff]
EXCEPTIONS = [("ecall", 11, 0), ("lw a0, 0x200(zero)", 5, 0x200), ("sb a0, 0x201(zero)", 7, 0x201),
              ("lw a0, -2(s1)", 5, 0x8003fffe), ("sw a0, 0(s1)", 7, 0x80040000),
              *((f".{2 if bits & 3 != 3 else 4}byte {bits}", 2, bits) for bits in ILLEGAL)]


def test_an_exception_does_nothing_but_enter_the_handler(build):
    lines = [f"la s2, 1f; la s3, 2f; 1: {line}; 2: show a0" for line, _, _ in EXCEPTIONS]
    program = build("\n".join(["handle_at handler + 1; li a0, 7; li s1, 0x80040000", *lines, """
        wfi
        .balign 4
        handler: csrr t0, mcause; show t0; csrr t0, mtval; show t0
        csrr t0, mepc; sub t0, t0, s2; show t0
        csrw mepc, s3; mret"""]))
    assert program.run().values == [
        word for _, cause, value in EXCEPTIONS for word in (cause, value, 0, 7)]


def test_interrupts_wait_for_both_enables_and_go_by_priority(build):
    assert build("""
        handle_at vectors + 1; listen_to_chip_and_alarm
        puti 0, RAISE_AFTER; puti 1, MSIP
        csrr a0, mip; show a0
        csrsi mstatus, 8; csrci mstatus, 8
        li a0, 0x888; csrw mie, a0
        wfi
        li s0, 0; csrsi mstatus, 8; li s0, 1
        csrr a0, mstatus; show a0
        wfi
        .balign 4; .option norvc
        vectors: .fill 3, 4, 0; j software; .fill 3, 4, 0; j timer; .fill 3, 4, 0; j chip
        software: puti 0, MSIP; j all
        timer: puti -1, MTIMECMP + 4; j all
        chip: get a0, CLAIM; puti 0, LOWER; put a0, CLAIM
        all: csrr a0, mcause; show a0; csrr a0, mstatus; show a0; show s0; mret
        """).run().values == [0x888, EXTERNAL, 0x1880, 0, SOFTWARE, 0x1880, 0, TIMER, 0x1880, 0,
                              0x88]


def test_the_plic_orders_its_sources_and_holds_each_until_it_is_completed(build):
    claim = "get a0, CLAIM; show a0"
    assert build(f"""
        listen_to_chip_and_alarm; puti 0, RAISE_AFTER; puti 0, ALARM_HIGH
        puti 1, THRESHOLD; {claim}
        puti 0, THRESHOLD; {claim}; {claim}; {claim}
        puti 1, CLAIM; puti 2, CLAIM; puti 2, PLIC + 8; {claim}
        puti 0, LOWER; {claim}; puti 1, CLAIM; {claim}
        wfi""").run().values == [0, 1, 2, 0, 2, 1, 0]


def test_mtimecmp_is_compared_as_its_words_stand(build):
    """FreeRTOS writes all ones to the low word, then the high word, and the low word last."""
    run = build("""
        li a0, 0x80; csrw mie, a0
        puti -1, MTIMECMP; puti 0, MTIMECMP + 4; puti 20000, MTIMECMP
        wfi; get a0, MTIME; show a0; csrr a0, time; show a0
        puti 5, MTIME + 4; puti 5, MTIMECMP + 4; puti 30000, MTIMECMP
        wfi; get a0, MTIME + 4; show a0; csrw mie, zero; wfi""").run()
    assert run["began"] == [[0, "boot"], [2_000_000, "timer"], [3_000_000, "timer"]]
    assert run.values == [20000, 20000, 5]


def test_triggers_fire_on_ranges_and_not_in_their_own_handler(build):
    load, store, machine, at_least, below, chain = 1, 2, 0x40, 0x100, 0x180, 0x800
    arm = "csrwi tselect, %d; la a0, word + %d; csrw tdata2, a0; li a0, %d; csrw tdata1, a0"
    assert build(f"""
        handle_at handler; csrsi mstatus, 8; la s0, word
        {arm % (0, 4, 2 << 28 | store | machine | at_least | chain)}
        {arm % (1, 12, 2 << 28 | store | machine | below)}
        {arm % (2, 14, 2 << 28 | load | machine)}
        .option norvc
        sw s0, 0(s0); sw s0, 4(s0); sb s0, 11(s0); sw s0, 12(s0); lw a0, 4(s0); lw a0, 12(s0)
        wfi
        .balign 4
        handler: csrr a0, mtval; lb a1, 14(s0); sub a0, a0, s0; show a0
        csrr a0, mepc; addi a0, a0, 4; csrw mepc, a0; mret
        .data; .balign 4; word: .zero 16""").run().values == [4, 11, 12]


@pytest.mark.parametrize("ending, code", [
    ("puti 0x5555, FINISHER", 0), ("puti 0x73333, FINISHER", 7),
    ("li a0, 1; sw a0, tohost, t0", 0), ("li a0, 11; sw a0, tohost, t0; wfi", 5)])
def test_firmware_ends_the_run(build, ending, code):
    assert build(f"{ending}; 1: j 1b; .data; .balign 8; tohost: .zero 8").run()["exit"] == [[code]]


def test_tohost_takes_characters(build):
    run = build("""
        la s0, tohost; li a0, 'a'; li a1, 0x01010000; li a2, 'd'
        1: sw a0, 0(s0); sw a1, 4(s0); 2: lw t0, 4(s0); bnez t0, 2b
        addi a0, a0, 1; bne a0, a2, 1b; li a0, 64; sw a0, 0(s0); wfi
        .data; .balign 8; tohost: .zero 8""").run()
    assert bytes(byte for byte, in run["uart"]) == b"abc" and "0x40 to tohost" in run.crash[0]


def test_a_handler_may_trap_again_and_never_return(build):
    assert build("""
        handle_at 1f; unimp; .balign 4
        1: handle_at 2f; ecall; .balign 4
        2: csrr a0, mcause; show a0; wfi""").run().values == [11]


def test_a_handler_that_faults_for_ever_is_blamed_on_the_first_trap(build):
    cause, location, _ = build("""
        handle_at handler; first: ecall
        .balign 4; handler: addi sp, sp, -16; sw a0, 0x200(zero)""").run().crash
    assert "ECALL" in cause and "again and again" in cause and location.startswith("first")


SLEEPER = """
    handle_at handler; listen_to_chip_and_alarm
    li a0, 0x800; csrw mie, a0; csrsi mstatus, 8
    puti 1000, ALARM_LOW; puti 1000, ALARM_HIGH
    puti 5000000, ALARM_LOW; puti 0, ALARM_HIGH
    puti 3000000000, RAISE_AFTER
    idle: wfi; j idle
    .balign 4
    handler: get s0, CLAIM; puti 0, LOWER; puti -1, ALARM_HIGH
    li a0, TIME; lw a1, 0(a0); latched: lw a2, 4(a0); show a1; show a2
    put s0, CLAIM; mret"""


def test_a_sleeping_core_wakes_on_time_and_costs_nothing(build):
    run = build(SLEEPER).run()
    boot, timer, chip = run["began"]
    assert (boot, timer) == ([0, "boot"], [5000, "timer"])
    assert chip[1] == "interrupt" and 0 < chip[0] - 3_000_000_000 < 200
    low, high = run.values[2:]
    assert 0 < (high << 32 | low) - chip[0] * 1000 < 100_000
    assert len(run["ended"]) == 3
    # Nothing was left in the calendar, not even the alarm that was replaced.
    assert run["quiet"] == [[chip[0]]] and run["instructions"][0][0] < 130


def test_the_alarm_interrupts_a_busy_core_on_time(build):
    [cycle] = build("""
        handle_at handler; listen_to_chip_and_alarm
        li a0, 0x800; csrw mie, a0; csrsi mstatus, 8
        puti 2500000, ALARM_LOW; puti 0, ALARM_HIGH
        1: j 1b
        .balign 4
        handler: csrr a0, mcycle; show a0; csrw mie, zero; wfi""").run().values
    assert cycle in (2504, 2505)


def test_a_busy_core_leads_the_calendar_by_a_quantum_at_most(build):
    run = build("li a0, 1000; 1: sw a0, LEAD(zero); addi a0, a0, -1; bnez a0, 1b; wfi").run()
    assert QUANTUM / 2 < max(lead for lead, in run["lead"]) < QUANTUM + 20


def test_pauses_of_the_calendar_change_nothing(build):
    program = build("li a0, 300; 1: sw a0, LEAD(zero); addi a0, a0, -1; bnez a0, 1b\n" + SLEEPER)
    whole, *sliced = (
        [line for line in program.run("cores", 2, *orders).lines if not line.startswith("quiet")]
        for orders in ([], ["slices", 0], ["slices", 7], ["slices", 1500]))
    assert len(whole) > 600 and sliced == [whole] * 3


def test_bursts_move_what_single_words_would_in_the_same_time(build):
    generator = random.Random(1)
    memory, expected, lines, cycles = [0] * 150, [], ["csrr s0, mcycle; li s1, 0x1000"], 2
    for _ in range(120):
        first, write = generator.randrange(150), generator.random() < 0.5
        for index in range(first, min(first + generator.choice([1, 2, 3, 20, 70]), 150)):
            if write:
                memory[index] = generator.randrange(2048)
                lines.append(f"li a0, {memory[index]}; sw a0, {4 * index}(s1)")
            else:
                expected.append(memory[index])
                lines.append(f"lw a0, {4 * index}(s1); add s2, s2, a0; xor s3, s3, s2")
            cycles += 11 if write else 12
    check = 0
    for total in itertools.accumulate(expected):
        check ^= total
    program = build("\n".join([*lines, "csrr a0, mcycle; sub a0, a0, s0; show a0; show s3; wfi"]))
    for orders in ([], ["steps", 3000]):
        run = program.run("dump", 0x1000, 600, *orders)
        assert run.values == [cycles, check]
        assert run.lines[-1] == "dump " + struct.pack("<150I", *memory).hex()


def test_a_copy_is_two_accesses_a_line_and_faults_where_the_memory_ends(build):
    run = build("li a0, 0x11e0; 1: sw a0, 0(a0); addi a0, a0, 4; li a1, 0x1200; bne a0, a1, 1b\n"
                "unimp").run()
    assert run.crash[2] == "0x11e0 0x11e4"
    assert "0x1258" in build("li a0, 0x1100; 1: sw a0, 0(a0); addi a0, a0, 4; j 1b").run().crash[0]


def test_code_that_is_written_runs_and_only_on_its_own_core(build):
    run = build("""
        call patched; show a0
        la t0, patched; li t1, 0x0020; sh t1, 2(t0); fence.i
        call patched; show a0
        li t2, 0x80030000; lw t1, 0(t0); sw t1, 0(t2); lw t1, 4(t0); sw t1, 4(t2)
        li a0, 0; fence.i; jalr t2; show a0
        wfi
        .option norvc
        patched: li a0, 1; ret""").run("cores", 2)
    assert run.values == [1, 2, 2] * 2


@pytest.mark.parametrize("then", ["wfi", "1: j 1b"])
def test_a_reset_restores_code_data_and_csrs(build, then):
    run = build(f"""
        patched: .option norvc; li a0, 1; show a0
        lw a0, word; show a0; csrr a0, mscratch; show a0; show s0
        lw a0, SCRATCH(zero); beqz a0, 2f; wfi
        2: li s0, 0x20; sh s0, patched + 2, t0; sw s0, word, t0; csrw mscratch, s0
        sw s0, SCRATCH(zero); puti 5000, RESET_AFTER; {then}
        .data; .balign 4; word: .word 9""").run()
    assert run.values == [1, 9, 0, 0] * 2
    assert [line[0] for line in run.lines if line[0] in "be"] == list("bebe")


def test_the_watchdog_bites_unless_it_is_fed(build):
    run = build("""
        li a0, 3
        1: li a1, 300000; 2: div a2, a1, a1; addi a1, a1, -1; bnez a1, 2b
        puti 0, FEED; addi a0, a0, -1; bnez a0, 1b
        show a0
        stuck: div a2, a1, a1; j stuck""").run()
    assert "watchdog" in run.crash[0] and run.crash[1].startswith("stuck")
    assert run["log"][0][0] > 2 * WATCHDOG
    assert abs(run["crash"][0][0] - run["log"][0][0] - WATCHDOG) < 100


START = """
    la sp, __stack_top; handle_at handler; call main; wfi
    .balign 4
    handler: li sp, 0; li ra, 0; put zero, TRAP"""

FIRMWARE = """namespace verbena::hal {
[[gnu::noipa]] int read(unsigned at) { return *reinterpret_cast<volatile int*>(at); }
[[gnu::noipa]] void fail(const char* text) { *(const char* volatile*)0x4000f028 = text; }
}
namespace vendor {
[[gnu::noipa]] int recurse(int n) { volatile int big[40]; big[0] = n; return recurse(n) + big[0]; }
[[gnu::always_inline]] inline void handle(int) {
  verbena::hal::read(0x100);
  %s;
  verbena::hal::read(0x100);
}
[[gnu::noipa]] int serve() { handle(1); return 1; }
}
int main() { return vendor::serve() + 1; }
"""
CALLERS = ("vendor::handle (main.cpp:9), called from vendor::serve (main.cpp:12), "
           "called from main (main.cpp:14)")


@pytest.mark.parametrize("statement, cause, location", [
    ("verbena::hal::read(0x7000)", "read the unmapped register address 0x7000", CALLERS),
    ("*reinterpret_cast<volatile int*>(0x90000000) = 0", "wrote the unmapped address", CALLERS),
    ('verbena::hal::fail("lid < top")', "the assertion 'lid < top'", CALLERS),
    ('asm volatile("unimp")', "illegal instruction", CALLERS),
    ("__builtin_trap()", "EBREAK", "vendor::handle (main.cpp:9)"),
    ("reinterpret_cast<void (*)()>(0x40)()", "a jump to 0x40",
     "the code at 0x40, called from vendor::handle (main.cpp:9)"),
    ("recurse(0)", "the stack overflowed its 4096 bytes", "vendor::recurse (main.cpp:6)"),
])
def test_a_crash_names_its_cause_and_the_firmware_that_led_to_it(build, statement, cause, location):
    crash = build(START, FIRMWARE % statement).run().crash
    assert cause in crash[0] and crash[1].startswith(location)
    assert crash[2].startswith("0x100")


def test_a_stripped_image_crashes_at_an_address(build):
    program = build("nop; here: unimp")
    address = program["here"]
    output_of("riscv64-unknown-elf-strip", program.file)
    assert program.run().crash[1] == f"the code at {address:#x}"


@pytest.mark.parametrize("setup, sequel", [
    ("nop", "mtvec names no trap handler"),
    ("handle_at handler", "the trap handler faulted too"),
    ("li a0, 0x400; csrw mtvec, a0", "the trap handler faulted too"),
    ("handle_at reporter", "must be rebuilt)"),
])
def test_a_debugger_sees_the_instruction_that_first_faulted(build, setup, sequel):
    program = build(f"""
        {setup}; first: lw a0, 0x200(zero)
        .balign 4; handler: unimp
        .balign 4; reporter: put zero, TRAP""")
    run = program.run("break")
    assert run["halt"] == [["crash", program["first"]]]
    assert "0x200" in run.crash[0] and run.crash[0].endswith(sequel)
    assert run.crash[1].startswith("first (start.s:")


def test_watching_changes_nothing(build):
    program = build("li a0, 3000; 1: addi a0, a0, -1; mul a1, a0, a0; bnez a0, 1b\n"
                    + SLEEPER.replace("5000000", "25000000"))
    plain = program.run().lines
    for orders in (["steps", 100000], ["break", program["latched"]], ["profile"],
                   ["watch", 0x4000f000, 8, 2]):
        lines = program.run(*orders).lines
        assert len(lines) > len(plain)
        assert [line for line in lines if not line.startswith(("halt", "profile"))] == plain


ACCESSES = """
    la a1, word; li a0, 1
    write: sw a0, 0(a1)
    beside: sw a0, 4(a1)
    read: lb a2, 3(a1)
    tell: .option norvc; addi a0, a0, 1; show a0; wfi
    .data; .balign 4; word: .word 0, 0"""


def test_halts_come_before_the_instruction(build):
    program = build(ACCESSES)
    for kind, labels in enumerate([["write"], ["read"], ["write", "read"]]):
        assert program.run("watch", program["word"] + 2, 2, kind)["halt"] == [
            ["watchpoint", program[label]] for label in labels]
    assert program.run("break", program["write"], "watch", program["word"], 1, 0)["halt"] == [
        ["breakpoint", program["write"]], ["watchpoint", program["write"]]]
    start = program["_start"]
    assert program.run("steps", 3)["halt"] == [
        ["request", start], ["step", start + 4], ["step", start + 8]]


def test_a_debugger_writes_registers_and_code_and_reads_the_chip(build):
    program = build("puti 0x1a2b3c4d, SCRATCH\n" + ACCESSES)
    stop = ("break", program["tell"])
    assert program.run(*stop, "set", 10, 40).values == [41]
    assert program.run(*stop, "set", 0, 40).values == [2]
    assert program.run(*stop, "set", 32, program["tell"] + 4).values == [1]
    assert program.run(*stop, "poke", program["tell"], 0x06300513).values == [99]  # li a0, 99
    assert program.run("dump", 0x101, 2)["dump"] == [["3c2b"]]
    assert program.run("dump", 0x102, 4)["dump"][0][0] == "refused"


def test_the_profile_gives_each_function_its_own_time(build):
    run = build("""
        jal light; jal heavy; jal heavy; wfi
        light: nop; ret
        heavy: div a0, a0, a0; ret""").run("profile")
    assert run["profile"] == [["heavy", 4, 44], ["_start", 4, 7], ["light", 2, 3]]
    assert run["instructions"] == [[10]]


def refusal(file):
    done = run_core(file)
    assert done.returncode == 2 and f"{file} is no RISC-V firmware for the switch" in done.stderr
    return done.stderr


@pytest.mark.parametrize("options, cause", [
    ({"flags": ("-march=rv64imc", "-mabi=lp64")}, "64-bit"),
    ({"flags": ("-march=rv32imfc", "-mabi=ilp32f")}, "floating-point"),
    ({"flags": ("-march=rv32imafc", "-mabi=ilp32")}, "the core lacks (f)"),
    ({"flags": ("-march=rv32g_zbc", "-mabi=ilp32")}, "the core lacks (f, d, zbc)"),
    ({"flags": (*RV32, "-Wl,--defsym=verbena_trap_register=0")}, "rebuild it"),
    ({"flags": (*RV32, "-mbig-endian")}, "big-endian"),
    ({"flags": (*RV32, "-c")}, "object file"),
    ({"flags": (*RV32, "-Wl,--defsym=__verbena_chip=1")}, "built for the NIC"),
    ({"flags": (*RV32, "-Wl,-e,0x100")}, "entry point 0x100"),
    ({"layout": LAYOUT.replace("0x80000000", "0x10000")}, "outside RAM"),
    ({"layout": LAYOUT.replace("+= 4096", "+= 0x3f000")}, "outside RAM"),
])
def test_an_image_that_is_built_wrongly_is_refused(build, options, cause):
    assert cause in refusal(build("wfi", **options).file)


def test_other_files_are_refused(build, tmp_path):
    whole = build("wfi").file.read_bytes()
    file = tmp_path / "other"
    assert "No such file" in refusal(file)
    assert "folder" in refusal(tmp_path)
    assert "not a file" in refusal("/dev/zero")
    assert "not for RISC-V" in refusal(shutil.which("true"))
    for content, cause in [(b"", "empty"), (b"#!/bin/sh\n", "not an ELF file"),
                           *((whole[:size], "truncated") for size in (4, 51, 60, 5000, -1))]:
        file.write_bytes(content)
        assert cause in refusal(file)


def test_a_damaged_image_is_refused_or_runs(build):
    file = build(START, FIRMWARE % "verbena::hal::read(0x7000)").file
    whole = file.read_bytes()
    # The headers, and the tables and debugging information that follow the data.
    places = [*range(120), *range(whole.index(b"value"), len(whole))]
    generator = random.Random(1)
    for _ in range(100):
        damaged = bytearray(whole)
        for place in generator.sample(places, 20):
            damaged[place] = generator.choice([0, 0x80, 0xff, generator.randrange(256)])
        file.write_bytes(damaged)
        done = run_core(file)
        assert re.search({0: "crash", 2: "no RISC-V firmware"}[done.returncode],
                         done.stdout + done.stderr)
