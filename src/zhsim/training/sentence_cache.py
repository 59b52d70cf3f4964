"""Computes a frozen sentence encoder's vectors once for a whole run, resumes included."""

from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import TrainingArguments

from ..modeling.segments import Segment
from ..outputs import replacing
from .examples import Text
from .processes import map_across_processes

_SENTENCES_AT_ONCE = 2048


def sentence_vectors(model: Any, texts: list[Text], arguments: TrainingArguments) -> dict[Segment, torch.Tensor]:
    distinct = {sentence for text in texts for sentence in text.segments[: model.config.max_sentences]}
    sentences = sorted(distinct, key=lambda sentence: (len(sentence), sentence))
    folder = Path(str(arguments.output_dir), "sentences")
    folder.mkdir(parents=True, exist_ok=True)
    half = torch.bfloat16 if arguments.bf16 else torch.float16

    def encode(start: int) -> torch.Tensor:
        file, chunk = folder / f"{start}.safetensors", sentences[start : start + _SENTENCES_AT_ONCE]
        if not file.exists():
            with torch.autocast(model.device.type, half, enabled=arguments.bf16 or arguments.fp16):
                vectors = model.encode_sentences([[sentence] for sentence in chunk])
            with replacing(file) as staged:
                save_file({"vectors": torch.stack([vectors[sentence] for sentence in chunk]).float()}, staged)
        return load_file(file, backend="pread")["vectors"]

    chunks = map_across_processes(encode, range(0, len(sentences), _SENTENCES_AT_ONCE), "Sentences", arguments)
    return dict(zip(sentences, chain.from_iterable(chunk.to(model.device) for chunk in chunks), strict=True))
