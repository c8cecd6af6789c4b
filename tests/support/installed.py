"""Follows a page of an installed Verbena's manual, with the checkout and the build out of sight."""

import os
import shutil
import subprocess
import sys

from conftest import BUILD, ROOT
from support import manual

HIDE_THEN_RUN = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'


def follow_installed(page, prefix, folder, launcher=()):
    documents = prefix / "share/doc/verbena"
    shutil.copytree(documents / "examples", folder / "examples")
    (folder / "bin").mkdir()
    shutil.copy(shutil.which("opensm"), folder / "bin")
    path = f"{prefix / 'bin'}:{folder / 'bin'}:{os.environ['PATH']}"
    done = subprocess.run(
        [*launcher, "unshare", "-rm", "sh", "-c", HIDE_THEN_RUN, "sh", BUILD.resolve(),
         ROOT.resolve(), sys.executable, shutil.copy(manual.__file__, folder),
         documents / f"docs/{page}.md"],
        cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
