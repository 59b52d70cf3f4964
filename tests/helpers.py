import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from zhsim.cli import app

ROOT = Path(__file__).parent.parent
BLOCK_ZHSIM = "import sys; sys.modules.update(zhsim=None, opencc=None)\n"


def scores(results):
    return [result["score"] for result in results]


def assert_same_results(results, expected):
    """Where weights lie in memory can move a score's last digit, so a reload need not repeat it exactly."""
    assert results == [{"score": pytest.approx(r["score"], abs=1e-6), "label": r["label"]} for r in expected]


def model_scores(model, tokenizer, pairs, **options):
    """The bare model's scores, without the pipeline."""
    with torch.no_grad():
        logits = model.eval()(**tokenizer(pairs, padding=True, return_tensors="pt", **options)).logits
    return (logits[:, 0] if model.by_sentence else logits.softmax(-1)[:, 1]).tolist()


def dense_part(pipe, texts, **options):
    """What the backbone gave of the texts' embeddings."""
    return torch.nn.functional.normalize(pipe.embed(texts, **options)[:, : pipe.model.config.dense_size])


def run(*command, check=True, cwd=None, **environment):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 or not check, done.stderr[-4000:]
    return done


def run_python(code, *arguments, **options):
    return run(sys.executable, "-c", code, *arguments, **options)


def run_without_zhsim(code, *arguments, home, **environment):
    """Runs offline, with `home` as the Hugging Face cache, in a process that cannot import zhsim."""
    environment = {"HF_HOME": home, "HF_HUB_OFFLINE": 1, **environment}
    return run_python(BLOCK_ZHSIM + code, *arguments, **environment)


def record_backbone_batches(model):
    """A list that gains the `[rows, length]` mask of every batch that the backbone reads."""
    masks, run_backbone = [], model._run_backbone

    def recording(batch):
        states, mask = run_backbone(batch)
        masks.append(mask)
        return states, mask

    model._run_backbone = recording
    return masks


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def zhsim_command(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


def kill_zhsim_when(is_time, *arguments):
    """Runs the command in a process of its own, and kills it mid-way."""
    command = [sys.executable, "-m", "zhsim", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not is_time():
            assert process.poll() is None, "the command ended before it could be killed"
            time.sleep(0.01)
        process.kill()


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path
