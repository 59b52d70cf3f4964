"""Figures as a card's `model-index`, and as text."""

from typing import Any

from huggingface_hub import EvalResult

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


def figure_rows(figures: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The title, value and interval of each figure that is present."""
    intervals = figures.get("intervals", {})
    return [
        (title, f"{figures[name]:.4f}", " to ".join(f"{end:.4f}" for end in intervals.get(name, ())))
        for name, title in _TITLES.items()
        if name in figures
    ]


def as_eval_results(data_name: str, figures: dict[str, Any], was_fitted: bool) -> list[EvalResult]:
    return [
        EvalResult(
            task_type="sentence-similarity",
            dataset_type="custom",
            dataset_name=data_name,
            # The Hub tells sets apart by type, config and split, and not by name.
            dataset_config=data_name,
            dataset_split="validation" if was_fitted else "test",
            dataset_args={"pairs": figures["pairs"]},
            metric_type=name,
            metric_name=title,
            metric_value=round(figures[name], 4),
        )
        for name, title in _TITLES.items()
        if name in figures
    ]
