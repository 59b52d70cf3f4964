"""Nearest neighbours between two sets of unit vectors, in memory that is linear in their counts."""

import torch

_CELLS_AT_ONCE = 2**24


def mutual_nearest(first: torch.Tensor, second: torch.Tensor) -> list[tuple[int, int, float]]:
    """The pairs of rows that are each other's nearest, with their cosine."""
    best, nearest = [], []
    column_best = second.new_full([len(second)], -torch.inf)
    column_nearest = torch.zeros_like(column_best, dtype=torch.long)
    step = max(1, _CELLS_AT_ONCE // len(second))
    for start in range(0, len(first), step):
        cosines = first[start : start + step] @ second.T
        (row_values, columns), (column_values, rows) = cosines.max(1), cosines.max(0)
        best += row_values.tolist()
        nearest += columns.tolist()
        column_nearest = torch.where(column_values > column_best, rows + start, column_nearest)
        column_best = torch.maximum(column_best, column_values)
    backwards = column_nearest.tolist()
    return [(row, column, best[row]) for row, column in enumerate(nearest) if backwards[column] == row]
