"""An installed Verbena does what its manual says, with the checkout and the build out of sight."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from conftest import BUILD, ROOT
from support import manual

HIDE_THEN_RUN = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'


@pytest.mark.parametrize("page", ["install", "guide-architects", "guide-firmware",
                                  "guide-host-software", "own-module"])
def test_the_commands_of(page, prefix, tmp_path, monkeypatch):
    documents = prefix / "share/doc/verbena"
    shutil.copytree(documents / "examples", tmp_path / "examples")
    (tmp_path / "bin").mkdir()
    shutil.copy(shutil.which("opensm"), tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}:{tmp_path / 'bin'}", prepend=os.pathsep)
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", HIDE_THEN_RUN, "sh", BUILD.resolve(), ROOT.resolve(),
         sys.executable, shutil.copy(manual.__file__, tmp_path), documents / f"docs/{page}.md"],
        cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_program_builds_against_our_rsocket(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(Own CXX)
        find_package(Verbena REQUIRED)
        add_executable(own own.cpp)
        target_link_libraries(own Verbena::rsocket)""")
    (tmp_path / "own.cpp").write_text("""
        #include "verbena/host/rsocket/rsocket.h"
        int main() { return vrs_close(-1) == -1 ? 0 : 1; }""")
    for command in (["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"],
                    ["cmake", "--build", "build"], ["build/own"]):
        subprocess.run(command, cwd=tmp_path, check=True)


def test_the_links_of_the_installed_manual_lead_somewhere(prefix):
    def anchors(page):
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)}

    links = [(page, *link) for page in (prefix / "share/doc/verbena").rglob("*.md")
             for link in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", page.read_text())]
    assert len(links) > 100
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (page, path, anchor)
