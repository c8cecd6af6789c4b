"""For tests of live fabrics."""

import re
import time


def eventually(condition, seconds=60):
    """Waits for a true value, and returns it. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


def fields(text):
    """The "Name:.....value" lines of smpquery, perfquery and saquery."""
    return dict(re.findall(r"^\s*(\w+):?\.{2,}(.*?)\s*$", text, re.MULTILINE))
