"""Checks CUDA against the CPU, and times it beside sentence-transformers. It fails if a difference is past its limit.

python benchmarks/gpu.py DATA ERAMM HIERBERT [scoring] [training] [speed]

ERAMM and HIERBERT are checkpoints that can score. For speed, ERAMM should be as deep as the peer: 12 layers.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import load_file

import cross_encoders
import zhsim
from data import bq, lcqmc
from timing import spread

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
MAX_SCORE_DIFFERENCE = {"fp32": 1e-4, "bf16": 0.15, "fp16": 0.02}
MAX_STEP_DIFFERENCE = {"fp32": 0.01, "bf16": 0.3, "fp16": 0.1}
ROUNDS = 3


def scores(results: list[dict], key: str = "score") -> np.ndarray:
    return np.array([result[key] for result in results])


def check_pairs(data: Path) -> list[tuple[str, str]]:
    """Questions, and texts of several windows or many sentences."""
    pairs = lcqmc(data, "test").sample(300).pairs
    return pairs + [tuple(map("。".join, zip(*pairs[start : start + 60], strict=True))) for start in (0, 60)]


def scoring(data: Path, models: dict[str, Path]) -> bool:
    print(
        "| Model | Arithmetic | Mean from the CPU | Greatest | Changed labels | Alone | Swapped | Cached | Coverage |"
    )
    pairs, is_right = check_pairs(data), True
    explained = pairs[:40] + pairs[-2:]
    for name, folder in models.items():
        on_cpu = zhsim.load(folder, device="cpu")
        expected, coverage = on_cpu(pairs), scores(on_cpu(explained, explain=True), "coverage")
        for arithmetic, dtype in DTYPES.items():
            pipe = zhsim.load(folder, device="cuda", dtype=dtype)
            results = pipe(pairs)
            got = scores(results)
            differences = np.abs(got - scores(expected))
            cached = np.abs(scores(pipe(pairs)) - got).max()
            alone = np.abs(scores([pipe(pair, cache_bytes=0) for pair in pairs[:60]]) - got[:60]).max()
            swapped = np.abs(scores(pipe([pair[::-1] for pair in pairs], cache_bytes=0)) - got).max()
            covered = np.abs(scores(pipe(explained, explain=True), "coverage") - coverage).mean()
            changed = (scores(results, "label") != scores(expected, "label")).sum()
            cells = f"{differences.mean():.1e} | {differences.max():.1e} | {changed} | {alone:.1e} | {swapped:.1e}"
            print(f"| {name} | {arithmetic} | {cells} | {cached:.1e} | {covered:.1e} |", flush=True)
            is_right &= max(differences.max(), alone, swapped, cached, covered) <= MAX_SCORE_DIFFERENCE[arithmetic]
    return is_right


def train_briefly(data: Path, start: Path, output: Path, options: dict) -> np.ndarray:
    """Plain steps, so that the weights show the gradients. It gives the new model's scores, on the same device."""
    train, dev = lcqmc(data, "dev").sample(64).rows, lcqmc(data, "test").sample(32).rows
    plain = {"optim": "sgd", "learning_rate": 0.01, "head_learning_rate": 0.01, "warmup_steps": 0, "bf16": False}
    zhsim.train(start, train, output, dev=dev, epochs=1, save_strategy="no", disable_tqdm=True, **plain | options)
    return scores(zhsim.load(output)(check_pairs(data)[:32]))


def score_without_gpu(data: Path, model: Path) -> np.ndarray:
    assert not torch.cuda.is_available()
    return scores(zhsim.load(model)(check_pairs(data)[:32]))


def without_dropout(source: Path, folder: Path) -> Path:
    """Each device draws its own."""
    config = json.loads((shutil.copytree(source, folder) / "config.json").read_text("utf-8"))
    for settings in (config, config["text_config"]):
        settings |= {name: 0.0 for name in settings if "dropout" in name}
    (folder / "config.json").write_text(json.dumps(config), "utf-8")
    return folder


def change(start: Path, trained: Path) -> torch.Tensor:
    before, after = (load_file(folder / "model.safetensors") for folder in (start, trained))
    return torch.cat([(after[name].float() - weight.float()).flatten() for name, weight in before.items()])


def training(data: Path, models: dict[str, Path]) -> bool:
    print("| Model | Arithmetic | The weights' change, relative to the CPU's | Its scores, loaded with no GPU |")
    runs, is_right = {"cpu": {"use_cpu": True}, "fp32": {}, "bf16": {"bf16": True}, "fp16": {"fp16": True}}, True
    # Accelerate keeps one device and one arithmetic for a process.
    process = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        cpu = stack.enter_context(process(os.putenv, ("CUDA_VISIBLE_DEVICES", "")))
        starts = {name: without_dropout(folder, Path(scratch, name)) for name, folder in models.items()}
        jobs = {
            (name, run): stack.enter_context(process()).submit(
                train_briefly, data, start, Path(scratch, name + run), options
            )
            for name, start in starts.items()
            for run, options in runs.items()
        }
        for name, start in starts.items():
            jobs[name, "cpu"].result()
            expected = change(start, Path(scratch, f"{name}cpu"))
            for arithmetic in DTYPES:
                folder, on_gpu = Path(scratch, name + arithmetic), jobs[name, arithmetic].result()
                error = (change(start, folder) - expected).norm() / expected.norm()
                moved = np.abs(cpu.submit(score_without_gpu, data, folder).result() - on_gpu).max()
                print(f"| {name} | {arithmetic} | {error:.1e} | {moved:.1e} |", flush=True)
                is_right &= bool(error <= MAX_STEP_DIFFERENCE[arithmetic] and moved <= MAX_SCORE_DIFFERENCE["fp32"])
    return is_right


def rate(run: Callable[[list], object], calls: list[list]) -> float:
    """Both rivals give their scores on the CPU, so the GPU has finished."""
    began = time.perf_counter()
    for pairs in calls:
        run(pairs)
    return sum(map(len, calls)) / (time.perf_counter() - began)


def speed(data: Path, models: dict[str, Path]) -> bool:
    from sentence_transformers import CrossEncoder

    print("| Work | Arithmetic | zhsim, pairs/s | CrossEncoder | Ratio | with batches of 512 | Ratio |")
    test = lcqmc(data, "test").pairs
    texts = list(dict.fromkeys(second for _, second in test))[:1000]
    works = {
        "LCQMC test": [test[:4096]],
        "BQ test": [bq(data, "test").pairs],
        "4 queries against 1,000 texts": [[(query, text) for text in texts] for query, _ in test[:4]],
        "One new pair at a time": [[pair] for pair in test[:40]],
    }
    with tempfile.TemporaryDirectory() as folder:
        cross_encoders.save_untrained(Path(folder))
        for arithmetic in ("fp32", "bf16"):
            pipe = zhsim.load(models["ERAMM"], device="cuda", dtype=DTYPES[arithmetic])
            peer = CrossEncoder(folder, device="cuda", num_labels=2, model_kwargs={"dtype": DTYPES[arithmetic]})
            rivals = [pipe, *(partial(peer.predict, batch_size=size, show_progress_bar=False) for size in (32, 512))]
            for run in rivals:
                run(test[:2000])
            for work, calls in works.items():
                rounds = []
                for _ in range(ROUNDS):
                    pipe._cache.trim(0)
                    # zhsim gains from texts that recur, so it scores all of them. For the peer, a part is as good.
                    parts = [
                        calls,
                        [calls[0][:1024]] if len(calls[0]) > 1 else calls,
                        [pairs[:4096] for pairs in calls],
                    ]
                    rounds.append([rate(run, part) for run, part in zip(rivals, parts, strict=True)])
                ours, *peers = map(list, zip(*rounds, strict=True))
                cells = [f"{spread(p, 0)} | {statistics.median(ours) / statistics.median(p):.1f}x" for p in peers]
                print(f"| {work} | {arithmetic} | {spread(ours, 0)} | {' | '.join(cells)} |", flush=True)
    return True


SECTIONS = {"scoring": scoring, "training": training, "speed": speed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("eramm", type=Path)
    parser.add_argument("hierbert", type=Path)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    args = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, transformers {transformers.__version__}")
    checkpoints = {"ERAMM": args.eramm, "HierBert": args.hierbert}
    if failed := [section for section in args.sections if not SECTIONS[section](args.data, checkpoints)]:
        sys.exit(f"Past a limit: {', '.join(failed)}.")
