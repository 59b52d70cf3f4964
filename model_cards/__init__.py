"""The model card that a new checkpoint gets."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData


def write_card(folder: Path, config: Any, base_model: str | None) -> None:
    """Write `README.md`. `base_model` is a Hub repository, or None for a backbone from a local folder."""
    data = ModelCardData(
        language="zh",
        library_name="transformers",
        base_model=base_model,
        tags=["zhsim", "text-similarity", config.model_type],
    )
    template = (files(__name__) / "template.md").read_text(encoding="utf-8")
    ModelCard.from_template(data, template_str=template, config=config).save(folder / "README.md")
