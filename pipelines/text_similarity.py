"""The text-similarity pipeline."""

import math
import os
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Any

import torch
from transformers import Pipeline

from ..configuration.configuration_base import LABELS, not_a_checkpoint
from ..configuration.saving import SafeSaveMixin
from ..modeling.batching import BatchBudget
from ..modeling.interface import PairModel
from ..modeling.modeling_base import SimilarityModel
from ..modeling.normalization import comparable, text_length
from ..modeling.tokenization_zhsim import ZhsimTokenizer, is_column
from .encoding_cache import CACHE_BYTES, CachedEncoder, EncodingCache
from .explanation import make_explainer
from .inputs import NOT_GIVEN, Row, as_pair, as_rows, is_data_frame, windows
from .threshold import best_threshold, binary_labels

_COUNT_OPTIONS = ("max_length", "max_batch_tokens", "batch_size")
_SWITCHES = ("explain", "truncation")
_OPTIONS = (*_SWITCHES, "long_text", "prompt_name", "cache_bytes", *_COUNT_OPTIONS)
_READING_OPTIONS = ("max_length", "long_text", "prompt_name")
_VECTORS_PER_BATCH = 2048


class TextSimilarityPipeline(SafeSaveMixin, Pipeline):
    """Scores pairs of texts from 0 to 1, and labels them by the checkpoint's threshold.

    Example:

        >>> pipe = pipeline("text-similarity", model=folder_or_repo, trust_remote_code=True)
        >>> pipe("怎么退货", "如何申请退货")["label"]
        'similar'

    Options, for the pipeline or for one call:
        explain: Add "alignment", the matching sentences or tokens with their offsets in the texts as given, and
            "coverage" and "pair_coverage", the share of each text that is matched.
        long_text: What ERAMM reads of a long text: "all", its opening ("cut"), or a "summary".
        prompt_name: The backbone's prompt to read the texts with, such as "query" or "document".
        truncation: Cut a text that is over the model's limit, where the default is to refuse it.
        max_length: Cut each text to this many tokens.
        max_batch_tokens: The most tokens in a batch. Memory follows it.
        batch_size: The most sequences in a batch.
        cache_bytes: The most memory that encodings are kept in, for later rows and later calls.
    """

    # With the default of None, a tokenizer that fails to load is passed over in silence.
    _load_tokenizer = True  # type: ignore[assignment]
    _load_processor = False  # type: ignore[assignment]
    _load_image_processor = False  # type: ignore[assignment]
    _load_video_processor = False  # type: ignore[assignment]
    _load_feature_extractor = False  # type: ignore[assignment]

    model: PairModel  # type: ignore[assignment]
    tokenizer: ZhsimTokenizer  # type: ignore[assignment]

    def __init__(self, model: SimilarityModel, tokenizer: ZhsimTokenizer, **kwargs: Any) -> None:
        # By attribute, not by class: remote code gives each checkpoint classes of its own.
        if not hasattr(model, "check_can_score"):
            raise not_a_checkpoint(model.config.model_type)
        is_same_kind = getattr(tokenizer, "by_sentence", None) == model.by_sentence
        if not is_same_kind or len(tokenizer) > model.config.text_config.vocab_size:
            raise ValueError("This tokenizer does not belong to the model. Load both from the same zhsim checkpoint.")
        super().__init__(model, tokenizer, **kwargs)  # type: ignore[arg-type]
        self._cache = EncodingCache()

    def __call__(self, inputs: Any, text_pair: Any = NOT_GIVEN, **options: Any) -> Any:  # type: ignore[override]
        """Score one pair or many, giving `{"score": float, "label": "similar" or "different"}` for each.

        A pair is two arguments, a tuple, or a dict with "text" and "text_pair". A list of pairs, or a DataFrame,
        gives a list. Any other iterable, such as a Dataset, gives an iterator that reads it lazily. The order is kept.
        """
        self.model.check_can_score()
        options = self._merge(options)
        rows, is_single = as_rows(inputs, text_pair)
        pairs = self._read(rows, options)
        if not isinstance(rows, list | tuple):
            return self._stream(pairs, options)
        results = list(self._stream(list(pairs), options))  # a bad row fails before any work is done
        return results[0] if is_single else results

    def read(self, pairs: Iterable, **options: Any) -> Iterator[Row]:
        """Each pair's normalised texts, lazily, with the errors that scoring it would raise."""
        return (row[:2] for row in self._read(pairs, self._merge(options)))

    def read_texts(self, texts: Iterable[str], **options: Any) -> Iterator[Row]:
        """`read` for single texts."""
        options = self._merge(options)
        limits = options["truncation"], options.get("long_text")
        return (self.tokenizer.read([text], row, *limits) for row, text in enumerate(texts))

    def embed(self, texts: str | Iterable[str], **options: Any) -> torch.Tensor:
        """HierBert's unit vectors, on the CPU: `[size]` for one text and `[texts, size]` for several."""
        size = self.model.embedding_size()
        if is_data_frame(texts):
            raise ValueError("This is a whole DataFrame. Give its column of texts.")
        if not is_column(texts):
            return self.embed([texts], **options)[0]  # type: ignore[list-item]
        encodings, parts = self.encode(texts, **options), [torch.empty(0, size)]
        while part := list(islice(encodings, _VECTORS_PER_BATCH)):
            parts.append(self.model.embed(part).cpu())
        return torch.cat(parts)

    def encode(self, texts: Iterable[str], **options: Any) -> Generator[torch.Tensor, None, None]:
        """Each text's encoding, lazily, for `model.match`. The cache holds these tensors: do not change them."""
        merged = self._merge(options)
        for window, encoder in self._windows(self.read_texts(texts, **options), merged):
            yield from encoder.texts([text for (text,) in window], *map(merged.get, _READING_OPTIONS))

    def fit_threshold(self, pairs: Iterable, labels: Iterable, **options: Any) -> float:
        """Give the model one threshold, the most accurate for held-out `pairs`. Saving then stores it."""
        targets = binary_labels(labels)
        scores = [result["score"] for result in self(iter(as_rows(pairs, NOT_GIVEN)[0]), **options)]
        if len(scores) != len(targets):
            raise ValueError(f"There are {len(scores)} pairs but {len(targets)} labels.")
        self.model.config.set_threshold(best_threshold(scores, targets))
        return self.model.config.threshold

    def preprocess(self, input_: list[Row], **_: Any) -> dict[str, Any]:
        """From a window of normalised pairs to the texts that the model must read. Equal texts need no model."""
        is_equal = [comparable(first) == comparable(second) for first, second in input_]
        texts = [text for pair, equal in zip(input_, is_equal, strict=True) if not equal for text in pair]
        thresholds = [self.model.config.threshold_for(*map(text_length, pair)) for pair in input_]
        return {"is_equal": is_equal, "thresholds": thresholds, "texts": texts}

    def forward(self, model_inputs: dict[str, Any], **parameters: Any) -> dict[str, Any]:
        # The base method would search every text for tensors to move.
        with self.device_placement(), torch.no_grad():
            return self._forward(model_inputs, **parameters)

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> dict[str, Any]:  # type: ignore[override]
        encoder, options = parameters["encoder"], parameters["options"]
        scores = torch.empty(0)
        if encodings := encoder.texts(input_tensors["texts"], *map(options.get, _READING_OPTIONS)):
            scores = self.model.match(encodings[::2], encodings[1::2], encoder.budget)
        return {**input_tensors, "scores": scores}

    def postprocess(self, model_outputs: dict[str, Any], **_: Any) -> list[dict[str, Any]]:
        model_scores = iter(model_outputs["scores"].tolist())
        scores = [1.0 if equal else next(model_scores) for equal in model_outputs["is_equal"]]
        if not all(map(math.isfinite, scores)):
            raise ValueError(
                f"The model gave a score that is not finite: its weights are broken or overflow {self.dtype}."
            )
        scored = zip(scores, model_outputs["thresholds"], strict=True)
        return [{"score": score, "label": LABELS[score >= threshold]} for score, threshold in scored]

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        """Save the model, the tokenizer and their code."""
        self._save(save_directory, self._write, **kwargs)

    def _write(self, folder: str, **kwargs: Any) -> None:
        self.tokenizer.save_pretrained(folder)
        self.model.save_pretrained(folder, **kwargs)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        # `pipeline()` and the base call hand these on, and neither bears on scoring.
        given = {name: value for name, value in options.items() if name not in ("local_files_only", "num_workers")}
        if unknown := sorted(set(given) - set(_OPTIONS)):
            raise TypeError(f"Unknown option {unknown[0]!r}. The options are {', '.join(_OPTIONS)}.")
        for name in _COUNT_OPTIONS:
            if (count := given.get(name)) is not None and not (isinstance(count, int) and count > 0):
                raise ValueError(f"{name} must be a positive integer, not {count!r}.")
        if (size := given.get("cache_bytes")) is not None and not (isinstance(size, int) and size >= 0):
            raise ValueError(f"cache_bytes must be 0 or a positive integer, not {size!r}.")
        for name in _SWITCHES:
            if given.get(name) not in (None, True, False):
                raise ValueError(f"{name} must be True or False, not {given[name]!r}.")
        if given.get("long_text") is not None:
            self.tokenizer.check_long_text(given["long_text"])
        self.tokenizer.find_prompt(given.get("prompt_name"))
        return {}, given, {}

    def _merge(self, options: dict[str, Any]) -> dict[str, Any]:
        _, merged, _ = self._sanitize_parameters(**{"batch_size": self._batch_size, **self._forward_params, **options})
        if merged.get("truncation") is None:
            merged["truncation"] = merged.get("max_length") is not None
        if not merged["truncation"]:
            merged["max_length"] = None
        return merged

    def _read(self, pairs: Iterable, options: dict[str, Any]) -> Iterator[Row]:
        """Each pair's normalised texts, followed by the texts as given when they are to be explained."""
        last: dict[int, tuple[object, str]] = {}  # one query against many texts is read once
        for row, value in enumerate(pairs):
            given = as_pair(value, row)
            for side, text in enumerate(given):
                if side not in last or last[side][0] is not text:
                    limits = options["truncation"], options.get("long_text")
                    last[side] = text, self.tokenizer.read_side(text, row, side, *limits)
            normalized = last[0][1], last[1][1]
            yield (*normalized, *map(str, given)) if options.get("explain") else normalized

    def _stream(self, pairs: Iterable[Row], options: dict[str, Any]) -> Iterator[dict[str, Any]]:
        for window, encoder in self._windows(pairs, options):
            results = self.run_single([row[:2] for row in window], {}, {"encoder": encoder, "options": options}, {})
            if not options.get("explain"):
                yield from results
                continue
            explainer = make_explainer(encoder, [text for row in window for text in row[2:]])
            for row, result in zip(window, results, strict=True):
                yield result | explainer.explain(*row[2:])

    def _windows(self, rows: Iterable[Row], options: dict[str, Any]) -> Iterator[tuple[list[Row], CachedEncoder]]:
        tokens = options.get("max_batch_tokens") or self.model.default_budget().tokens
        max_bytes = CACHE_BYTES if options.get("cache_bytes") is None else options["cache_bytes"]
        for window in windows(rows, tokens):
            if self.model.training:  # as Trainer leaves it, with dropout on
                self.model.eval()
            if max_bytes and (state := self.model.encoding_state(sum(len(text) for row in window for text in row))):
                self._cache = cache = self._cache.renewed(state, self.tokenizer)
            else:
                cache = EncodingCache()
            try:
                yield (
                    window,
                    CachedEncoder(self.model, self.tokenizer, cache, BatchBudget(tokens, options["batch_size"])),
                )
            finally:
                self._cache.trim(max_bytes)
