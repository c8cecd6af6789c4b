"""Opens a page of ours in Chromium."""

import json
import os
import re
import subprocess
import urllib.parse
from pathlib import Path


def open_page(path, *steps):
    """What the page shows. It must say nothing on the console.

    Each step is a statement that uses the page; "after" has what it shows after each.
    """
    probe = f"const steps = [{', '.join(f'() => {{{step}}}' for step in steps)}];\n"
    probe += Path(__file__).with_name("page_probe.js").read_text()
    page = path.parent.parent / "alone.html"
    page.write_text(path.read_text() + f"<script>{{{probe}}}</script>")
    done = subprocess.run(
        ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0),
         f"--user-data-dir={page.with_name('profile')}", "--window-size=1320,1000",
         "--enable-logging=stderr", "--dump-dom", page.as_uri()],
        capture_output=True, text=True, errors="replace", timeout=300, check=True)
    console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    assert len(console) == 1 and '"probe ' in console[0], [
        line[:300] for line in console] or done.stderr[-3000:]
    seen = json.loads(urllib.parse.unquote(re.search(r"probe (\S+) end", console[0])[1]))
    assert seen["loaded"] == 0 and seen["injected"] == 0
    return seen
