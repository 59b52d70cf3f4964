import json
import math
import shutil
import sys
from functools import partial
from itertools import permutations

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from torch.nn.modules.module import register_module_forward_hook

import zhsim
from helpers import contents, kill_zhsim_when, run, write_csv, zhsim_command
from samples import PAIRS, learnable_pairs, random_pairs
from zhsim.modeling import losses
from zhsim.modeling.modeling_hierbert import SentencePooler
from zhsim.training.adversarial import Attack
from zhsim.training.examples import Example, Text
from zhsim.training.objective import ClassifierObjective
from zhsim.training.paraphrase_groups import group_loss, paraphrase_groups

TRAIN, DEV = learnable_pairs(37), learnable_pairs(20, seed=1)
# Plain steps, so that weights show gradients. The second step is short, and has fewer pairs than batches.
SGD = {"epochs": 1, "optim": "sgd", "learning_rate": 0.1, "head_learning_rate": 0.1, "warmup_steps": 0}


def weights(folder):
    return load_file(folder / "model.safetensors")


def changed(before, after):
    """The parts of the model in which some weight moved."""
    old, new = weights(before), weights(after)
    assert old.keys() == new.keys()
    return {name.partition(".")[0] for name in old if not torch.equal(old[name], new[name])}


def flags(options):
    return [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]


@pytest.fixture
def without_dropout(checkpoint, tmp_path):
    return remove_dropout(checkpoint, tmp_path / "start")


def remove_dropout(checkpoint, folder):
    shutil.copytree(checkpoint, folder)
    config = json.loads((folder / "config.json").read_text())
    for settings in (config, config["text_config"]):
        settings |= {name: 0.0 for name in settings if "dropout" in name}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_from_a_spreadsheet_to_a_calibrated_model_with_a_card(architecture, backbones, tmp_path):
    rows = [("句子1", "句子2", "标签"), *((a, b, "否是"[label]) for a, b, label in learnable_pairs(600))]
    file, output = write_csv(tmp_path / "问题.csv", rows, "gb18030"), tmp_path / "trained"
    options = {"train": file, "output": output, "backbone": backbones["bert"], "layers": 1, "epochs": 8}
    options |= {"learning_rate": 2e-3, "head_learning_rate": 5e-3}  # a random backbone has much to learn
    done = zhsim_command("train", architecture, *flags(options), "--weight_decay=0.01", "--json")
    metrics, card = json.loads(done.stdout), ModelCard.load(output / "README.md")
    assert metrics["pairs"] == 60
    assert zhsim.evaluate(learnable_pairs(200, seed=5), output)["accuracy"] > 0.85
    assert zhsim.load(output).model.config.threshold == metrics["threshold"] != 0.5
    assert {r.metric_type: r.metric_value for r in card.data.eval_results}["auc"] == round(metrics["auc"], 4)
    assert "问题.csv, 540 pairs" in card.text
    assert not any(path.is_dir() or str(tmp_path.parent).encode() in path.read_bytes() for path in output.iterdir())


def test_accumulation_and_two_processes_give_the_steps_of_one_large_batch(without_dropout, tmp_path):
    options = SGD | ({"loss": "contrastive", "stage": "both"} if "modules.json" in contents(without_dropout) else {})
    train, dev = write_csv(tmp_path / "train.csv", TRAIN[:27]), write_csv(tmp_path / "dev.csv", DEV)
    one = zhsim.train(without_dropout, train, tmp_path / "one", dev=dev, per_device_train_batch_size=24, **options)
    split = {"per_device_train_batch_size": 6, "gradient_accumulation_steps": 4, "activation_checkpointing": True}
    zhsim.train(without_dropout, train, tmp_path / "accumulated", dev=dev, **split, **options)
    options |= {
        "train": train,
        "dev": dev,
        "output": tmp_path / "two",
        "batch_size": 6,
        "gradient_accumulation_steps": 2,
    }
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = run(*launch, "-m", "zhsim", "train", without_dropout, *flags(options), "--json")
    assert len(changed(without_dropout, tmp_path / "one")) == 2
    for name in ("accumulated", "two"):
        torch.testing.assert_close(weights(tmp_path / name), weights(tmp_path / "one"), atol=2e-6, rtol=0)
    assert json.loads(done.stdout)["threshold"] == pytest.approx(one["threshold"], abs=1e-3)


def test_a_batch_in_parts_gives_the_same_adversarial_step(make_checkpoint, tmp_path, monkeypatch):
    start = remove_dropout(make_checkpoint("eramm"), tmp_path / "start")
    train = partial(zhsim.train, start, TRAIN, dev=DEV, adversarial=0.1, **SGD)
    train(tmp_path / "whole")
    monkeypatch.setattr(ClassifierObjective, "max_tokens", lambda _: 100)
    train(tmp_path / "parts")
    torch.testing.assert_close(weights(tmp_path / "parts"), weights(tmp_path / "whole"), atol=2e-6, rtol=0)


def test_an_attack_raises_the_loss_by_a_move_of_its_size():
    torch.manual_seed(0)
    embeddings, ids = torch.nn.Embedding(9, 4).requires_grad_(False), torch.tensor([2, 5, 7])
    attack, clean = Attack(embeddings, 0.1), embeddings(ids)
    with attack.applied():
        embeddings(ids).sin().sum().backward()
        attack.aim()
        moved = embeddings(ids)
    torch.testing.assert_close(moved - clean, 0.1 * clean.norm() * clean.cos() / clean.cos().norm())
    assert embeddings(ids).equal(clean)


def test_only_chains_of_similar_pairs_make_a_group():
    rows = [(0, 1, 1), (2, 1, 1), (2, 3, 0), (3, 4, 1), (4, 5, 0.6)]
    groups = paraphrase_groups([Example(Text(a, 0, []), Text(b, 0, []), label) for a, b, label in rows])
    assert [np.flatnonzero(groups == group).tolist() for group in dict.fromkeys(groups)] == [[0, 1, 2], [3, 4], [5]]


@pytest.mark.parametrize("groups", [[0, 0, 0, 1, 1, 2], [0] * 6, list(range(6))])
def test_the_group_loss_is_its_formula(groups):
    torch.manual_seed(0)
    states = [torch.randn(length, 4, requires_grad=True) for length in (3, 1, 5, 2, 2, 4)]
    logits = [[20 * torch.cosine_similarity(a.mean(0), b.mean(0), 0) for b in states] for a in states]
    terms = [
        -torch.stack([logits[i][j], *(logits[i][k] for k in range(6) if groups[k] != groups[i])]).log_softmax(0)[0]
        for i, j in permutations(range(6), 2)
        if groups[i] == groups[j]
    ]
    loss = group_loss(states, np.array(groups))
    assert loss.item() == pytest.approx(sum(terms).item() / len(terms) if terms else 0, abs=1e-4)
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(loss, states))


def test_a_narrow_eramm_trains_with_in_batch_negatives_unless_they_are_switched_off(backbones, tmp_path):
    for name, options in {"default": {}, "off": {"in_batch_weight": 0}}.items():
        zhsim.train("eramm", TRAIN, tmp_path / name, dev=DEV, backbone=backbones["bert"], width=32, **SGD, **options)
        assert ("In-batch" in (tmp_path / name / "README.md").read_text("utf-8")) == (name == "default")
    assert "backbone" in changed(tmp_path / "default", tmp_path / "off")
    with pytest.raises(ValueError, match="is for ERAMM"):
        zhsim.train("esim", TRAIN, tmp_path / "esim", backbone=backbones["bert"], in_batch_weight=0.3)


def test_a_narrow_model_learns_with_no_teacher(backbones, tmp_path):
    options = {"train": write_csv(tmp_path / "train.csv", learnable_pairs(600)), "output": tmp_path / "narrow"}
    zhsim_command("train", "eramm", *flags(options), "--backbone", backbones["bert"], "--width", 32, "--epochs", 4)
    assert zhsim.load(tmp_path / "narrow").model.config.lstm_size == 16
    assert zhsim.evaluate(learnable_pairs(200, seed=5), tmp_path / "narrow")["accuracy"] > 0.85


@pytest.mark.parametrize(
    ("architecture", "settings", "step"),
    [("eramm", {"lora": 2, "adversarial": 0.1}, 7), ("hierbert", {"stage": "document"}, 10)],
    ids=["within an epoch", "between epochs"],
)
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(architecture, settings, step, backbones, tmp_path):
    train, output = write_csv(tmp_path / "train.csv", learnable_pairs(88)), tmp_path / "killed"
    options = {"train": train, "backbone": backbones["bert"], "epochs": 3, "batch_size": 4, "save_steps": step}
    command = ["train", architecture, *flags(options | settings | {"gradient_accumulation_steps": 2}), "--output"]
    kill_zhsim_when((output / "_run" / f"checkpoint-{step}" / "complete").exists, *command, output)
    torn = output / "_run" / "checkpoint-29"
    torn.mkdir(exist_ok=True)
    (torn / "model.safetensors").write_text("cut short")

    assert "--resume" in zhsim_command(*command, output).stderr
    assert "had another learning_rate" in zhsim_command(*command, output, "--resume", "--learning-rate", 1).stderr
    assert "Resuming from checkpoint-" in zhsim_command(*command, output, "--resume").stderr
    zhsim_command(*command, tmp_path / "unbroken", "--resume")
    assert contents(output) == contents(tmp_path / "unbroken")
    assert "nothing to resume" in zhsim_command(*command, output, "--resume").stderr


def test_a_run_that_stopped_after_its_last_step_takes_no_more(make_checkpoint, tmp_path, monkeypatch):
    train = partial(zhsim.train, make_checkpoint("eramm"), TRAIN, dev=DEV, max_steps=3, lr_scheduler_type="constant")
    train(tmp_path / "unbroken")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("zhsim.training.run.write_card", lambda *_: sys.exit())
        train(tmp_path / "stopped")
    train(tmp_path / "stopped", resume=True)
    assert contents(tmp_path / "stopped") == contents(tmp_path / "unbroken")


def test_the_best_epoch_is_kept(make_checkpoint, tmp_path):
    # These dev labels are the reverse of what training teaches, so the first epoch is the best.
    train = learnable_pairs(64)
    dev = [(a, b, 1 - label) for a, b, label in train]
    options = {"dev": dev, "lr_scheduler_type": "constant", "per_device_train_batch_size": 8}
    for epochs in (1, 6):
        zhsim.train(make_checkpoint("eramm", scoring=False), train, tmp_path / str(epochs), epochs=epochs, **options)
    assert changed(tmp_path / "1", tmp_path / "6") == set()


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ({"learning_rate": 0}, {"head"}),
        ({"head_learning_rate": 0}, {"backbone"}),
        ({"head_learning_rate": 0, "lora": 2}, {"backbone"}),
    ],
)
def test_backbone_and_head_have_a_rate_each(make_checkpoint, options, parts, tmp_path):
    zhsim.train(make_checkpoint("eramm"), TRAIN, tmp_path, dev=DEV, epochs=2, **options)
    assert changed(make_checkpoint("eramm"), tmp_path) == parts


@pytest.mark.parametrize(
    "option",
    [
        {"r_drop": 1.0},
        {"bf16": True},
        {"label_smoothing_factor": 0.2},
        {"neftune_noise_alpha": 5},
        {"seed": 1},
        {"adversarial": 0.1},
    ],
    ids=lambda option: next(iter(option)),
)
def test_an_option_takes_effect(checkpoint, option, tmp_path):
    loss = {"loss": "contrastive"} if "modules.json" in contents(checkpoint) else {}
    for name, options in {"plain": {}, "other": option}.items():
        zhsim.train(checkpoint, TRAIN, tmp_path / name, dev=DEV, **SGD, **loss, **options)
    assert "backbone" in changed(tmp_path / "plain", tmp_path / "other")
    assert {weight.dtype for weight in weights(tmp_path / "other").values()} - {torch.int64} == {torch.float32}


@pytest.mark.parametrize("loss", ["cosent", "contrastive", "in-batch", None])
def test_each_loss_teaches_hierbert(make_checkpoint, loss, tmp_path):
    start, test = make_checkpoint("hierbert", scoring=False), learnable_pairs(300, seed=5)
    train = learnable_pairs(400) if loss else [(a, b) for a, b, label in learnable_pairs(800) if label]
    zhsim.train(start, train, tmp_path, loss=loss, epochs=2, learning_rate=2e-3)
    assert zhsim.evaluate(test, tmp_path)["auc"] > zhsim.evaluate(test, start)["auc"] + 0.01
    assert changed(start, tmp_path) == {"backbone"}


def test_grades_train_and_are_reported_by_spearman(checkpoint, tmp_path):
    rows = [(a, b, 3 * label + row % 3) for row, (a, b, label) in enumerate(learnable_pairs(80))]
    assert set(zhsim.train(checkpoint, rows, tmp_path, epochs=1)) == {"threshold", "pairs", "spearman", "intervals"}


def test_documents_train_stage_two_and_each_sentence_is_read_once(make_checkpoint, tmp_path):
    start, sentences = make_checkpoint("hierbert", scoring=False), [a for a, *_ in learnable_pairs(200)]
    documents = ["。".join(sentences[first : first + 30]) + "。" for first in range(0, 170, 10)]
    rows = [(a, b, int(abs(i - j) < 3)) for i, a in enumerate(documents) for j, b in enumerate(documents[:i])]
    read = []

    def record(module, _, vectors):
        if isinstance(module, SentencePooler):
            read.append(len(vectors))

    with register_module_forward_hook(record):
        metrics = zhsim.train(start, rows[::2], tmp_path / "trained", dev=rows[1::2], epochs=2)
    assert sum(read) == len(set(sentences[:190]))
    assert changed(start, tmp_path / "trained") == {"document_encoder", "term_projection"}
    assert zhsim.calibrate(rows[1::2], tmp_path / "trained")["threshold"] == pytest.approx(
        metrics["threshold"], abs=1e-4
    )


def test_long_documents_hold_few_activations_and_keep_their_gradients(without_dropout, monkeypatch):
    pipe = zhsim.load(without_dropout)
    texts = ["".join(text for pair in random_pairs(150, seed) for text in pair) for seed in (0, 1)]

    def held_and_gradients():
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()) or t, lambda t: t):
            states = pipe.model.encode(pipe.tokenizer.segment(texts))
        loss = sum(state.sin().sum() for state in states)
        return sum(sizes), torch.autograd.grad(loss, list(pipe.model.backbone.parameters()))

    held, gradients = held_and_gradients()
    monkeypatch.setattr("zhsim.modeling.modeling_base._MAX_BATCHES_HELD", math.inf)
    all_held, plain_gradients = held_and_gradients()
    assert held < all_held / 5
    torch.testing.assert_close(gradients, plain_gradients)


def test_overlap_is_counted_and_a_held_out_split_has_none(make_checkpoint, tmp_path):
    model, train = (
        make_checkpoint("eramm"),
        write_csv(tmp_path / "train.csv", [*TRAIN, *((b, a, y) for a, b, y in TRAIN)]),
    )
    dev = write_csv(tmp_path / "dev.csv", [*DEV, TRAIN[0], (TRAIN[1][1] + " ", TRAIN[1][0], 1)])
    command = ["train", model, "--train", train, "--max-steps", 1, "--output"]
    assert "2 of the 22 dev pairs are also training" in zhsim_command(*command, tmp_path / "a", "--dev", dev).stderr
    done = zhsim_command(*command, tmp_path / "b", "--json")
    assert ("also training" in done.stderr, json.loads(done.stdout)["pairs"]) == (False, 8)


def test_a_precision_out_of_reach_does_not_cost_the_model(make_checkpoint, tmp_path, caplog):
    dev = [(a, a, 0) for a, *_ in DEV[:3]] + DEV
    zhsim.train(make_checkpoint("eramm"), TRAIN, tmp_path, dev=dev, epochs=1, precision=0.99)
    assert "No threshold gives a precision of 0.99" in caplog.text
    assert zhsim.load(tmp_path).model.config.calibration_scale != 1


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (PAIRS, {}, "similar or has no label"),
        (TRAIN[:3], {}, "only one similar pair"),
        ([*TRAIN, ("退" * 9000, "货", 0)], {}, "train.csv, row 38, text: the text is over"),
        (TRAIN, {"loss": "cosent"}, "eramm has no loss 'cosent'"),
        (TRAIN, {"stage": "both"}, "Only HierBert"),
        (TRAIN, {"layers": 1}, "make a new eramm or hierbert"),
        (TRAIN, {"width": 32}, "make a new eramm or hierbert"),
        (TRAIN, {"adversarial": -1}, "cannot be negative"),
        (TRAIN, {"epochs": 0}, "must be above 0"),
        (TRAIN, {"learning_rat": 1}, "--learning-rat is neither"),
        (TRAIN, {"max_steps": "many"}, "invalid int value"),
        (TRAIN, {"metric_for_best_model": "loss"}, "is auc"),
        (TRAIN, {"output_dir": "a"}, "Give output"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_leaves_nothing(make_checkpoint, rows, options, message, tmp_path):
    options = options | {"train": write_csv(tmp_path / "train.csv", rows), "output": tmp_path / "out"}
    done = zhsim_command("train", make_checkpoint("eramm"), *flags(options))
    assert (done.exit_code, message in done.stderr, (tmp_path / "out").exists()) == (1, True, False), done.stderr


def test_a_frozen_backbone_cannot_be_attacked(make_checkpoint, tmp_path):
    with pytest.raises(ValueError, match="a stage that runs the backbone"):
        zhsim.train(make_checkpoint("hierbert"), TRAIN, tmp_path, stage="document", adversarial=0.1)


def test_the_starting_checkpoint_is_not_overwritten(without_dropout):
    with pytest.raises(FileExistsError, match="not an empty folder"):
        zhsim.train(without_dropout, TRAIN, without_dropout)


def test_the_paper_preset_trains_both_stages_of_hierbert_as_its_paper_does(backbones, tmp_path):
    start, first, second = (tmp_path / name for name in ("start", "first", "second"))
    zhsim.from_backbone("hierbert", start, backbone=backbones["bert"], preset="paper")
    zhsim.train("hierbert", TRAIN, first, dev=DEV, backbone=backbones["bert"], preset="paper", epochs=1, seed=0)
    zhsim.train(first, TRAIN, second, dev=DEV, stage="document", epochs=1)
    for folder, part in ((first, "Backbone"), (second, "Head")):
        card = (folder / "README.md").read_text("utf-8")
        assert "| Loss | contrastive |" in card and f"| {part}'s learning rate | 2e-05 |" in card
    words = "backbone.embeddings.word_embeddings.weight"
    assert 0 < (weights(first)[words] - weights(start)[words]).abs().max() < 1e-4


def test_the_losses_by_hand():
    loss = losses.cosent_loss(torch.tensor([0.9, 0.8, 0.85]), torch.tensor([1, 0.5, 0]))
    assert loss.item() == pytest.approx(math.log(1 + math.exp(-2) + math.exp(-1) + math.exp(1)))
    cosines = torch.tensor([[0.9, 0.8, 0.7], [0.95, 0.6, 0.5], [0.0, 0.0, 0.0]])
    is_related = torch.tensor([[True, False, False], [True, True, False], [False, False, False]])
    expected = (math.log(1 + math.exp(-2) + math.exp(-4)) + math.log(1 + math.exp(-2))) / 2
    assert losses.in_batch_loss(cosines, torch.tensor([1, 1, 0]), is_related).item() == pytest.approx(
        expected, abs=1e-6
    )
    logits = torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.2, 0.8]]).log()
    assert losses.r_drop_loss(*logits).item() == pytest.approx(0.3 * math.log(4) / 2)
