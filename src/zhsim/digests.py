"""Tells whether a pipeline is the one that stored results came from."""

import hashlib
import json
from typing import Any

import torch

_SAMPLED_VALUES = 4096
_OPTIONS_THAT_CUT = ("long_text", "max_length", "truncation")


def scoring_digest(pipe: Any) -> str:
    """Equal for pipelines that give the same scores and labels."""
    settings = pipe.model.config.to_json_string()
    options = [pipe._forward_params.get(name) for name in _OPTIONS_THAT_CUT]
    digest = hashlib.sha256(json.dumps([settings, options]).encode())
    for weight in pipe.model.state_dict().values():
        # A sample, so that a large model's weights need not all be read. Training moves nearly every one of them.
        sample = weight.flatten()[:: 1 + weight.numel() // _SAMPLED_VALUES]
        digest.update(sample.to("cpu", torch.float32).numpy().tobytes())
    return digest.hexdigest()
