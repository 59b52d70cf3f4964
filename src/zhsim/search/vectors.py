"""HierBert's vectors, with the lexical part kept sparse: a question fills a few of its thousands of columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

_FOLDED_COLUMNS = 128


@dataclass(frozen=True)
class Vectors:
    dense: np.ndarray
    terms: sparse.csr_array

    @classmethod
    def split(cls, vectors: Sequence[torch.Tensor], lexical_size: int) -> Vectors:
        rows = torch.stack(list(vectors)).float().cpu().numpy()
        if not np.isfinite(rows).all():
            raise ValueError("The model gave a vector that is not finite: its weights are broken.")
        size = rows.shape[1] - lexical_size
        return cls(rows[:, :size].copy(), sparse.csr_array(rows[:, size:]))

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
