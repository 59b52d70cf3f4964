"""Losses over a batch of pairs. A label is 1 for similar and 0 for different, or a degree between them."""

import torch

COSINE_SCALE = 20  # turns cosines into logits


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


def cosent_loss(cosines: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """`log(1 + Σ exp(20 (c_i - c_j)))` over each two pairs of the batch with `y_i < y_j`.

    CoSENT (Su, 2022) asks only that cosines rank as the labels do, which suits grades as well as 0 and 1.
    """
    logits = COSINE_SCALE * cosines.float()
    targets = _targets(labels, logits)
    inversions = (logits[:, None] - logits).masked_fill(targets[:, None] >= targets, -torch.inf)
    return torch.cat([logits.new_zeros(1), inversions.flatten()]).logsumexp(0)


def in_batch_loss(cosines: torch.Tensor, labels: torch.Tensor, is_related: torch.Tensor) -> torch.Tensor:
    """The cross-entropy of finding each similar pair's second text among all second texts, as in Gao et al. (2021).

    `cosines` are `[batch, batch]`, of each first text with each second. `is_related` marks those that are known to be
    similar, and so are no wrong answer. A pair labelled under 0.5 lends its second text, and has no loss of its own.
    """
    is_own = torch.eye(len(cosines), dtype=torch.bool, device=cosines.device)
    logits = (COSINE_SCALE * cosines.float()).masked_fill(is_related & ~is_own, -torch.inf)
    losses = -logits.log_softmax(1).diagonal()
    is_similar = _targets(labels, losses) >= 0.5
    return (losses * is_similar).sum() / is_similar.sum().clamp(min=1)


def r_drop_loss(logits: torch.Tensor, other_logits: torch.Tensor) -> torch.Tensor:
    """The symmetric KL divergence between two passes with different dropout (Liang et al., 2021), as a mean."""
    log_p, log_q = logits.float().log_softmax(-1), other_logits.float().log_softmax(-1)
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(-1).mean() / 2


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
