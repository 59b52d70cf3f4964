"""Makes a model's complaint about a text name the file and row that it came from."""

from collections.abc import Callable, Iterable, Iterator

from .modeling.tokenization_zhsim import TextError
from .pipelines.streaming import Row


def read_with_origins(read: Callable[[Iterable[Row]], Iterator[Row]], rows: Iterable[tuple[str, Row]]) -> Iterator[Row]:
    """Pass the pairs of `(origin, pair)` rows through `read`, which checks and normalises them one at a time."""
    origin = ""

    def pairs() -> Iterator[Row]:
        nonlocal origin
        for origin, pair in rows:  # noqa: B007
            yield pair

    try:
        yield from read(pairs())
    except TextError as error:
        _, side, problem = error.args
        raise ValueError(f"{origin}, {side}: {problem}") from error
