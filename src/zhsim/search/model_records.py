"""How an index names its models, and knows them again."""

import os
from pathlib import Path
from typing import Any

from ..pipelines.text_similarity import TextSimilarityPipeline
from ..runtime.fingerprints import fingerprint, has_fingerprint
from ..runtime.loading import ModelSource


class OtherModelError(ValueError):
    """An index was built with other models than those at hand."""


def describe(pipe: TextSimilarityPipeline, given: ModelSource, index: Path) -> dict[str, Any]:
    name = None if given is None else str(pipe.model.name_or_path)
    record: dict[str, Any] = {"name": name}
    if name and Path(name).exists():
        folder = Path(name).resolve()
        # On Windows, no relative path leads to another drive.
        beside = os.path.relpath(folder, index.resolve()) if folder.drive == index.resolve().drive else str(folder)
        record = {"name": str(folder), "beside": beside}
    return record | fingerprint(pipe)


def locate(records: dict[str, Any], role: str, index: Path) -> str | None:
    """The recorded "model" or "reranker": where it lay beside the index, or else where it was."""
    if "beside" not in (record := records.get(role, {})):
        return record.get("name")
    for folder in (Path(os.path.normpath(index.resolve() / record["beside"])), Path(record["name"])):
        if (folder / "config.json").exists():
            return str(folder)
    raise FileNotFoundError(f"{index} was built with {record['name']}, which is not there. Name it with `{role}`.")


def check_same(record: dict[str, Any], pipe: TextSimilarityPipeline, index: Path) -> None:
    if not has_fingerprint(pipe, record):
        raise OtherModelError(
            f"{index} was built with another model: {record['name'] or 'the default model'}, as it was then. Use that "
            "one, or build the index again with `replace=True`."
        )
