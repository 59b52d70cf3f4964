"""Exports a checkpoint to ONNX, and makes sure that the export agrees with it."""

import os
from typing import Any

import numpy as np

from .configuration.staged_save import new_folder
from .convert.export_format import EXPORT_FORMAT, graphs_digest, save_other_weights
from .convert.sample_pairs import SAMPLE_PAIRS
from .extras import require_extra
from .loading import load, load_weights
from .model_cards import hub_name, write_card
from .origins import read_with_origins
from .tables.reader import read_pairs
from .tables.sources import Source

_MOST_CHECKED = 500
# The mean and the greatest difference in score that are accepted.
_LIMITS = {"fp32": (1e-4, 1e-3), "int8": (0.03, 0.25)}
_MOST_DRIFT = 0.01


def export(
    model: str | os.PathLike | None,
    output: str | os.PathLike,
    *,
    int8: bool = False,
    check: Source | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Write an ONNX export that `load` and every command take. One that disagrees with `model` is refused.

    Returns the count of `pairs` compared, their `mean_difference` and `greatest_difference` in score, the count of
    `changed_labels`, and the `batch_drift`: the most that its batch mates moved a score.

    Args:
        model: A checkpoint folder or a Hub repository. None is the default model.
        output: A new or empty folder.
        int8: Store and multiply the weights as 8-bit integers.
        check: Your own pairs, of which up to 500 are compared as well as the built-in ones.
        reading: The fields of `Reading`.
    """
    require_extra("onnx", "Exporting")
    from .convert.onnx_graphs import write_graphs

    precision = "int8" if int8 else "fp32"
    own = None if check is None else read_pairs(check, labelled=False, **reading).shuffle(0)[:_MOST_CHECKED]
    with new_folder(output) as folder:
        source = load_weights(model, "Exporting")
        source.model.check_has_states("Exporting")
        # The last pair needs more than one window.
        pairs = [*SAMPLE_PAIRS, tuple("".join(side) * 2 for side in zip(*SAMPLE_PAIRS, strict=True))]
        if own is not None:
            given = zip(own["text"], own["text_pair"], strict=True)
            pairs += read_with_origins(source.read, zip(own["origin"], given, strict=True))
        expected = source(pairs)
        network, tokenizer, config = source.model, source.tokenizer, source.model.config
        save_other_weights(network, folder)
        samples = tokenizer(SAMPLE_PAIRS, padding=True, return_tensors="pt")
        write_graphs(network, folder, (lambda: network(**samples)) if int8 else None)
        config.export = {"precision": precision, "format_version": EXPORT_FORMAT, "digest": graphs_digest(folder)}
        config.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        write_card(folder, config, tokenizer, hub_name(network.name_or_path))
        return _compare(load(folder, cache_bytes=0), pairs, expected, precision)


def _compare(exported: Any, pairs: list, expected: list[dict], precision: str) -> dict[str, Any]:
    results = exported(pairs)
    differences, drift = _differences(results, expected), _differences(map(exported, SAMPLE_PAIRS), results).max()
    most_mean, most = _LIMITS[precision]
    if differences.mean() > most_mean or differences.max() > most or drift > _MOST_DRIFT:
        raise ValueError(
            f"The export disagrees with its model, so it was not kept. Scores differ by {differences.mean():.4f} on "
            f"average and by up to {differences.max():.4f}, where {most_mean} and {most} are allowed, and batch mates "
            f"move them by {drift:.4f}, where {_MOST_DRIFT} is." + " Export it without --int8." * (precision == "int8")
        )
    return {
        "pairs": len(pairs),
        "mean_difference": float(differences.mean()),
        "greatest_difference": float(differences.max()),
        "changed_labels": sum(a["label"] != b["label"] for a, b in zip(results, expected, strict=True)),
        "batch_drift": float(drift),
    }


def _differences(results: Any, others: list[dict]) -> np.ndarray:
    return np.array([abs(a["score"] - b["score"]) for a, b in zip(results, others, strict=False)])
