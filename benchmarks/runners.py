"""What speed.py times. Each loads a model, and gives a function from pairs to scores."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import zhsim
from zhsim.convert.architectures import find_recipe
from zhsim.pipelines.encoding_cache import CACHE_BYTES


def ours(model: Path | None) -> Callable:
    pipe = zhsim.load(model)

    def score(pairs: list, keep: bool = False) -> np.ndarray:
        scores = np.array([result["score"] for result in pipe(pairs)])
        pipe._cache.trim(CACHE_BYTES if keep else 0)
        return scores

    return score


def cross_encoder(model: Path) -> Callable:
    from sentence_transformers import CrossEncoder

    peer = CrossEncoder(str(model), num_labels=2)
    return lambda pairs, keep=False: peer.predict(pairs, apply_softmax=True, show_progress_bar=False)[:, 1]


def text_classification(model: Path) -> Callable:
    from transformers import pipeline

    peer = pipeline("text-classification", str(model))
    return lambda pairs, keep=False: [r["score"] for r in peer([{"text": a, "text_pair": b} for a, b in pairs])]


def onnx_cross_encoder(model: Path, **settings: int) -> Callable:
    from cross_encoders import OnnxCrossEncoder

    peer = OnnxCrossEncoder(model, **settings)
    return lambda pairs, keep=False: peer(pairs)


def sentence_transformer(_: None) -> Callable:
    """It is handed the distinct sentences, which zhsim has to find for itself within its time."""
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(find_recipe("hierbert", None)[1].backbone)
    peer.max_seq_length = 512
    return lambda sentences, keep=False: len(peer.encode(sentences))
