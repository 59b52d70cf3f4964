"""The peers: a BERT cross-encoder, trained by the stock Trainer, and run in ONNX Runtime with int8."""

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from scipy.special import softmax
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from data import LabelledPairs
from zhsim.convert.architectures import CHINESE_BERT
from zhsim.convert.onnx_graphs import write_graph
from zhsim.runtime.onnx_models import onnxruntime  # with its telemetry off
from zhsim.training.narrowing import narrow_sizes
from zhsim.training.recipe import has_fast_bf16

_INPUTS = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
# What `zhsim train` gives a shallow ERAMM.
TUNED = {"per_device_train_batch_size": 32, "learning_rate": 1e-4, "warmup_steps": 0.1}
TUNED |= {"train_sampling_strategy": "group_by_length", "bf16": has_fast_bf16(use_cpu=True)}


def untrained(layers: int = 12, width: int | None = None) -> tuple:
    """With `width`, its layers have the shape of a narrow student's."""
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(CHINESE_BERT, num_hidden_layers=layers)
    if width not in (None, model.config.hidden_size):
        model.config.update(narrow_sizes(width))
        model = type(model)(model.config)
    return model, AutoTokenizer.from_pretrained(CHINESE_BERT, do_lower_case=True)


def save_untrained(folder: Path, layers: int = 12, width: int | None = None) -> None:
    """Its time does not depend on its weights."""
    for part in untrained(layers, width):
        part.save_pretrained(folder)


def train(model, tokenizer, labelled: LabelledPairs, **arguments: object) -> None:
    columns = tokenizer(labelled.pairs, truncation=True).data | {"label": labelled.labels}
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    with tempfile.TemporaryDirectory() as scratch:
        settings = TrainingArguments(scratch, num_train_epochs=1, save_strategy="no", use_cpu=True, **arguments)
        Trainer(model, settings, train_dataset=rows, processing_class=tokenizer).train()


@torch.no_grad()
def torch_scores(model, tokenizer, pairs: list[tuple[str, str]]) -> list[float]:
    batches = (tokenizer(pairs[i : i + 16], padding=True, return_tensors="pt") for i in range(0, len(pairs), 16))
    with torch.autocast("cpu", torch.bfloat16, enabled=TUNED["bf16"]):
        return torch.cat([model.eval()(**batch).logits for batch in batches]).float().softmax(-1)[:, 1].tolist()


class _Logits(torch.nn.Module):
    def __init__(self, model) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids, token_type_ids, attention_mask):
        return self.model(input_ids=input_ids, token_type_ids=token_type_ids, attention_mask=attention_mask).logits


def export_cross_encoder(source: Path, folder: Path) -> None:
    """By zhsim's exporter, and then ONNX Runtime's dynamic quantisation."""
    from onnxruntime.quantization import quantize_dynamic

    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(source), AutoTokenizer.from_pretrained(source)
    inputs = tokenizer([("退货", "如何退货"), ("你好", "好"), ("好", "好")], padding=True, return_tensors="pt")
    inputs = {name: inputs[name] for name in _INPUTS}
    with tempfile.TemporaryDirectory() as scratch:
        write_graph(_Logits(model), inputs, "logits", Path(scratch, "fp32.onnx"))
        graph = onnx.load(Path(scratch, "fp32.onnx"))
        del graph.graph.value_info[:]  # the quantiser infers the shapes again
        quantize_dynamic(graph, Path(scratch, "model.onnx"), ["MatMul"], per_channel=True)
        tokenizer.save_pretrained(folder)
        shutil.move(Path(scratch, "model.onnx"), folder)


class OnnxCrossEncoder:
    """With sorted batches. As in zhsim, the threads each take a batch where there are enough, and else share one."""

    def __init__(self, folder: Path, batch_size: int = 16, shares_a_batch: bool = True) -> None:
        threads = torch.get_num_threads()
        self._own, self._shared = (_open(folder, count) for count in (1, threads if shares_a_batch else 1))
        self._tokenizer, self._batch_size = AutoTokenizer.from_pretrained(folder).backend_tokenizer, batch_size
        self._tokenizer.no_padding()  # it was saved with padding on, which would make every row as long as the longest
        self._pool = ThreadPoolExecutor(threads)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        encodings, scores = self._tokenizer.encode_batch_fast(list(pairs)), np.empty(len(pairs))
        order = np.argsort(list(map(len, encodings)))[::-1]
        starts = range(0, len(pairs), self._batch_size)
        batches = [[encodings[row] for row in order[start : start + self._batch_size]] for start in starts]
        if len(batches) == 1:
            scores[order] = _score(self._shared, batches[0])
        else:
            scores[order] = np.concatenate(list(self._pool.map(partial(_score, self._own), batches)))
        return scores


def _open(folder: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(folder / "model.onnx", options, disabled_optimizers=["SkipLayerNormFusion"])


def _score(session: onnxruntime.InferenceSession, batch: list) -> np.ndarray:
    for encoding in batch:  # transformers' own padding would take longer than a small model does
        encoding.pad(len(batch[0]))
    inputs = {name: np.array([getattr(encoding, field) for encoding in batch]) for name, field in _INPUTS.items()}
    return softmax(session.run(None, inputs)[0], axis=1)[:, 1]
