"""The layout in which the tokenizer hands texts to the models.

A segment is what the backbone reads at once, with its own special tokens: a sentence for HierBert, a window for ERAMM.
A row holds the segments of one text or two, end to end. Its `token_type_ids` are `2 * segment number + side`, because
that column is the one that the stock collator pads.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch

Segment = tuple[int, ...]
SegmentedText = list[Segment]


def pack_row(sides: Sequence[SegmentedText]) -> tuple[list[int], list[int]]:
    """The `input_ids` and `token_type_ids` of one text or a pair."""
    input_ids: list[int] = []
    token_type_ids: list[int] = []
    for side, segments in enumerate(sides):
        for number, segment in enumerate(segments):
            input_ids += segment
            token_type_ids += [2 * number + side] * len(segment)
    return input_ids, token_type_ids


def unpack_rows(
    input_ids: torch.Tensor, attention_mask: torch.Tensor | None, token_type_ids: torch.Tensor | None
) -> tuple[list[SegmentedText], list[SegmentedText]]:
    """The first and the second text of each row. The second list is empty when the rows hold single texts."""
    if token_type_ids is None:
        raise ValueError("token_type_ids is missing. It marks each token's side and sentence: pass on the tokenizer's.")
    is_token = torch.ones_like(input_ids) if attention_mask is None else attention_mask
    firsts, seconds = [], []
    for ids, types, kept in zip(input_ids.cpu(), token_type_ids.cpu(), is_token.cpu().bool(), strict=True):
        tokens = ids[kept].tolist()
        kinds, lengths = types[kept].unique_consecutive(return_counts=True)
        sides: tuple[SegmentedText, SegmentedText] = ([], [])
        for kind, (start, end) in zip(kinds.tolist(), pairwise(accumulate(lengths.tolist(), initial=0)), strict=True):
            sides[kind % 2].append(tuple(tokens[start:end]))
        firsts.append(sides[0])
        seconds.append(sides[1])
    if all(firsts) and not any(seconds):
        return firsts, []
    for row, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
        if not (first and second):
            raise ValueError(f"Row {row} of the batch lacks a text. Make the rows with `tokenizer(texts, text_pairs)`.")
    return firsts, seconds
