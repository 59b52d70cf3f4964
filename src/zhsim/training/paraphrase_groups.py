"""In-batch negatives for ERAMM. It encodes each text alone, so all of a batch's texts can be compared at no cost."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch.nn import functional

from ..modeling.losses import COSINE_SCALE
from .examples import Example


def paraphrase_groups(examples: Sequence[Example]) -> np.ndarray:
    """By each text's number, a group that it shares with those which a chain of similar pairs leads to."""
    pairs = np.array([(example.first.number, example.second.number) for example in examples])
    links, count = pairs[[example.label == 1 for example in examples]], pairs.max() + 1
    return connected_components(coo_array((np.ones(len(links)), links.T), (count, count)), directed=False)[1]


def group_loss(states: list[torch.Tensor], groups: np.ndarray) -> torch.Tensor:
    """The cross-entropy of finding each text of a text's own group among those of the others, by their mean states.

    It is the supervised contrastive loss of Khosla et al. (2020), where the texts of one group do not compete.
    """
    tokens = torch.cat(states).float()
    owners = torch.arange(len(states)).repeat_interleave(torch.tensor(list(map(len, states)))).to(tokens.device)
    is_same = torch.from_numpy(groups[:, None] == groups).to(tokens.device)
    with torch.autocast(tokens.device.type, enabled=False):
        units = functional.normalize(tokens.new_zeros(len(states), tokens.shape[1]).index_add(0, owners, tokens))
        logits = COSINE_SCALE * units @ units.T
    others = logits.masked_fill(is_same, torch.finfo(logits.dtype).min).logsumexp(1, keepdim=True)
    is_paraphrase = is_same.clone().fill_diagonal_(False)
    return (functional.softplus(others - logits) * is_paraphrase).sum() / is_paraphrase.sum().clamp(min=1)
