"""Work that the processes of a run share."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from accelerate.utils import gather_object
from tqdm.auto import tqdm
from transformers import TrainingArguments


def map_across_processes[Item](
    function: Callable[[Item], Any], chunks: Sequence[Item], title: str, arguments: TrainingArguments
) -> list:
    """Share `chunks` out, run `function` on each without gradients, and give every process all of the results."""
    mine = range(arguments.process_index, len(chunks), arguments.world_size)
    bar = tqdm(mine, title, leave=False, mininterval=1, delay=1, disable=arguments.process_index > 0)
    with torch.no_grad():
        results = dict(gather_object([(index, function(chunks[index])) for index in bar]))
    return [results[index] for index in range(len(chunks))]


@contextmanager
def speaking_only_in_the_main_process(arguments: TrainingArguments) -> Iterator[None]:
    package = logging.getLogger("zhsim")
    level = package.level
    package.setLevel(logging.ERROR if arguments.process_index else level)
    try:
        yield
    finally:
        package.setLevel(level)
