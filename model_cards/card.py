"""Writes and updates `README.md`. An update touches only the results, so that the owner's edits stay."""

import logging
import os
import re
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, StrictUndefined

from ..configuration.checkpoint_files import find_file
from ..configuration.configuration_base import SimilarityConfig
from ..configuration.saving import save_atomically
from ..io.digests import digest
from ..modeling.tokenization_zhsim import ZhsimTokenizer

logger = logging.getLogger(__name__)

_CARD = "README.md"
_RESULTS = re.compile(r"<!-- zhsim results for (\w+) -->.*?<!-- end of zhsim results -->", re.DOTALL)
_SIGNATURE = re.compile(r"<!-- pushed by zhsim \w+ -->")
_LOCAL_MODEL = 'model="."'
_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
    "spearman": "Spearman",
    "agreement": "Agreement",
    "calibration_error": "Calibration error",
}


def write_card(
    folder: Path,
    config: SimilarityConfig,
    tokenizer: ZhsimTokenizer,
    base_model: str | None,
    training: dict[str, Any] | None = None,
) -> None:
    """Write a new card. `base_model` is a Hub repository, or None. `training` has the facts of a `zhsim train` run."""
    _save(_new_card(config, base_model, training, tokenizer), folder)


def record_results(
    folder: Path, config: SimilarityConfig, data_name: str, metrics: dict[str, Any], was_fitted: bool = False
) -> None:
    """Add metrics to a card. Those measured with other weights or another calibration are removed."""
    card, weights = _open_card(folder, config), _digest(folder)
    new = as_eval_results(data_name, metrics, was_fitted)
    kept = [
        result
        for result in (_results(card) if _results_digest(card) in (None, weights) else [])
        if not any((result.dataset_name, result.dataset_split) == (n.dataset_name, n.dataset_split) for n in new)
    ]
    _set_results(card, config, kept + new, weights)
    _save(card, folder)


def write_hub_card(source: Path, folder: Path, config: SimilarityConfig, repo: str, on_hub: Path | None) -> None:
    """Write into `folder` the card of the checkpoint in `source`, as it should read in the Hub repository `repo`.

    `on_hub` is the card that is there now. If it is not as a push left it, it stays, and only its results follow.
    """
    card, weights = _open_card(source, config), _digest(folder)
    if (recorded := _results_digest(card)) is not None:
        is_current = recorded == _digest(source)
        if not is_current:
            logger.warning("The model has changed since the card's metrics were measured, so they are left out.")
        _set_results(card, config, _results(card) if is_current else [], weights)
    card.text = card.text.replace(_LOCAL_MODEL, f'model="{repo}"')
    content = "" if on_hub is None else on_hub.read_text(encoding="utf-8-sig")
    is_edited = bool(content) and content != _signed(content)
    if is_edited and not (edited := ModelCard(content)).text.strip():  # as the Hub makes one, with only a licence
        for name, value in edited.data.to_dict().items():
            card.data[name] = value
    elif is_edited:
        logger.warning("The card on the Hub was written or edited there, so its text stays. To replace it, delete it.")
        if _results_digest(edited) in (None, weights):
            return
        _set_results(edited, config, _results(card) if recorded else [], weights)
        card = edited
    if _results(card):
        card.data["model_name"] = repo.rpartition("/")[2]
    (folder / _CARD).write_text(str(card) if is_edited else _signed(str(card)), encoding="utf-8", newline="")


def _signed(content: str) -> str:
    """With a last line by which a later push can tell that nobody has edited it."""
    content = _SIGNATURE.sub("", content).rstrip()
    return f"{content}\n\n<!-- pushed by zhsim {digest([content])} -->\n"


def copy_card(model: str, folder: Path) -> None:
    """Copy the card of a checkpoint folder or Hub repository, if it has one."""
    if card := find_file(model, _CARD, {}):
        shutil.copyfile(card, folder / _CARD)


def hub_name(model: str | os.PathLike) -> str | None:
    """The Hub repository that a model is, or that its card says it comes from. A card never names a local path."""
    if not Path(model).exists():
        return os.fspath(model)
    card = Path(model, _CARD)
    base_model = ModelCard.load(card, ignore_metadata_errors=True).data.get("base_model") if card.is_file() else None
    return base_model if isinstance(base_model, str) and not Path(base_model).exists() else None


def _new_card(
    config: SimilarityConfig,
    base_model: str | None,
    training: dict[str, Any] | None = None,
    tokenizer: ZhsimTokenizer | None = None,
) -> ModelCard:
    data = ModelCardData(
        language="zh",
        library_name="transformers",
        pipeline_tag="sentence-similarity",
        base_model=base_model,
        tags=["zhsim", "text-similarity", config.model_type],
    )
    text = _render(
        "template.md",
        config=config,
        base_model=base_model,
        training=training,
        long_text=tokenizer.long_text if tokenizer else "all",
        limit=tokenizer and tokenizer.limit(tokenizer.long_text == "all"),
        local_model=_LOCAL_MODEL,
    )
    return ModelCard(f"---\n{data.to_yaml()}\n---\n\n{text}\n")


def _open_card(folder: Path, config: SimilarityConfig) -> ModelCard:
    if not (folder / _CARD).exists():
        return _new_card(config, base_model=None)
    return ModelCard((folder / _CARD).read_text(encoding="utf-8-sig"))


def _set_results(card: ModelCard, config: SimilarityConfig, results: list[EvalResult], weights: str) -> None:
    card.data["eval_results"] = results or None
    card.data["model_name"] = card.data.get("model_name") or config.model_type
    sets: dict[tuple, list[EvalResult]] = {}
    for result in results:
        sets.setdefault((result.dataset_name, result.dataset_split), []).append(result)
    section = _render("results.md", config=config, sets=sets, digest=weights)
    card.text, replaced = _RESULTS.subn(lambda _: section, card.text, count=1)
    if not replaced:
        card.text = f"{card.text.rstrip()}\n\n{section}\n"


def _results(card: ModelCard) -> list[EvalResult]:
    return card.data.get("eval_results") or []


def _results_digest(card: ModelCard) -> str | None:
    return found[1] if (found := _RESULTS.search(card.text)) else None


def _digest(folder: Path) -> str:
    """Of the files that the metrics depend on."""
    return digest([folder / "config.json", *sorted(folder.glob("*.safetensors"))])


def _render(template: str, **values: Any) -> str:
    environment = Environment(undefined=StrictUndefined)
    environment.filters["plain"] = _as_plain_text
    return environment.from_string((files(__package__) / template).read_text(encoding="utf-8")).render(values)


def _as_plain_text(text: str) -> str:
    """A user's file name, with nothing in it that Markdown or HTML would act on."""
    return re.sub(r"[\\`*_\[\]<>|&!~$#\"]", r"\\\g<0>", " ".join(text.split()))


def _save(card: ModelCard, folder: Path) -> None:
    save_atomically(folder, lambda staging: card.save(Path(staging, _CARD)))


def metric_rows(metrics: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The title, value and interval of each figure that is present."""
    intervals = metrics.get("intervals", {})
    return [
        (title, f"{metrics[name]:.4f}", " to ".join(f"{end:.4f}" for end in intervals.get(name, ())))
        for name, title in _TITLES.items()
        if name in metrics
    ]


def as_eval_results(data_name: str, metrics: dict[str, Any], was_fitted: bool) -> list[EvalResult]:
    return [
        EvalResult(
            task_type="sentence-similarity",
            dataset_type="custom",
            dataset_name=data_name,
            # The Hub tells sets apart by type, config and split, and not by name.
            dataset_config=data_name,
            dataset_split="validation" if was_fitted else "test",
            dataset_args={"pairs": metrics["pairs"]},
            metric_type=name,
            metric_name=title,
            metric_value=round(metrics[name], 4),
        )
        for name, title in _TITLES.items()
        if name in metrics
    ]
