"""Calibrates a checkpoint on held-out pairs."""

import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from .configuration.staged_save import new_folder
from .loading import load
from .model_cards import copy_card, record_results
from .quality.fitting import Calibration, CannotFit, check_precision, cross_fit, fit
from .quality.judged import Judged, judge
from .quality.metrics import measure
from .tables.reader import read_pairs
from .tables.sources import Source


def calibrate(
    pairs: Source,
    model: str | os.PathLike | None = None,
    *,
    precision: float | None = None,
    output: str | os.PathLike | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Fit and store the threshold, and for ERAMM the probabilities.

    Returns the `threshold`, with the figures of `evaluate`. Each pair counts in them under a fit that did not see it.

    Args:
        pairs: Any source that `read_pairs` takes, with labelled pairs that the model was not trained on.
        model: A checkpoint folder or a Hub repository. None is the default model.
        precision: Choose the threshold with the most recall at this precision, not the most accurate one.
        output: A new folder for a calibrated copy. Without it, the folder `model` is updated.
        reading: The fields of `Reading`.
    """
    check_precision(precision)
    if output is None and not (model is not None and Path(model).is_dir()):
        raise ValueError(f"{model or 'The default model'} is not a folder of yours. Name one for a copy with --output.")
    dataset = read_pairs(pairs, labelled=True, **reading)
    with nullcontext(Path(str(model))) if output is None else new_folder(output) as folder:
        pipe = load(model)
        Calibration().store(pipe.model.config)
        figures = calibrate_config(pipe.model.config, judge(pipe, dataset), precision)
        if output is None:
            pipe.model.config.save_pretrained(folder)
        else:
            pipe.save_pretrained(folder)
            copy_card(pipe.model.name_or_path, folder)
        record_results(folder, pipe.model.config, dataset.info.dataset_name, figures, was_fitted=True)
    return figures


def calibrate_config(config: Any, raw: Judged, precision: float | None) -> dict[str, Any]:
    """Store the fit to an uncalibrated model's scores, and give the threshold and the figures."""
    calibration = fit(raw, precision)
    calibration.store(config)
    figures: dict[str, Any] = {"pairs": len(raw.labels)}
    with suppress(CannotFit):  # too few pairs to leave any out, and so no honest figures
        figures = measure(raw if raw.is_graded else cross_fit(raw, precision))
    return {"threshold": calibration.threshold, **figures}
