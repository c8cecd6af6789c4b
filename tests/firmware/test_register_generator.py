import subprocess
import sys
from pathlib import Path

import pytest

GENERATOR = Path(__file__).parents[2] / "firmware" / "regs" / "generator" / "generate.py"
BLOCK = """
name = "demo"
base = 0x4000
size = 0x100
about = "A block."
[registers.first]
offset = 0x10
access = "rw"
about = "One."
fields.low = { bits = "3:0", about = "Low" }
fields.high = { bits = "11:8", reset = 5, about = "High" }
[registers.second]
offset = 0x14
access = "ro"
about = "Two."
"""


def generate(folder, description):
    (folder / "demo.toml").write_text(description)
    return subprocess.run([sys.executable, "-B", GENERATOR, "--headers", ".", "--package", "pkg.sv",
                           "--reference", "regs.md", "demo.toml"],
                          cwd=folder, capture_output=True, text=True)


def test_one_description_feeds_every_output(tmp_path):
    assert generate(tmp_path, BLOCK).returncode == 0
    assert "(word >> 8 & 0xFU)" in (tmp_path / "demo.hpp").read_text()
    assert "DemoFirstHighLsb = 8;" in (tmp_path / "pkg.sv").read_text()
    assert "| `.high` | | 11:8 | 5 | High |" in (tmp_path / "regs.md").read_text()
    catalog = (tmp_path / "catalog.hpp").read_text()
    assert 'Field{"high", 8, 4, 0x0}' in catalog
    assert 'Register{"second", 0x14, 32, 1, true, false, {}}' in catalog


@pytest.mark.parametrize("old, new, cause", [
    ('"11:8"', '"11:3"', "high overlaps low"),
    ('"11:8"', '"32:8"', "high runs past the end"),
    ("reset = 5", "reset = 16", "does not fit"),
    ("0x14", "0x10", "overlaps"),
    ("0x14", "0x16", "not aligned"),
    ("0x14", "0x100", "second runs past the end"),
    ('access = "ro"', 'access = "ro"\ncuont = 2', "unknown key 'cuont'"),
])
def test_a_wrong_description_is_refused(tmp_path, old, new, cause):
    done = generate(tmp_path, BLOCK.replace(old, new))
    assert done.returncode == 2 and cause in done.stderr
