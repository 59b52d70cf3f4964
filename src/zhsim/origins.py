"""Makes a model's complaint about a text name the file and row that it came from."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .modeling.tokenization_zhsim import TextError
from .pipelines.streaming import Row


def read_with_origins(read: Callable[[Iterable], Iterator[Row]], rows: Iterable[tuple[str, Any]]) -> Iterator[Row]:
    """Pass the values of `(origin, pair or text)` rows through `read`, which checks and normalises them in turn."""
    origin = ""

    def values() -> Iterator[Any]:
        nonlocal origin
        for origin, value in rows:  # noqa: B007
            yield value

    try:
        yield from read(values())
    except TextError as error:
        _, side, problem = error.args
        raise ValueError(f"{origin}, {side}: {problem}") from error
