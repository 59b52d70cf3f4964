"""Reads the forms in which callers give pairs, and groups a long stream of them into bounded windows."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch

from ..modeling.tokenization_zhsim import SIDES, TextError, is_column

NOT_GIVEN = object()  # None would hide a missing second text
Row = tuple[str, ...]

_WINDOW_ROWS = 2048
_WINDOW_CHARACTERS_PER_BATCH_TOKEN = 32  # enough batches in a window for sorting by length to pay


def as_rows(inputs: Any, text_pair: Any) -> tuple[Iterable, bool]:
    """The rows of a call, and whether the call was for a single pair."""
    if is_data_frame(inputs) and text_pair is NOT_GIVEN:
        return _frame_rows(inputs), False
    if isinstance(inputs, Mapping) and text_pair is NOT_GIVEN:
        inputs, text_pair = as_pair(inputs, 0)
    if text_pair is not NOT_GIVEN:
        if not (is_column(inputs) and is_column(text_pair)):
            return [(inputs, text_pair)], True
        texts, text_pairs = list(inputs), list(text_pair)
        if len(texts) != len(text_pairs):
            raise ValueError(f"There are {len(texts)} first texts but {len(text_pairs)} second texts.")
        return list(zip(texts, text_pairs, strict=True)), False
    if isinstance(inputs, list | tuple):
        is_pair = len(inputs) == 2 and not any(map(is_column, inputs))
        return ([inputs], True) if is_pair else (inputs, False)
    if isinstance(inputs, torch.utils.data.Dataset) and not isinstance(inputs, Iterable):
        return (inputs[index] for index in range(len(inputs))), False  # type: ignore[arg-type]
    if is_column(inputs):
        return inputs, False
    raise ValueError("Row 0, text_pair: the second text is missing. Call `pipe(text, text_pair)`.")


def is_data_frame(value: object) -> bool:
    """Of pandas or Polars, neither of which need be installed."""
    return hasattr(value, "columns") and hasattr(value, "dtypes")


def _frame_rows(frame: Any) -> list[tuple[object, object]]:
    names = list(SIDES) if set(SIDES) <= set(frame.columns) else list(frame.columns)
    if len(names) > 2:
        names = [name for name in names if any(isinstance(cell, str) for cell in frame[name].head(100))]
    if len(names) != 2:
        raise ValueError(
            f"Expected two columns of text, and there are {len(names)}: {reprlib.repr(names)}. Choose them, as in "
            "`pipe(frame[first], frame[second])`."
        )
    return list(zip(frame[names[0]], frame[names[1]], strict=True))


def as_pair(value: Any, row: int) -> tuple[object, object]:
    """The two sides of one row, which are yet to be checked as text."""
    if isinstance(value, Mapping):
        for side in SIDES:
            if side not in value:
                raise ValueError(
                    f'Row {row}, {side}: missing. A row needs the keys "text" and "text_pair", and this one has '
                    f"{reprlib.repr(list(value))}. Rename the columns, or use `KeyPairDataset(dataset, first, second)`."
                )
        return value[SIDES[0]], value[SIDES[1]]
    if is_column(value) and len(sides := tuple(value)) == 2:
        return sides[0], sides[1]
    raise ValueError(
        f'Row {row}: expected a pair, as (text, text_pair) or {{"text": ..., "text_pair": ...}}, '
        f"but it is {reprlib.repr(value)}."
    )


def windows(rows: Iterable[Row], batch_tokens: int) -> Iterator[list[Row]]:
    """Group consecutive rows of texts. When reading a row fails, the rows before it still come out first."""
    window: list[Row] = []
    characters = 0
    try:
        for row in rows:
            window.append(row)
            characters += sum(map(len, row))
            if len(window) == _WINDOW_ROWS or characters >= batch_tokens * _WINDOW_CHARACTERS_PER_BATCH_TOKEN:
                yield window
                window, characters = [], 0
    except Exception:
        if window:
            yield window
        raise
    if window:
        yield window


def read_with_origins(read: Callable[[Iterable], Iterator[Row]], rows: Iterable[tuple[str, object]]) -> Iterator[Row]:
    """Pass the values of `(origin, pair or text)` rows through `read`, which checks and normalises them in turn."""
    origin = ""

    def values() -> Iterator[object]:
        nonlocal origin
        for origin, value in rows:  # noqa: B007
            yield value

    try:
        yield from read(values())
    except TextError as error:
        _, side, problem = error.args
        raise ValueError(f"{origin}, {side}: {problem}") from error
