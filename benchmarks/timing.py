"""Times rivals in turn, each in a process of its own, so that each has its own peak memory and a cold cache."""

import multiprocessing
import re
import resource
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

_SETTLING_SECONDS = 0.2  # the last rival's idle threads spin for a while
_runner: Any = None


class Rival:
    """`make(*arguments)` runs in the other process, and gives a function of one input."""

    def __init__(self, make: Callable, *arguments: object) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._ready = self._pool.submit(_start, make, arguments)

    def run(self, *inputs: object) -> tuple[float, Any]:
        self._ready.result()
        time.sleep(_SETTLING_SECONDS)
        return self._pool.submit(_time, inputs).result()

    def run_each(self, inputs: list) -> list[tuple[float, Any]]:
        """With no pause between them."""
        time.sleep(_SETTLING_SECONDS)
        return list(self._pool.map(_time, zip(inputs)))

    def peak_megabytes(self) -> float:
        return self._pool.submit(peak_megabytes).result()

    def close(self) -> None:
        self._pool.shutdown()


def peak_megabytes(process: int | str = "self") -> float:
    """Of one process alone: on Linux, `ru_maxrss` starts from the parent's."""
    if (status := Path(f"/proc/{process}/status")).exists():
        return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def spread(values: list[float], digits: int = 1) -> str:
    """The median, with the least and the greatest."""
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def _start(make: Callable, arguments: tuple) -> None:
    global _runner
    _runner = make(*arguments)


def _time(inputs: tuple) -> tuple[float, Any]:
    began = time.perf_counter()
    output = _runner(*inputs)
    return time.perf_counter() - began, output
