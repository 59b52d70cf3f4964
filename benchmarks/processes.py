"""Times a command."""

import subprocess
import sys

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(f"{time.perf_counter() - began:.1f} | {usage.ru_maxrss / 1024:,.0f}")
sys.exit(status > 0)
"""


def time_zhsim(*arguments: object) -> str:
    """Table cells: the seconds that it took, and its peak memory in MB."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "zhsim", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
