"""HierBert's additions to the paper's form, their fitting and training, and ERAMM's ways to read a long text."""

import json
import random
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
import torch

import zhsim
from helpers import model_scores, run_without_zhsim, scores, zhsim_command
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN, HAN, LEVERS, PAIRS
from zhsim.modeling.summary import rank_sentences
from zhsim.modeling.terms import hash_terms

LONG_PAIRS = [*PAIRS, (FOOTBALL, FOOTBALL_AGAIN), ("退货", BAKING), ("！？。" * 30, FOOTBALL)]


def documents(count, seed=0):
    """On three subjects, in turn. All have the same first two sentences."""
    generator = random.Random(seed)

    def document(subject):
        words = HAN[8 * subject : 8 * subject + 8] + HAN[40:]
        return "我的订单还没有发货。请问什么时候可以发货。" + "".join(
            "".join(generator.choices(words, k=12)) + "。" for _ in range(11)
        )

    return [document(index % 3) for index in range(count)]


def by_subject(texts):
    return [(a, b, int(i % 3 == j % 3)) for (i, a), (j, b) in combinations(enumerate(texts), 2)]


@pytest.fixture
def with_levers(make_checkpoint):
    return make_checkpoint("hierbert", scoring=False, **LEVERS)


def test_the_hashed_cosine_is_that_of_the_weighted_terms():
    def exact(terms):
        counts = Counter()
        for term in terms:
            counts[term] += term / 50
        for a, b in pairwise(terms):
            counts[a, b] += 1.4 * (a * b) ** 0.5 / 50
        return counts

    generator = random.Random(0)
    texts = [generator.choices(range(60), k=300) for _ in range(2)]
    a, b = map(exact, texts)
    expected = sum(a[key] * b[key] for key in a) / np.linalg.norm([*a.values()]) / np.linalg.norm([*b.values()])
    vectors = [hash_terms(ids, ids / 50, ids * 0, (1, 2**16))[0] for ids in map(torch.tensor, texts)]
    assert torch.cosine_similarity(*vectors, dim=0).item() == pytest.approx(expected, abs=0.01)


def test_the_promises_hold_with_the_levers_and_without_zhsim(make_checkpoint, backbone, tmp_path):
    folder = make_checkpoint("hierbert", backbone, **LEVERS)
    pipe = zhsim.load(folder)
    expected = pytest.approx(scores(pipe(LONG_PAIRS)), abs=1e-5)
    assert scores(pipe([pair[::-1] for pair in LONG_PAIRS])) == expected
    assert [pipe(pair)["score"] for pair in LONG_PAIRS] == expected
    assert model_scores(pipe.model, pipe.tokenizer, LONG_PAIRS) == expected
    assert scores(zhsim.load(folder, dtype="bfloat16")(LONG_PAIRS)) == pytest.approx(expected.expected, abs=0.05)
    assert pipe.embed([a for a, _ in LONG_PAIRS]).norm(dim=1).tolist() == pytest.approx([1] * len(LONG_PAIRS))
    code = f"""import json, transformers
pipe = transformers.pipeline("text-similarity", model=sys.argv[1], trust_remote_code=True)
print(json.dumps(pipe({LONG_PAIRS!r}, explain=True)))"""
    assert scores(json.loads(run_without_zhsim(code, folder, home=tmp_path).stdout)) == expected


def test_a_document_has_a_lexical_part_and_no_common_direction_and_a_question_the_reverse(default):
    question, document = default.embed(["怎么退货", FOOTBALL])
    direction = default.model.common_direction
    assert (question[384:].norm(), document[384:].norm() ** 2) == (0, pytest.approx(0.65))
    assert document[:384] @ direction == pytest.approx(0, abs=1e-5)
    assert question[:384] @ direction > 0.05


def test_the_vocabulary_gives_the_terms_their_weights(default):
    tokens = default.tokenizer.convert_tokens_to_ids(["。", "的", "我们", "足球", "鳄", "中国", "▁中国"])
    terms, weights = default.model.terms.look_up(torch.tensor(tokens))
    assert 0 == weights[0] == weights[1] < weights[2] < weights[3] < weights[4]
    assert (terms[5], weights[5]) == (terms[6], weights[6])


def test_the_lead_counts_for_more_and_the_end_still_counts(default):
    assert default(FOOTBALL + BAKING, FOOTBALL)["score"] > default(BAKING + FOOTBALL, FOOTBALL)["score"] + 0.05
    assert default(FOOTBALL + BAKING, BAKING + FOOTBALL)["score"] > 0.85
    assert default(FOOTBALL + BAKING * 20, FOOTBALL + FOOTBALL_AGAIN * 20)["score"] < 0.3


def test_the_threshold_moves_evenly_with_length():
    config = zhsim.HierBertConfig(threshold=0.8, document_threshold=0.2, question_characters=50)
    assert list(map(config.threshold_for, (1, 50, 100, 150, 999))) == pytest.approx([0.8, 0.8, 0.5, 0.2, 0.2])


def test_fitting_to_documents_parts_their_subjects_and_moves_the_threshold(with_levers, tmp_path):
    (tmp_path / "library").mkdir()
    for number, text in enumerate(library := documents(30)):
        (tmp_path / "library" / f"{number}.txt").write_text(text, "utf-8")
    before, pairs = zhsim.load(with_levers), [row[:2] for row in by_subject(library)]
    before.model.config.document_threshold = float(np.quantile(scores(before(pairs)), 0.7))
    before.save_pretrained(tmp_path / "model")
    flags = ["--model", tmp_path / "model", "--documents", "--output", tmp_path / "fitted", "--json"]
    done = zhsim_command("calibrate", tmp_path / "library", *flags)
    after, test = zhsim.load(tmp_path / "fitted"), by_subject(documents(15, seed=1))
    assert json.loads(done.stdout) == {"documents": 30, "threshold": after.model.config.document_threshold}
    assert zhsim.evaluate(test, after)["auc"] > zhsim.evaluate(test, before)["auc"] + 0.02
    assert np.mean([result["label"] == "similar" for result in after(pairs)]) == pytest.approx(0.3, abs=0.01)
    assert scores(after(PAIRS[:2])) == pytest.approx(scores(before(PAIRS[:2])))


def test_fitting_needs_enough_documents_and_a_model_with_statistics(with_levers, make_checkpoint, tmp_path):
    with pytest.raises(ValueError, match=r"needs 20 different documents .* there are 5"):
        zhsim.calibrate(documents(5) * 9 + ["退货"] * 9, with_levers, output=tmp_path, documents=True)
    with pytest.raises(ValueError, match="no statistics"):
        zhsim.calibrate(documents(30), make_checkpoint("eramm"), output=tmp_path, documents=True)


@pytest.mark.parametrize("labelled", [True, False], ids=["pairs", "no labels"])
def test_training_on_documents(with_levers, labelled, tmp_path):
    test = by_subject(documents(15, seed=1))
    if labelled:
        zhsim.train(with_levers, by_subject(documents(24)), tmp_path, epochs=1)
    else:
        zhsim.train(with_levers, documents(90), tmp_path, epochs=2, documents=True)
    assert zhsim.evaluate(test, tmp_path)["auc"] > zhsim.evaluate(test, with_levers)["auc"] + 0.02


def test_text_rank_agrees_with_the_whole_graph():
    sentences = (FOOTBALL + BAKING + FOOTBALL_AGAIN).split("。")[:-1]
    bigrams = [set(pairwise(sentence)) for sentence in sentences]
    edges = np.array([[len(a & b) / (len(a) * len(b)) ** 0.5 * (a is not b) for a in bigrams] for b in bigrams])
    ranks = np.linalg.solve(np.eye(len(edges)) - 0.85 * edges / edges.sum(0).clip(1e-9), np.full(len(edges), 0.15))
    assert rank_sentences(sentences)[:3] == np.argsort(-ranks)[:3].tolist()


def test_eramm_reads_all_the_opening_or_a_summary(make_checkpoint, tmp_path):
    pipe = zhsim.load(make_checkpoint("eramm"))  # its window holds 32 tokens
    central = "我想申请退货退款。退货退款怎么申请。申请退货退款的运费是多少。"
    text = "今天天气怎么样账号被冻结了忘记密码可以开发票吗快递几天能到会员如何开通。" + central

    def score(text, **options):
        return pytest.approx(pipe(text, "退货", **options)["score"], abs=1e-6)

    assert score(text, long_text="cut") == score(text[:32]).expected != score(text)
    assert score(text, long_text="summary") == score(central).expected != score(text)
    assert score(text * 200, long_text="cut", explain=True) == score(text[:32]).expected  # past the token limit
    zhsim.train(
        make_checkpoint("eramm"), [(*pair, n % 2) for n, pair in enumerate(PAIRS)], tmp_path, long_text="summary"
    )
    trained = zhsim.load(tmp_path)
    assert trained(text, "退货") == trained(central, "退货") != trained(text, "退货", long_text="all")
    with pytest.raises(ValueError, match="long_text is for ERAMM"):
        zhsim.load(make_checkpoint("hierbert"))(text, text, long_text="cut")


def test_labels_that_are_topics_add_a_part_for_them_and_other_labels_do_not(make_checkpoint, tmp_path):
    generator = random.Random(0)

    def document(topic):
        characters = generator.choices([*HAN[:50], *HAN[50 + 3 * topic : 53 + 3 * topic]], k=160)
        return "。".join("".join(characters[start : start + 20]) for start in range(0, 160, 20))

    def pairs(documents, count):
        chosen = (generator.sample(range(len(documents)), 2) for _ in range(count))
        return [(documents[i], documents[j], int(i % 3 == j % 3)) for i, j in chosen]

    train, dev = (pairs([document(n % 3) for n in range(size)], 10 * size) for size in (60, 21))
    options = {"dev": dev, "max_steps": 2}
    metrics = zhsim.train(make_checkpoint("hierbert", scoring=False, **LEVERS), train, tmp_path / "a", **options)
    pipe = zhsim.load(tmp_path / "a")
    assert pipe.embed("退货").shape == (32 + 3 + 512,) == (pipe.model.config.projection_dim,)
    assert zhsim.evaluate(dev, pipe)["auc"] == pytest.approx(metrics["auc"], abs=0.02)
    pipe.model.config.topic_weight = 0
    assert zhsim.evaluate(dev, pipe)["auc"] < metrics["auc"]
    zhsim.train(tmp_path / "a", [(a, b, row % 2) for row, (a, b, _) in enumerate(train)], tmp_path / "b", **options)
    assert zhsim.load(tmp_path / "b").embed("退货").shape == (32 + 512,)
