import json

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import reference
import zhsim
from helpers import contents, model_scores, run_without_zhsim, scores, write_csv, zhsim_command
from samples import LABELS, PAIRS, learnable_pairs, random_pairs

BASELINES = ["esim", "bimpm", "abcnn", "siamese-lstm", "cross-encoder"]
SHORT = [*PAIRS[:5], *random_pairs(30, longest=14)]


@pytest.fixture(params=BASELINES)
def name(request):
    return request.param


def small(make_checkpoint, name, **options):
    return make_checkpoint(
        name, **options, **{} if name == "cross-encoder" else {"embedding_size": 24, "layer_size": 16}
    )


@torch.no_grad()
def test_a_baseline_gives_what_its_papers_equations_do(make_checkpoint, name):
    pipe, pairs = zhsim.load(small(make_checkpoint, name)), [pair for pair in SHORT[:9] if len(pair[0]) != len(pair[1])]
    ids = (sorted((pipe.tokenizer.encode(text) for text in pair), key=lambda row: (len(row), row)) for pair in pairs)
    expected = [getattr(reference, name.replace("-", "_"))(pipe.model, longer, shorter) for shorter, longer in ids]
    assert scores(pipe(pairs)) == pytest.approx(expected, abs=1e-5)
    assert max(expected) - min(expected) > 1e-3


def test_a_baseline_keeps_the_promises(make_checkpoint, name):
    pipe = zhsim.load(small(make_checkpoint, name))
    together = scores(pipe(SHORT))
    assert len(set(together)) == len(SHORT)
    assert [pipe(b, a)["score"] for a, b in SHORT] == pytest.approx(together, abs=1e-5)
    assert model_scores(pipe.model, pipe.tokenizer, SHORT) == pytest.approx(together, abs=1e-5)
    with pytest.raises(ValueError, match=r"limit of (15|32) tokens"):
        pipe("退" * 33, "货")
    assert 0 < pipe("退" * 99, "货" * 99, truncation=True)["score"] < 1
    with pytest.raises(ValueError, match="is a baseline"):
        pipe(SHORT, explain=True)
    with pytest.raises(ValueError, match="never been trained"):
        zhsim.load(small(make_checkpoint, name, scoring=False))(SHORT)
    inputs = pipe.tokenizer(SHORT[:8], padding=True, return_tensors="pt")
    pipe.model.train()(**inputs, labels=torch.tensor(LABELS)).loss.backward()
    assert all(weight.grad.isfinite().all() for weight in pipe.model.parameters())


def test_a_baseline_learns_through_the_commands(make_checkpoint, name, tmp_path):
    rows, test, epochs = learnable_pairs(1000), learnable_pairs(200, seed=5), 2
    if name == "cross-encoder":  # a random BERT takes long to learn to compare, and is quicker to learn by heart
        rows, test, epochs = rows[:100], rows[:100], 20
    flags = [
        "--train",
        write_csv(tmp_path / "train.csv", rows),
        "--dev",
        write_csv(tmp_path / "dev.csv", rows[:100]),
        "--epochs",
        epochs,
        "--learning-rate",
        3e-3,
    ]
    start = small(make_checkpoint, name, scoring=False)
    zhsim_command("train", start, *flags, "--output", tmp_path / "out")
    untrained = zhsim.load(start)
    untrained.model.config.head_trained = True
    assert zhsim.evaluate(test, tmp_path / "out")["auc"] > max(0.8, (1 + zhsim.evaluate(test, untrained)["auc"]) / 2)


def test_each_checkpoint_carries_only_its_own_model_and_loads_without_zhsim(make_checkpoint, tmp_path):
    folders = {name: small(make_checkpoint, name) for name in BASELINES}
    for name, folder in (folders | {"eramm": make_checkpoint("eramm")}).items():
        files = " ".join(contents(folder))
        assert [other for other in [*BASELINES, "eramm", "hierbert"] if other.replace("-", "_") in files] == [name]
    code = f"""
import json; from transformers import pipeline
print(json.dumps([pipeline(model=folder, trust_remote_code=True){PAIRS[0]}["score"] for folder in sys.argv[1:]]))
"""
    remote = json.loads(run_without_zhsim(code, *folders.values(), home=tmp_path).stdout)
    assert remote == pytest.approx([zhsim.load(folder)(PAIRS[0])["score"] for folder in folders.values()], abs=1e-6)


def test_character_embeddings_start_with_the_backbones_geometry(make_checkpoint, backbones):
    ours = AutoModel.from_pretrained(make_checkpoint("esim", scoring=False, embedding_size=32)).backbone.weight[5:60]
    theirs = AutoModel.from_pretrained(backbones["bert"]).get_input_embeddings().weight[5:60]
    ratios = torch.pdist(ours) / torch.pdist(theirs)
    assert ratios.std() < 1e-3 * ratios.mean()


def test_raw_bert_is_the_cosine_of_the_mean_states(make_checkpoint, backbones):
    tokenizer, bert = AutoTokenizer.from_pretrained(backbones["bert"]), AutoModel.from_pretrained(backbones["bert"])
    texts = ["你好。怎么退货", "运费是多少"]
    vectors = [bert(**tokenizer(text, return_tensors="pt"))[0].mean(1) for text in texts]
    score = zhsim.load(make_checkpoint("raw-bert", scoring=False))(*texts)["score"]
    assert score == pytest.approx(torch.cosine_similarity(*vectors).item(), abs=1e-5)
