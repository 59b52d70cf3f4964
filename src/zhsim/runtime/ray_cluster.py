"""Runs a pipeline on the workers of a Ray cluster. They need zhsim, and are sent the model."""

import json
import logging
import sys
import tempfile
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors.torch import load as load_tensors
from safetensors.torch import save as save_tensors

from ..pipelines.inputs import Row, windows
from ..pipelines.text_similarity import TextSimilarityPipeline
from .extras import require_extra
from .loading import load, pipeline_options

if TYPE_CHECKING:
    from ray import ObjectRef

_TASK_TOKENS = 512  # as a batch budget, which makes a task of about 16,000 characters
_TASKS_PER_BATCH = 512


def on_cluster(pipe: TextSimilarityPipeline, address: str | None) -> TextSimilarityPipeline | ClusterPipeline:
    """`pipe` itself, or with an address a stand-in for it."""
    return pipe if address is None else ClusterPipeline(pipe, address)


def keeping_stdout_clean(address: str | None) -> AbstractContextManager:
    """Ray reports a worker's death on standard output, where results go."""
    return nullcontext() if address is None else redirect_stdout(sys.stderr)


class ClusterPipeline:
    """Has a pipeline's two lazy calls. Results come in order, and the task of a worker that dies is run again."""

    def __init__(self, pipe: TextSimilarityPipeline, address: str) -> None:
        require_extra("ray", "`ray`")
        import ray

        if address.startswith("ray://"):
            raise ValueError("Ray Data does not run through Ray Client. On a node, give the head's HOST:PORT or auto.")
        if not ray.is_initialized():
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, include_dashboard=False)
        with tempfile.TemporaryDirectory(prefix="zhsim-") as folder:
            pipe.save_pretrained(folder)
            files = ray.put({file.name: file.read_bytes() for file in Path(folder).iterdir()})
        self._model = (uuid.uuid4().hex, files, json.dumps(pipeline_options(pipe)))

    def __call__(self, pairs: Iterable[Row]) -> Iterator[dict[str, Any]]:
        for results in self._map(_score, pairs):
            yield from json.loads(results)

    def encode(self, texts: Iterable[str]) -> Generator[torch.Tensor]:
        for packed in self._map(_encode, zip(texts)):
            encodings = load_tensors(packed)
            yield from (encodings[str(row)] for row in range(len(encodings)))

    def _map(self, work: Callable[[TextSimilarityPipeline, list], bytes], rows: Iterable[Row]) -> Iterator[bytes]:
        import ray.data

        tasks = ({"rows": json.dumps(window)} for window in windows(rows, _TASK_TOKENS))
        for part in batched(tasks, _TASKS_PER_BATCH, strict=False):
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            dataset = ray.data.from_items(list(part), override_num_blocks=len(part))
            dataset.context.execution_options.preserve_order = True
            dataset.context.enable_progress_bars = False
            for done in dataset.map(partial(_run_task, work, self._model), num_cpus=1).iter_rows():
                yield done["results"]


def _run_task(
    work: Callable[[TextSimilarityPipeline, list], bytes], model: tuple, task: dict[str, str]
) -> dict[str, bytes]:
    return {"results": work(_open(*model), json.loads(task["rows"]))}


@lru_cache(maxsize=2)  # Ray keeps a worker's process from task to task
def _open(key: str, files: ObjectRef, options: str) -> TextSimilarityPipeline:
    import ray

    with tempfile.TemporaryDirectory(prefix="zhsim-", ignore_cleanup_errors=True) as folder:
        for name, content in ray.get(files).items():
            Path(folder, name).write_bytes(content)
        return load(folder, device="cpu", **json.loads(options))


def _score(pipe: TextSimilarityPipeline, pairs: list) -> bytes:
    return json.dumps(pipe(list(map(tuple, pairs)))).encode()


def _encode(pipe: TextSimilarityPipeline, rows: list) -> bytes:
    encodings = pipe.encode(text for (text,) in rows)
    return save_tensors({str(row): encoding.clone() for row, encoding in enumerate(encodings)})
