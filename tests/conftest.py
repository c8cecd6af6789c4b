import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("VERBENA_BUILD", ROOT / "build"))


class Verbena:
    """The built program, working in a scratch folder."""

    program = BUILD / "bin" / "verbena"

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, status=0):
        done = subprocess.run([self.program, *map(str, args)], cwd=self.folder, timeout=600,
                              capture_output=True, text=True, errors="replace")
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def run(self, source, *settings, options=(), status=0):
        """Runs a scenario with KEY=VALUE settings, and returns its results."""
        sets = [word for setting in settings for word in ("--set", setting)]
        self("run", source, "--out", "out", *sets, *options, status=status)
        results = json.loads((self.folder / "out" / "results.json").read_text())
        totals = results["totals"]
        assert (totals["sent"] + totals["copied"]
                == totals["delivered"] + totals["dropped"] + totals["in_flight"])
        return results

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return name


@pytest.fixture
def verbena(tmp_path):
    return Verbena(tmp_path)


@pytest.fixture
def examples():
    return ROOT / "examples"


@pytest.fixture
def fabrics():
    if "VERBENA_CORPUS" not in os.environ:
        pytest.skip("VERBENA_CORPUS is not set")
    return Path(os.environ["VERBENA_CORPUS"]).resolve() / "fabrics"
