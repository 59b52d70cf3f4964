"""Calibrates a checkpoint on held-out pairs."""

import os
import random
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Unpack

import torch
from datasets import Dataset
from tqdm.auto import trange

from ..configuration.configuration_base import SimilarityConfig
from ..configuration.saving import atomic_folder
from ..io.tables.grid import ReadOptions
from ..io.tables.reader import read_pairs, read_texts
from ..io.tables.sources import Source
from ..model_cards.card import copy_card, record_results
from ..modeling.normalization import text_length
from ..modeling.segments import Segment
from ..pipelines.inputs import read_with_origins
from ..pipelines.text_similarity import TextSimilarityPipeline
from ..pipelines.threshold import CannotFit
from ..runtime.loading import is_hierbert, load
from ..search.indexing import IndexSource
from .corpus_statistics import MIN_DOCUMENTS, fit_statistics_and_threshold, has_statistics
from .faq import calibrate_index
from .fitting import Calibration, check_precision, cross_fit, fit
from .metrics import Metrics, Predictions, measure, predict

_MAX_DOCUMENTS = 1000  # more hardly change a mean
_DOCUMENTS_PER_BATCH = 16


def calibrate(
    pairs: Source,
    model: str | os.PathLike | None = None,
    *,
    index: IndexSource | None = None,
    precision: float | None = None,
    output: str | os.PathLike | None = None,
    documents: bool = False,
    **reading: Unpack[ReadOptions],
) -> Metrics:
    """Fit and store the threshold, and for ERAMM the probabilities.

    Returns the `threshold`, with the metrics of `evaluate`. Each pair counts in them under a fit that did not see it.

    Args:
        pairs: Any source that `read_pairs` takes, with labelled pairs that the model was not trained on.
        model: A checkpoint folder or a Hub repository. None is the default model.
        index: Fit this index's threshold instead, and its reranker's weight, on queries as `evaluate` takes them.
        precision: Choose the threshold with the most recall at this precision, not the most accurate one.
        output: A new folder for a calibrated copy. Without it, the folder `model` is updated. `documents` needs it.
        documents: `pairs` holds single documents with no labels, to which HierBert's statistics are fitted instead.
            The result then has only the `threshold` for documents, and their count as `documents`.
        reading: The fields of `ReadOptions`.
    """
    check_precision(precision)
    if index is not None:
        if output is not None or documents:
            raise ValueError("An index is calibrated in place, on queries. Leave out `output` and `documents`.")
        return calibrate_index(pairs, index, model, precision, reading)
    if output is None and not (model is not None and Path(model).is_dir()):
        raise ValueError(f"{model or 'The default model'} is not a folder of yours. Name one for a copy with `output`.")
    if documents and output is None:
        raise ValueError(
            "Fitting to documents changes the vectors that indexes depend on. Name a new folder with `output`."
        )
    if documents and precision is not None:
        raise ValueError("A precision needs labelled pairs, and documents have no labels.")
    dataset = read_texts(pairs, **reading) if documents else read_pairs(pairs, labelled=True, **reading)
    with nullcontext(Path(str(model))) if output is None else atomic_folder(output) as folder:
        pipe = load(model)
        if documents:
            metrics = _fit_to_documents(pipe, dataset)
        else:
            Calibration().store(pipe.model.config)
            metrics = calibrate_config(pipe.model.config, predict(pipe, dataset), precision)
        (pipe.model.config if output is None else pipe).save_pretrained(folder)
        if output is not None:
            copy_card(pipe.model.name_or_path, folder)
        record_results(folder, pipe.model.config, dataset.info.dataset_name, metrics, was_fitted=True)
    return metrics


def calibrate_config(config: SimilarityConfig, raw: Predictions, precision: float | None) -> Metrics:
    """Store the fit to an uncalibrated model's scores, and give the threshold and the metrics."""
    calibration = fit(raw, precision)
    calibration.store(config)
    metrics: Metrics = {"pairs": len(raw.labels)}
    with suppress(CannotFit):  # too few pairs to leave any out, and so no honest metrics
        metrics = measure(raw if raw.is_graded else cross_fit(raw, precision))
    return {"threshold": calibration.threshold, **metrics}


def _fit_to_documents(pipe: TextSimilarityPipeline, dataset: Dataset) -> Metrics:
    model, tokenizer = pipe.model, pipe.tokenizer
    if not (is_hierbert(model) and has_statistics(model.config)):
        raise ValueError("This model has no statistics to fit. They are those of a HierBert like the default model.")
    read = read_with_origins(pipe.read_texts, zip(dataset[:]["origin"], dataset[:]["text"], strict=True))
    texts = [text for (text,) in dict.fromkeys(read) if text_length(text) >= model.config.document_characters]
    if len(texts) < MIN_DOCUMENTS:
        raise ValueError(
            f"Fitting needs {MIN_DOCUMENTS} different documents of {model.config.document_characters} characters or "
            f"more, and there are {len(texts)}."
        )
    segmented = tokenizer.segment(random.Random(0).sample(texts, min(len(texts), _MAX_DOCUMENTS)))
    vectors: dict[Segment, torch.Tensor] = {}
    with torch.no_grad():
        for start in trange(0, len(segmented), _DOCUMENTS_PER_BATCH, desc="Reading", mininterval=1, delay=1):
            vectors |= model.encode_sentences(segmented[start : start + _DOCUMENTS_PER_BATCH])
    fit_statistics_and_threshold(model, segmented, vectors)
    return {"documents": len(segmented), "threshold": model.config.document_threshold}
