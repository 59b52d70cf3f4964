"""The fast gradient method of Miyato et al. (2017), "Adversarial Training Methods for Semi-Supervised Text ..."."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.nn import functional


class Attack:
    """Moves the embeddings of a batch's words up the loss's gradient, by `size` times their own length.

    The move is added to what the layer gives, so its weights may be frozen, and never change.
    """

    def __init__(self, embeddings: nn.Module, size: float) -> None:
        self._embeddings, self.size = embeddings, size

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The move is zero until `aim`."""
        self._weight = self._embeddings.get_parameter("weight").detach()
        self._move = torch.zeros_like(self._weight, requires_grad=True)
        with self._embeddings.register_forward_hook(self._add_move):
            yield

    def aim(self) -> None:
        """Call it after a backward pass."""
        assert self._move.grad is not None
        gradient = self._move.grad.nan_to_num(0, 0, 0)  # fp16 can overflow, and that step is then skipped
        length = (self._weight.norm(dim=1) * gradient.any(1)).norm()
        self._move = gradient * (self.size * length / gradient.norm().clamp(min=1e-12))

    def _add_move(self, _: nn.Module, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> torch.Tensor:
        return output + functional.embedding(inputs[0], self._move)
