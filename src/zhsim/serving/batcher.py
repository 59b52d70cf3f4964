"""Runs the models on a thread, and joins the requests that waited meanwhile into one batch."""

import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ..modeling.batching import before_batch

_MAX_ITEMS = 1024
_MAX_YIELD_SECONDS = 0.5  # so that a stream of short requests cannot starve a long one


class Overloaded(Exception):
    """The queue is full."""


@dataclass
class _Request:
    work: Callable[..., list]
    options: tuple[tuple[str, Any], ...]
    items: Sequence
    future: Future = field(default_factory=Future)


class Batcher:
    """Before each of its model's batches, it waits for the batcher that it `yields_to` to be idle."""

    def __init__(self, max_queue: int, yields_to: Batcher | None = None) -> None:
        self._waiting: queue.Queue[_Request] = queue.Queue(max_queue)
        self._idle, self._others_idle = threading.Event(), None if yields_to is None else yields_to._idle
        threading.Thread(target=self._serve, name="zhsim-batcher", daemon=True).start()

    def submit(self, work: Callable[..., list], items: Sequence, **options: Any) -> Future:
        """The future of `work(items, **options)`, which gives a result for each item.

        It can be cancelled until it is done, which also stops the work that only it waits for.
        """
        request = _Request(work, tuple(options.items()), items)
        try:
            self._waiting.put_nowait(request)
        except queue.Full:
            raise Overloaded("The server's queue is full. Try again shortly.") from None
        return request.future

    def _serve(self) -> None:
        while True:
            # No request waits for company: a batch is whatever came in during the one before it.
            if self._waiting.empty():
                self._idle.set()
            requests = [self._waiting.get()]
            self._idle.clear()
            while not self._waiting.empty() and sum(len(request.items) for request in requests) < _MAX_ITEMS:
                requests.append(self._waiting.get())
            alike = defaultdict(list)
            for request in requests:
                alike[request.work, request.options].append(request)
            for group in alike.values():
                _run(group, self._others_idle)


def _run(group: list[_Request], others_idle: threading.Event | None) -> None:
    def stop_if_cancelled() -> None:
        if others_idle is not None:
            others_idle.wait(_MAX_YIELD_SECONDS)
        if any(request.future.cancelled() for request in group):
            raise CancelledError

    while group := [request for request in group if not request.future.cancelled()]:
        before_batch.set(stop_if_cancelled)
        try:
            results = group[0].work([item for request in group for item in request.items], **dict(group[0].options))
        except CancelledError:
            continue  # with those who still wait
        except Exception as error:
            if len(group) > 1:  # one request's bad text must not fail the others
                _run(group[: len(group) // 2], others_idle)
                _run(group[len(group) // 2 :], others_idle)
            elif group[0].future.set_running_or_notify_cancel():
                group[0].future.set_exception(error)
            return
        remaining = iter(results)
        for request in group:
            own = list(islice(remaining, len(request.items)))
            if request.future.set_running_or_notify_cancel():
                request.future.set_result(own)
        return
