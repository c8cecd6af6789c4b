"""Runs the commands of docs/debugging-walkthrough.md, and expects the output that it shows."""

import os
import shutil
import subprocess

from support.manual import IN_A_SHELL, assert_shows, steps_of


def test_the_walkthrough(verbena, examples, monkeypatch):
    shutil.copytree(examples / "debugging", verbena.folder, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(verbena.program.parent), prepend=os.pathsep)
    steps = steps_of((examples.parent / "docs" / "debugging-walkthrough.md").read_text())
    in_gdb = [(command, shown) for prompt, command, shown in steps if prompt == "(gdb)"]
    assert in_gdb
    verbena.write("commands.gdb", "".join(command + "\n" for command, _ in in_gdb))
    options = {**IN_A_SHELL, "cwd": verbena.folder}
    background = None
    try:
        for command, shown in (step[1:] for step in steps if step[0] == "$"):
            if command.endswith("&"):
                background = subprocess.Popen("exec " + command[:-1], **options)
                assert_shows(background.stdout.readline(), shown)
                continue
            if is_gdb := command.startswith("gdb-multiarch"):
                command += " -nx -batch -x commands.gdb"
                shown = "".join(lines for _, lines in in_gdb)
            done = subprocess.run(command, timeout=300, **options)
            assert done.returncode == 0, done.stdout
            assert_shows(done.stdout, shown)
            assert "0xff21" not in done.stdout
            if is_gdb:
                assert "at the same times" in background.communicate(timeout=60)[0]
    finally:
        if background:
            background.kill()
            background.wait()
