"""HierBert's encodings as vectors, with the lexical part kept sparse: a text fills a few of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from ..modeling.fusion import Parts, ramp, without_direction
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity

_TERM_COLUMNS = 2**18
_FOLDED_COLUMNS = 128


@dataclass(frozen=True)
class Vectors:
    dense: np.ndarray
    terms: sparse.csr_array

    @classmethod
    def fused(cls, encodings: Sequence[torch.Tensor], model: HierBertForLongTextSimilarity) -> Vectors:
        """For texts of like length, their cosine is the model's score."""
        config = model.config
        if not config.has_exact_terms:
            rows = _as_array(torch.stack(list(encodings)))
            size = rows.shape[1] - config.lexical_size
            return cls(rows[:, :size].copy(), sparse.csr_array(rows[:, size:]))
        parts = Parts.unpack([encoding.cpu() for encoding in encodings], config)
        length = ramp(parts.tokens, config.short_tokens, config.long_tokens)
        direction = model.common_direction.cpu() if config.remove_common_direction else None
        share, scale = config.lexical_share * length, (1 + parts.topics.square().sum(1, True)).rsqrt()
        dense = torch.cat([(1 - share).sqrt() * without_direction(parts.dense, direction, length), parts.topics], 1)
        keys, _, weights = torch.cat(parts.terms, 1).numpy()
        rows = np.repeat(np.arange(len(dense)), [own.shape[1] for own in parts.terms])
        signs, columns = np.divmod(keys.astype(np.int32) % (2 * _TERM_COLUMNS), _TERM_COLUMNS)
        values = weights * (2 * signs - 1) * (scale * share.sqrt()).numpy()[rows, 0]
        terms = sparse.csr_array((values.astype(np.float32), (rows, columns)), (len(dense), _TERM_COLUMNS))
        terms.eliminate_zeros()
        return cls(_as_array(scale * dense), terms)

    @classmethod
    def meanings(cls, encodings: Sequence[torch.Tensor], model: HierBertForLongTextSimilarity) -> Vectors:
        """With no lexical part, for an index, which has terms of its own."""
        rows = torch.stack([encoding[: model.config.dense_size + model.config.topic_count] for encoding in encodings])
        return cls(_as_array(functional.normalize(rows.float())), sparse.csr_array((len(rows), 0), dtype=np.float32))

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice | np.ndarray) -> Vectors:
        return Vectors(self.dense[rows], self.terms[rows])

    def all_cosines(self, others: Vectors) -> torch.Tensor:
        """`[len(self), len(others)]`."""
        cosines = torch.from_numpy(self.dense) @ torch.from_numpy(others.dense).T
        if self.terms.nnz:
            cosines += torch.from_numpy((others.terms @ self.terms.T).toarray()).T
        return cosines

    def cosines_with(self, others: Vectors, rows: np.ndarray) -> torch.Tensor:
        """For each of these vectors, its cosines with its own `rows` of `others`."""
        cosines = np.einsum("qs,qcs->qc", self.dense, others.dense[rows])
        if self.terms.nnz:
            own = self.terms[np.repeat(np.arange(len(self)), rows.shape[1])]
            cosines += (own * others.terms[rows.ravel()]).sum(1).reshape(rows.shape)
        return torch.from_numpy(cosines)

    def sketch(self) -> np.ndarray:
        """Short vectors with nearly the same dot products. The terms have random signs, so columns can be added up."""
        if not self.terms.shape[1]:
            return self.dense
        folded = (self.terms.data, self.terms.indices % _FOLDED_COLUMNS, self.terms.indptr)
        return np.hstack([self.dense, sparse.csr_array(folded, (len(self), _FOLDED_COLUMNS)).toarray()])


def _as_array(rows: torch.Tensor) -> np.ndarray:
    if not rows.isfinite().all():
        raise ValueError("The model gave a vector that is not finite: its weights are broken.")
    return rows.float().cpu().numpy()
