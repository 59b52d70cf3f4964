import runpy

import pytest
import torch
from transformers import Trainer, TrainingArguments

import zhsim
from helpers import ROOT, run_without_zhsim
from samples import LABELS, PAIRS

EXAMPLE = ROOT / "examples" / "finetune.py"


def test_accumulation_gives_the_step_of_one_large_batch(checkpoint, tmp_path):
    def weights_after_one_step(batch_size):
        pipe = zhsim.load(checkpoint)
        for module in pipe.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
        rows = [{**pipe.tokenizer(*pair), "label": label} for pair, label in zip(PAIRS, LABELS, strict=True)]
        arguments = TrainingArguments(
            tmp_path,
            max_steps=1,
            per_device_train_batch_size=batch_size,
            gradient_accumulation_steps=len(rows) // batch_size,
            optim="sgd",
            learning_rate=0.1,
            max_grad_norm=0,
            save_strategy="no",
            use_cpu=True,
        )
        Trainer(pipe.model, arguments, train_dataset=rows, processing_class=pipe.tokenizer).train()
        return pipe.model.state_dict()

    torch.testing.assert_close(weights_after_one_step(2), weights_after_one_step(8))


def test_the_example_learns_its_pairs_without_zhsim(make_checkpoint, architecture, tmp_path):
    file, output = tmp_path / "pairs.tsv", tmp_path / "trained"
    rows = [("text_a", "text_b", "label"), *((*pair, str(label)) for pair, label in zip(PAIRS, LABELS, strict=True))]
    file.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    code = f"import runpy; runpy.run_path({str(EXAMPLE)!r}, run_name='__main__')"
    start = make_checkpoint(architecture, scoring=False)
    run_without_zhsim(
        code, start, file, file, output, "--epochs", 100 if architecture == "eramm" else 300, home=tmp_path / "cache"
    )
    pipe = zhsim.load(output)
    assert pipe.model.config.threshold != 0.5
    assert [int(result["label"] == "similar") for result in pipe(PAIRS)] == LABELS


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("退货\t退款\t1\n", "utf-8", "header"),
        ("text_a\ttext_b\tlabel\n", "utf-8", "pairs below it"),
        ("text_a\ttext_b\tlabel\n退货\t1\n", "utf-8", "pair 1"),
        ("text_a\ttext_b\tlabel\n退货\t退款\t1\n", "gbk", "not UTF-8"),
    ],
)
def test_the_example_refuses_a_malformed_file(content, encoding, message, tmp_path):
    (tmp_path / "pairs.tsv").write_text(content, encoding=encoding)
    with pytest.raises(SystemExit, match=message):
        runpy.run_path(str(EXAMPLE))["read_pairs"](tmp_path / "pairs.tsv")
