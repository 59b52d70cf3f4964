"""Tells whether a pipeline is the one that stored results came from."""

import json
from itertools import chain
from typing import Any, cast

import numpy as np
import torch
from xxhash import xxh3_128

from ..io.digests import digest
from ..modeling.modeling_classifier import PairClassifier
from ..pipelines.text_similarity import TextSimilarityPipeline
from .loading import is_hierbert, pipeline_options

_READING_OPTIONS = ("long_text", "max_length", "truncation", "prompt_name")
# Stored indexes depend on these.
_PROBES = [
    "怎么申请退货？",
    "你好。我的订单A1024还没有发货，请问什么时候可以发货？已经等了五天，再不发货我就申请退款了。谢谢！" * 2,
]
_COLUMNS = 16
_TOLERANCE, _COARSE_TOLERANCE = 5e-4, 0.05


def scoring_digest(pipe: TextSimilarityPipeline) -> str:
    """Equal for pipelines that give exactly the same scores and labels."""
    settings = json.dumps([pipe.model.config.to_json_string(), *map(pipeline_options(pipe).get, _READING_OPTIONS)])
    weights = (w.cpu().contiguous().view(-1).view(torch.uint8).numpy().data for w in pipe.model.state_dict().values())
    return digest(chain([settings], weights), new=xxh3_128)


@torch.no_grad()
def fingerprint(pipe: TextSimilarityPipeline) -> dict[str, Any]:
    """What a model makes of two fixed texts. That outlasts a move, a new threshold and a new release of zhsim."""
    encodings = list(pipe.encode(_PROBES))
    vectors = pipe.model.embed(encodings) if is_hierbert(pipe.model) else encodings
    rows = [vector.float().cpu().numpy().ravel() for vector in vectors]
    sketches = [np.cos(np.outer(np.arange(1, _COLUMNS + 1), np.arange(len(row)) ** 2)) @ row for row in rows]
    if not is_hierbert(pipe.model):
        logits = cast(PairClassifier, pipe.model).raw_logits(encodings, encodings[:1] * 2)
        sketches.append(logits.flatten().cpu().numpy())
    export = (pipe.model.config.export or {}).get("digest")
    is_coarse = export is not None or pipe.dtype != torch.float32  # another processor could give other digits
    return {"export": export, "is_coarse": is_coarse, "marks": [sketch.tolist() for sketch in sketches]}


def has_fingerprint(pipe: TextSimilarityPipeline, stored: dict[str, Any]) -> bool:
    own = fingerprint(pipe)
    tolerance = _COARSE_TOLERANCE if own["is_coarse"] or stored["is_coarse"] else _TOLERANCE
    return own["export"] == stored["export"] and all(
        np.linalg.norm(np.subtract(now, then)) <= tolerance * np.linalg.norm(then).clip(min=1)
        for now, then in zip(own["marks"], stored["marks"], strict=True)
    )
