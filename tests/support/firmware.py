"""Builds the firmware of tests/firmware/images as a user would, against an installed Verbena."""

import shutil
import subprocess

from conftest import ROOT

SOURCES = ROOT / "tests/firmware/images"


def call(*command, succeeds=True):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout


def build_images(folder, prefix, *targets):
    shutil.copytree(SOURCES, folder / "source")
    for example in ("own-firmware", "c-firmware"):
        shutil.copytree(ROOT / "examples" / example, folder / "source" / example)
    call("cmake", "-GNinja", "-S", folder / "source", "-B", folder / "build",
         f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", folder / "build", "-j2", "--target", *targets)
    return folder / "build"


def line_of(file, comment):
    lines = (SOURCES / file).read_text().splitlines()
    line, = (n for n, text in enumerate(lines, 1) if text.endswith(f"// {comment}"))
    return line


def switch_named(verbena, name, hosts=2):
    """A topology of one switch. The test images do what their switch's name says."""
    cables = "".join(f'[{n + 1}] "h{n}"[1]\n' for n in range(hosts))
    adapters = "".join(f'\nHca 1 "h{n}"\n' for n in range(hosts))
    return verbena.write("fabric.net", f'Switch {hosts} "{name}"\n{cables}{adapters}')
