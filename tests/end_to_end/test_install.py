"""An installed Verbena does what its manual says, with the checkout and the build out of sight."""

import re
import subprocess

import pytest

from support.installed import follow_installed


# test_own_modules.py follows own-module.md.
@pytest.mark.parametrize("page", ["install", "guide-architects", "guide-firmware",
                                  "guide-host-software", "driver-guide"])
def test_the_commands_of(page, prefix, tmp_path):
    follow_installed(page, prefix, tmp_path)


def test_the_api_is_installed_with_only_what_it_includes(prefix):
    documents, include = prefix / "share/doc/verbena", prefix / "include/verbena"

    def includes_of(file):
        return set(re.findall(r'#include "verbena/(.*)"', file.read_text()))

    api = set(re.findall(r"`([\w/]+\.h(?:pp)?)`", (documents / "docs/api.md").read_text()))
    for example in (documents / "examples").rglob("*.[ch]pp"):
        assert includes_of(example) <= api, example
    needed, unread = set(), set(api)
    while unread:
        needed.add(header := unread.pop())
        unread |= includes_of(include / header) - needed
    installed = {str(header.relative_to(include)) for header in include.rglob("*.h*")}
    assert [header for header in installed - needed if not header.startswith("firmware/")] == []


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
