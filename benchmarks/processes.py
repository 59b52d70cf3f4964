"""Times a command. Scripts that use this do not import zhsim: a child's peak memory starts from its parent's."""

import os
import subprocess
import sys
import time


def time_zhsim(*arguments: object) -> str:
    """Table cells: the seconds that it took, and its peak memory in MB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "zhsim", *map(str, arguments)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("zhsim failed.")
    return f"{time.perf_counter() - began:.0f} | {usage.ru_maxrss / 1024:,.0f}"
