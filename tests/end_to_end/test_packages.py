"""Neither ./dev nor the Debian package may start a service that acts on a real fabric."""

import os
import re
import shutil
import subprocess

import pytest

from conftest import BUILD, ROOT

FABRIC_SERVICES = {"opensm", "ibacm", "srptools", "rdma-core"}


@pytest.fixture(scope="module")
def installed_on_a_bare_machine(tmp_path_factory):
    """Has apt resolve some packages' dependencies. It downloads and installs nothing."""
    folder = tmp_path_factory.mktemp("apt")

    def resolve(packages, *options):
        plan = subprocess.run(
            ["apt-get", "--print-uris", "-qq", "-oDir::State::status=/dev/null",
             f"-oDir::Cache::pkgcache={folder}/cache", f"-oDir::Cache::archives={folder}", *options,
             "install", *packages], check=True, capture_output=True, text=True).stdout
        return set(re.findall(r"^'.*' ([^_]+)_", plan, re.MULTILINE))

    return resolve


def test_the_package_brings_none(installed_on_a_bare_machine):
    fields = re.findall(r'CPACK_DEBIAN_PACKAGE_(?:DEPENDS|RECOMMENDS|SUGGESTS) "(.*)"',
                        (BUILD / "CPackConfig.cmake").read_text())
    named = {entry.split()[0] for field in fields for entry in field.split(",")}
    installed = installed_on_a_bare_machine(named, "--install-recommends")
    assert {"libopensm9", "libibumad3"} <= installed and not FABRIC_SERVICES & installed


def test_dev_installs_none_and_only_unpacks_opensm(tmp_path, installed_on_a_bare_machine):
    """Scripts stand for a machine without any package, and for the tools that would change it."""
    package = tmp_path / "package"
    for name, text in {
        "bin/dpkg-query": "exit 1", "bin/sudo": 'exec "$@"', "bin/cmake": "",
        "bin/ctest": "opensm",
        "bin/apt-get": f"""case $1 in
            install) echo "$@" >>{tmp_path}/installs ;;
            download) dpkg-deb --build {package} opensm_1_all.deb ;;
            esac""",
        "package/usr/sbin/opensm": "echo the unpacked OpenSM",
        "package/DEBIAN/postinst": f"touch {tmp_path}/started",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (package / "DEBIAN").chmod(0o755)
    (package / "DEBIAN/control").write_text(
        "Package: opensm\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n")
    done = subprocess.run([shutil.copy(ROOT / "dev", tmp_path), "test"], check=True, text=True,
                          stdout=subprocess.PIPE,
                          env={**os.environ, "PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    assert "the unpacked OpenSM" in done.stdout and not (tmp_path / "started").exists()
    words = set((tmp_path / "installs").read_text().split()) - {"install", "-y", "-qq"}
    installed = installed_on_a_bare_machine(words)
    assert {"libopensm9", "ibsim-utils"} <= installed and not FABRIC_SERVICES & installed
