"""Runs a command and writes what it used to a file: timed.py FILE COMMAND...

A process starts with its parent's peak memory as its own, so the parent has to be as small as this one.
"""

import json
import os
import sys
import time

started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
figures = {
    "wall": time.perf_counter() - started,
    "cpu": used.ru_utime + used.ru_stime,
    "megabytes": used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
}
with open(sys.argv[1], "w") as file:  # noqa: PTH123
    json.dump([os.waitstatus_to_exitcode(status), figures], file)
