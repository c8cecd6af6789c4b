"""One ELF file of random instructions, each of which records its result, on both machines."""

import random

import pytest

from bare_core import Program, output_of

LENGTH = 2500
ARENA = 4608  # bytes that loads and stores reach
EDGES = [0, 1, 2, 31, 32, 33, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff, 0x7fffffff, 0x80000000,
         0x80000001, 0xfffffffe, 0xffffffff]


class Stream:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.cursor = self.random.choice([3, 4, 5, 6, 7, *range(16, 32)])
        self.free = [n for n in range(32) if n != self.cursor]
        self.lines = [f"la x{self.cursor}, results"]
        self.results = 0
        self.room = 60_000  # for the gaps that jumps cross

    def any(self, but=()):
        return f"x{self.random.choice([n for n in self.free if n not in but])}"

    def short(self):
        return f"x{self.random.randrange(8, 16)}"

    def signed(self, bits):
        top = 1 << bits - 1
        return self.random.choice([-top, -1, 0, 1, top - 1, *self.random.choices(range(-top, top),
                                                                                 k=10)])

    def pick(self, names):
        return self.random.choice(names.split())

    def emit(self, *lines, result=None):
        for line in lines:
            self.lines += [".option rvc" if line.startswith("c.") else ".option norvc", line]
        if result:
            self.emit(f"sw {result}, 0(x{self.cursor})", f"addi x{self.cursor}, x{self.cursor}, 4")
            self.results += 1

    def fill(self, *registers):
        for register in registers:
            value = self.random.choice([self.random.choice(EDGES), self.random.getrandbits(32)])
            self.emit(f"li {register}, {value}")

    def arithmetic(self):
        rd, a, b = self.any(), self.any(), self.any()
        self.fill(*self.random.sample([a, b], self.random.choice([0, 2, 2])))
        self.emit(self.random.choice([
            f"{self.pick('add sub sll slt sltu xor srl sra or and')} {rd}, {a}, {b}",
            f"{self.pick('mul mulh mulhsu mulhu div divu rem remu')} {rd}, {a}, {b}",
            f"{self.pick('addi slti sltiu xori ori andi')} {rd}, {a}, {self.signed(12)}",
            f"{self.pick('slli srli srai')} {rd}, {a}, {self.random.randrange(32)}",
            f"{self.pick('lui auipc')} {rd}, {self.signed(20) & 0xfffff}"]), result=rd)

    def bit_manipulation(self):
        rd, a, b = self.any(), self.any(), self.any()
        self.fill(a, b)
        self.emit(self.random.choice([
            f"{self.pick('sh1add sh2add sh3add andn orn xnor rol ror')} {rd}, {a}, {b}",
            f"{self.pick('max maxu min minu bclr bext binv bset')} {rd}, {a}, {b}",
            f"{self.pick('clz ctz cpop sext.b sext.h zext.h orc.b rev8')} {rd}, {a}",
            f"{self.pick('rori bclri bexti binvi bseti')} {rd}, {a}, {self.random.randrange(32)}"]),
            result=rd)

    def atomic(self):
        base, rd, value = self.any(but=[0]), self.any(), self.any()
        self.fill(value)
        self.emit(f"la {base}, arena + {4 * self.random.randrange(8)}", *self.random.choice([
            [f"amo{self.pick('swap add xor and or min max minu maxu')}.w {rd}, {value}, ({base})"],
            [f"lr.w zero, ({base})", f"sc.w {rd}, {value}, ({base})"],
            [f"sc.w {rd}, {value}, ({base})"]]), result=rd)

    def compressed(self):
        rd, short, shift = self.any(but=[0, 2]), self.short(), self.random.randrange(1, 32)
        self.fill(short)
        line = self.random.choice([
            f"{self.pick('c.addi c.li')} {rd}, {self.signed(6) or 1}",
            f"c.lui {rd}, {(self.signed(6) or 1) & 0xfffff}",
            f"c.slli {rd}, {shift}",
            f"{self.pick('c.mv c.add')} {rd}, {self.any(but=[0])}",
            f"{self.pick('c.srli c.srai')} {short}, {shift}",
            f"c.andi {short}, {self.signed(6)}",
            f"{self.pick('c.sub c.xor c.or c.and')} {short}, {self.short()}",
            f"c.addi16sp sp, {(self.signed(6) or 1) * 16}",
            f"c.addi4spn {short}, sp, {self.random.randrange(1, 256) * 4}"])
        self.emit(line, result=line.split()[1].rstrip(","))

    def memory(self):
        """At any alignment."""
        base, value, line = self.random.choice([
            (self.any(but=[0]), self.any(),
             f"{self.pick('lb lh lw lbu lhu sb sh sw')} %s, {self.signed(12)}(%s)"),
            (self.any(but=[0]), self.any(), f"{self.pick('lb lh lw sb sh sw')} %s, 0(%s)"),
            (self.short(), self.short(),
             f"{self.pick('c.lw c.sw')} %s, {self.random.randrange(32) * 4}(%s)"),
            ("sp", self.any(but=[0]),
             f"{self.pick('c.lwsp c.swsp')} %s, {self.random.randrange(64) * 4}(%s)")])
        self.emit(f"la {base}, arena + {2048 + self.random.randrange(64)}", line % (value, base),
                  result=value)

    def jump(self):
        """Forwards or backwards, over a gap of illegal instructions."""
        a, b, link, short = self.any(), self.any(), self.any(), self.short()
        base, offset = self.any(but=[0]), self.signed(12)
        self.fill(a, b, short)
        *before, line, reach, result = self.random.choice([
            (f"{self.pick('beq bne blt bge bltu bgeu')} {a}, {b}, 1f", 4000, None),
            (f"{self.pick('beq bne blt bge bltu bgeu')} {a}, {a}, 1f", 4000, None),
            (f"{self.pick('c.beqz c.bnez')} {short}, 1f", 220, None),
            (f"{self.pick('c.j c.jal')} 1f", 2000, "ra"),
            (f"jal {link}, 1f", 9000, link),
            (f"la {base}, 1f + {self.random.randrange(2) - offset}",
             f"jalr {link}, {offset}({base})", 0, link),
            (f"la {base}, 1f", f"{self.pick('c.jr c.jalr')} {base}", 0, "ra")])
        gap = self.random.randrange(reach // 2 + 1) * 2 if self.random.random() < 0.15 else 0
        gap = gap if gap < self.room else 0
        self.room -= gap
        there = ["1:", f"addi {base}, {base}, 1", "j 3f"]
        here = [*before, line, f"addi {base}, {base}, 2", "j 3f"]
        skip = [f".fill {gap // 2}, 2, 0"]
        if self.random.random() < 0.5:
            self.emit(*here, *skip, *there, "3:", result=base)
        else:
            self.emit("j 2f", *there, *skip, "2:", *(s.replace("1f", "1b") for s in here), "3:",
                      result=base)
        self.emit(result=result)

    def program(self):
        self.fill(*(f"x{n}" for n in self.free))
        kinds = [self.arithmetic, self.compressed, self.memory, self.jump, self.bit_manipulation,
                 self.atomic]
        for kind in self.random.choices(kinds, [5, 3, 2, 2, 3, 1], k=LENGTH):
            kind()
        for n in self.free:
            self.emit(result=f"x{n}")
        size = ARENA + 4 * self.results
        # Linux writes it all out and exits. The bare core stops at the first ECALL.
        self.emit("li a0, 1", "la a1, arena", f"li a2, {size}", "li a7, 64", "ecall",
                  "li a0, 0", "li a7, 93", "ecall")
        noise = ",".join(map(str, self.random.randbytes(ARENA)))
        return "\n".join([*self.lines, ".data", ".balign 4", f"arena: .byte {noise}",
                          f"results: .zero {4 * self.results}"]), size


@pytest.mark.parametrize("seed", range(12))
def test_the_core_computes_what_qemu_does(tmp_path, seed):
    assembly, size = Stream(seed).program()
    program = Program(tmp_path, assembly)
    theirs = output_of("qemu-riscv32", program.file)
    run = program.run("dump", program["arena"], size)
    assert "ECALL" in run.crash[0]
    ours = bytes.fromhex(run.lines[-1].split()[1])
    assert len(ours) == len(theirs) == size
    assert [at for at in range(size) if ours[at] != theirs[at]][:4] == []
