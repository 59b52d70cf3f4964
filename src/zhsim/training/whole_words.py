"""Whole-word masking (Cui et al., 2021): a word's characters are hidden together, so none betrays the rest."""

import logging
import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from transformers import PreTrainedTokenizerFast

from ..modeling.batching import pad_with_mask

IGNORED = -100

_MASKED_SHARE = 0.15
_AS_MASK, _AS_RANDOM = 0.8, 0.1  # the other chosen words stay as they are


@dataclass(frozen=True)
class Passage:
    """`words` has the number of each token's word, from 0, and -1 for a token that is never masked."""

    ids: np.ndarray
    words: np.ndarray


def split_passages(texts: list[str], tokenizer: PreTrainedTokenizerFast, length: int) -> Iterator[Passage]:
    """Each text's tokens, in passages of up to `length` with their special tokens."""
    import jieba

    jieba.setLogLevel(logging.WARNING)
    segmenter = jieba.Tokenizer()
    with tempfile.TemporaryDirectory(prefix="zhsim-") as segmenter.tmp_dir:  # not its cache, which all users share
        segmenter.initialize()
    options = {"truncation": True, "max_length": length, "return_overflowing_tokens": True}
    for text in texts:
        starts = [start for _, start, _ in segmenter.tokenize(text)]
        encoded = tokenizer(text, return_offsets_mapping=True, split_special_tokens=True, **options)
        for ids, offsets in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
            is_word = ~np.isin(ids, tokenizer.all_special_ids)
            if is_word.any():
                words = np.full(len(ids), -1)
                ends = np.array(offsets)[is_word, 1]
                words[is_word] = np.unique(np.searchsorted(starts, ends), return_inverse=True)[1]
                yield Passage(np.array(ids, dtype=np.int32), words.astype(np.int32))


@dataclass(frozen=True)
class WholeWordCollator:
    """Chooses words until 15% of the tokens are covered. `seed()` sets the masks, so a resume repeats them."""

    tokenizer: PreTrainedTokenizerFast
    seed: Callable[[], int]

    def __call__(self, passages: list[Passage]) -> dict[str, torch.Tensor]:
        inputs, labels = zip(*map(self._mask, passages), strict=True)
        input_ids, mask = pad_with_mask(inputs)
        return {
            "input_ids": input_ids.masked_fill(~mask, self.tokenizer.pad_token_id),
            "attention_mask": mask.long(),
            "labels": pad_with_mask(labels)[0].masked_fill(~mask, IGNORED),
        }

    def _mask(self, passage: Passage) -> tuple[torch.Tensor, torch.Tensor]:
        ids, words = torch.from_numpy(passage.ids).long(), torch.from_numpy(passage.words).long()
        generator = torch.Generator().manual_seed(zlib.crc32(passage.ids.data, self.seed()))
        sizes = words[words >= 0].bincount()
        order, fates = torch.randperm(len(sizes), generator=generator), torch.rand(len(sizes), generator=generator)
        # The word that crosses the share is taken with the chance that makes the share right on average.
        covered = sizes[order].cumsum(0) - sizes[order] * torch.rand(1, generator=generator)
        count = max(1, int((covered <= _MASKED_SHARE * sizes.sum()).sum()))
        is_chosen, fate = torch.isin(words, order[:count]), fates[words]
        random_ids = torch.randint(len(self.tokenizer), ids.shape, generator=generator)
        replaced = torch.where(fate < _AS_MASK, self.tokenizer.mask_token_id, random_ids)
        inputs = torch.where(is_chosen & (fate < _AS_MASK + _AS_RANDOM), replaced, ids)
        return inputs, ids.masked_fill(~is_chosen, IGNORED)
