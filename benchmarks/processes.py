"""Times a command, and runs the server."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(f"{time.perf_counter() - began:.2f} | {usage.ru_maxrss / 1024:,.0f}")
sys.exit(status > 0)
"""


def time_command(*command: object) -> str:
    """Table cells: the seconds that it took, and its peak memory in MB."""
    measured = [sys.executable, "-c", _MEASURE, *map(str, command)]
    return subprocess.run(measured, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def time_zhsim(*arguments: object) -> str:
    return time_command(sys.executable, "-m", "zhsim", *arguments)


@contextmanager
def serving(*flags: object) -> Iterator[tuple[subprocess.Popen, Callable[[], HTTPConnection]]]:
    """`zhsim serve` on a free port, and a function that connects to it."""
    command = [sys.executable, "-m", "zhsim", "serve", "--port", "0", *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(r"http://[\d.]+:(\d+)", line)))
            yield server, partial(HTTPConnection, "127.0.0.1", int(port))
        finally:
            server.kill()


def post(connection: HTTPConnection, route: str, body: dict) -> list:
    connection.request("POST", route, json.dumps(body).encode(), {"Content-Type": "application/json"})
    reply = connection.getresponse()
    if reply.status != 200:
        raise SystemExit(reply.read())
    return json.load(reply)
