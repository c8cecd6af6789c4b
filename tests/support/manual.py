"""Runs the console blocks of a page of the manual, and expects the output that they show.

As a program, it follows the page that is its argument, in the working folder.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

IN_A_SHELL = {"shell": True, "text": True, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
              "stderr": subprocess.STDOUT}


def steps_of(page):
    """Each prompt, its command, and the lines that follow it."""
    blocks = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL)).replace("\\\n", "")
    _, *pieces = re.split(r"^(\$|\(gdb\)) (.*)\n", blocks, flags=re.MULTILINE)
    return list(zip(pieces[::3], pieces[1::3], pieces[2::3]))


def assert_shows(said, shown):
    rest = said
    for line in shown.splitlines():
        pattern = ".*".join(re.escape(piece.strip()) for piece in line.split("..."))
        found = re.search(rf"^\s*{pattern} *$", rest, re.MULTILINE)
        assert found, f"{line}\nis not in\n{said}"
        rest = rest[found.end():]


def follow(page, folder):
    """Each command must succeed, also those that end with & and run in the background."""
    steps = steps_of(page.read_text())
    assert steps
    jobs = []
    tries = 1
    try:
        for _, command, shown in steps:
            if command.endswith("&"):
                jobs.append(subprocess.Popen("exec " + command[:-1], cwd=folder, **IN_A_SHELL))
                if shown:
                    assert_shows(jobs[-1].stdout.readline(), shown)
                # A silent server may not listen yet, as it would once a reader has typed the next.
                tries = 1 if shown else 50
                continue
            while True:
                done = subprocess.run(command, cwd=folder, timeout=600, **IN_A_SHELL)
                tries -= 1
                if done.returncode == 0 or tries <= 0:
                    break
                time.sleep(0.2)
            tries = 1
            assert done.returncode == 0, f"{command}\n{done.stdout}"
            assert_shows(done.stdout, shown)
        for job in jobs:
            said = job.communicate(timeout=60)[0]
            assert job.returncode == 0, f"{job.args}\n{said}"
    finally:
        for job in jobs:
            job.kill()
            job.wait()


if __name__ == "__main__":
    follow(Path(sys.argv[1]), Path.cwd())
