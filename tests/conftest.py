import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.live import eventually

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("VERBENA_BUILD", ROOT / "build"))
# ./dev unpacks OpenSM and pyverbs here, as installing them would start services.
UNPACKED = ROOT / "build/unpacked/usr"
os.environ["PATH"] = f"{UNPACKED}/sbin:{os.environ['PATH']}"
os.environ["PYTHONPATH"] = f"{UNPACKED}/lib/python3/dist-packages"


def outcome_of(results):
    """What a run found: its results, less what it was asked and what it cost."""
    return {key: value for key, value in results.items() if key not in ("scenario", "cost")}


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
        """Runs a scenario with KEY=VALUE settings, and returns its results. Most tests' answers are
        arithmetic, so the hardware is ideal unless a setting says otherwise."""
        sets = [word for setting in ("fabric.hardware=ideal", *settings)
                for word in ("--set", setting)]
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


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where Verbena has been moved to, after it was installed."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "elsewhere"], check=True,
                   stdout=subprocess.DEVNULL)
    # As under /usr, the host's C library lies beside our headers.
    (folder / "elsewhere/include/stdint.h").write_text(
        "#ifdef __riscv\n#error not for this core\n#endif\n#include_next <stdint.h>\n")
    return (folder / "elsewhere").rename(folder / "prefix")


@pytest.fixture
def fabrics():
    if "VERBENA_CORPUS" not in os.environ:
        pytest.skip("VERBENA_CORPUS is not set")
    return Path(os.environ["VERBENA_CORPUS"]).resolve() / "fabrics"


class Fabric:
    """A live fabric, and the programs that were started on it."""

    def __init__(self, verbena, source, *options, name="default"):
        self.verbena = verbena
        self.name = name
        self.programs = []
        self.process = subprocess.Popen(
            [verbena.program, "up", source, "--name", name, *map(str, options)],
            cwd=verbena.folder, stdout=subprocess.PIPE, text=True)
        assert " is up" in self.process.stdout.readline()

    def _exec(self, command, host, launch):
        where = ["--host", host] if host else []
        return ["exec", "--name", self.name, *where, *launch, "--", *map(str, command)]

    def __call__(self, *command, host=None, status=0, launch=()):
        """Runs a program on a host, and returns all that it printed."""
        done = self.verbena(*self._exec(command, host, launch), status=status)
        return done.stdout + done.stderr

    def start(self, *command, host=None, launch=(), **options):
        options = {"stdout": subprocess.DEVNULL, "text": True, **options}
        line = [self.verbena.program, *self._exec(command, host, launch)]
        self.programs.append(subprocess.Popen(line, cwd=self.verbena.folder, **options))
        return self.programs[-1]

    def opensm(self, *options, host=None):
        """One sweep of OpenSM, which must end well and log no error. Returns its log."""
        log = self.verbena.folder / "once.log"
        self("opensm", "-o", "-e", "-f", log, *options, host=host)
        text = log.read_text(errors="replace")
        # On a subnet that has had a manager, OpenSM's own port sends trap 144 as it starts. If that
        # comes before the discovery, OpenSM cannot yet look up its source, as on hardware.
        discovery, master, rest = text.partition("Entering MASTER state")
        checked = re.sub("ERR (7504|3809)", "", discovery) + master + rest
        assert "SUBNET UP" in text and "ERR" not in checked, text[-3000:]
        return text

    def start_opensm(self, *options, host=None, until="SUBNET UP"):
        """Leaves OpenSM running. Returns its process and its log."""
        log = self.verbena.folder / f"opensm-{self.name}-{len(self.programs)}.log"
        log.touch()
        process = self.start("opensm", "-d2", "-f", log, *options, host=host)
        eventually(lambda: until in log.read_text())
        return process, log

    def ctl(self, *words):
        return json.loads(self.verbena("ctl", "--name", self.name, "--json", *words).stdout)

    def script(self, text, status=0):
        done = self.verbena("ctl", "--name", self.name, "script",
                            self.verbena.write("script", text), status=status)
        return done.stdout + done.stderr

    def lid(self, host):
        return int(self("cat", "/sys/class/infiniband/verbena0/ports/1/lid", host=host), 16)

    def close(self):
        for program in self.programs:
            program.kill()
            program.wait()
        if self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(timeout=60) == 0
        else:
            assert self.process.returncode in (0, -signal.SIGKILL)


@pytest.fixture
def up(verbena):
    """Starts live fabrics, and ends them after the test."""
    fabrics = []

    def start(*args, **options):
        fabrics.append(Fabric(verbena, *args, **options))
        return fabrics[-1]

    yield start
    for fabric in fabrics:
        fabric.close()


@pytest.fixture(autouse=True)
def own_runtime_folder(monkeypatch):
    """Keeps a test away from the user's fabrics and cache. A socket's path must be short."""
    with tempfile.TemporaryDirectory(prefix="verbena") as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        monkeypatch.setenv("XDG_CACHE_HOME", folder + "/cache")
        for name in ("VERBENA_FABRIC", "VERBENA_DEVICE", "SIM_HOST", "OSM_TMP_DIR",
                     "OSM_CACHE_DIR"):
            monkeypatch.delenv(name, raising=False)
        yield Path(folder) / "verbena"
