"""Losses over a batch of pairs. A label is 1 for similar and 0 for different, or a degree between them."""

import torch


def cross_entropy_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """`-(y log p1 + (1 - y) log p0)` for `[batch, 2]` logits: equation 22 of the ERAMM paper, as a mean."""
    log_different, log_similar = logits.float().log_softmax(-1).unbind(-1)
    targets = _targets(labels, log_similar)
    return -(targets * log_similar + (1 - targets) * log_different).mean()


def contrastive_loss(cosines: torch.Tensor, labels: torch.Tensor, margin: float) -> torch.Tensor:
    """`(y d² + (1 - y) max(0, margin - d)²) / 2` with `d = 1 - cosine`, as a mean.

    The loss of Hadsell, Chopra and LeCun (2006) for Siamese networks: it draws similar texts together, and pushes
    different ones apart until they are `margin` away.
    """
    distances = 1 - cosines.float()
    targets = _targets(labels, distances)
    return (targets * distances**2 + (1 - targets) * (margin - distances).relu() ** 2).mean() / 2


def _targets(labels: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    if labels.numel() != like.numel():
        raise ValueError(f"Expected one label for each of {like.numel()} pairs, but labels has shape {labels.shape}.")
    targets = labels.reshape(-1).to(like)
    is_valid = (targets >= 0) & (targets <= 1)
    if not is_valid.all():
        raise ValueError(
            f"A label is {targets[~is_valid][0]:g}, and labels must lie between 0 (different) and 1 (similar). "
            "Divide grades by the top grade."
        )
    return targets
