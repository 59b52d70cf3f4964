import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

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
    return (logits.softmax(-1)[:, 1] if model.config.model_type == "eramm" else logits[:, 0]).tolist()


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
    """A list that gains the `[rows, length]` attention mask of every call of the backbone."""
    masks = []
    model.backbone.register_forward_pre_hook(
        lambda _, __, kwargs: masks.append(kwargs["attention_mask"]), with_kwargs=True
    )
    return masks


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
