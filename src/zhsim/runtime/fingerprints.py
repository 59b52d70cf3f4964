"""Tells whether a pipeline is the one that stored results came from."""

import json
from typing import Any

import torch
from xxhash import xxh3_128

_OPTIONS_THAT_CUT = ("long_text", "max_length", "truncation")


def scoring_digest(pipe: Any) -> str:
    """Equal for pipelines that give the same scores and labels."""
    settings = pipe.model.config.to_json_string()
    options = [pipe._forward_params.get(name) for name in _OPTIONS_THAT_CUT]
    digest = xxh3_128(json.dumps([settings, options]).encode())
    for weight in pipe.model.state_dict().values():
        digest.update(weight.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
