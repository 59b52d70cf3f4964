"""What the reports draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_CURVE_POINTS = 400


@dataclass(frozen=True)
class Chart:
    """Named lines in the unit square, with upright `marks`."""

    title: str
    x_label: str
    y_label: str
    lines: dict[str, list[tuple[float, float]]]
    has_diagonal: bool = False
    marks: Sequence[float] = ()


def line(x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    return [(x[i], y[i]) for i in np.unique(np.linspace(0, len(x) - 1, _CURVE_POINTS).astype(int))]
