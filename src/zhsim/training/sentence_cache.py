"""Computes a frozen sentence encoder's vectors once for a whole run, resumes included."""

from itertools import chain
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from ..modeling.segments import Segment
from ..outputs import replacing
from .examples import Example, distinct_texts
from .trainer import PairTrainer

_SENTENCES_AT_ONCE = 2048


def sentence_vectors(trainer: PairTrainer, examples: list[Example], folder: Path) -> dict[Segment, torch.Tensor]:
    model = trainer.model.model
    distinct = {
        sentence for text in distinct_texts(examples) for sentence in text.segments[: model.config.max_sentences]
    }
    sentences = sorted(distinct, key=lambda sentence: (len(sentence), sentence))
    folder.mkdir(parents=True, exist_ok=True)

    def encode(start: int) -> torch.Tensor:
        file, chunk = folder / f"{start}.safetensors", sentences[start : start + _SENTENCES_AT_ONCE]
        if not file.exists():
            with trainer.accelerator.autocast():
                vectors = model.encode_sentences([[sentence] for sentence in chunk])
            with replacing(file) as staged:
                save_file({"vectors": torch.stack([vectors[sentence] for sentence in chunk]).float()}, staged)
        return load_file(file)["vectors"].clone()

    chunks = trainer.map_across_processes(encode, range(0, len(sentences), _SENTENCES_AT_ONCE), "Sentences")
    return dict(zip(sentences, chain.from_iterable(chunk.to(model.device) for chunk in chunks), strict=True))
