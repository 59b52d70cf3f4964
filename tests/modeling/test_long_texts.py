"""HierBert's additions to the paper's form, their fitting and training, and ERAMM's ways to read a long text."""

import json
import random
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest
import torch

import zhsim
from helpers import model_scores, run_without_zhsim, scores, zhsim_command
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN, HAN, PAIRS, TEXTS
from zhsim.modeling.summary import rank_sentences
from zhsim.modeling.terms import all_term_cosines, count_terms, hash_terms, run_numbers, sketch_terms, term_cosines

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
def untrained(make_checkpoint):
    return make_checkpoint("hierbert", scoring=False)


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


def test_the_promises_hold_at_every_length_and_without_zhsim(make_checkpoint, backbone, tmp_path):
    folder = make_checkpoint("hierbert", backbone)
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


def test_exact_terms_have_saturated_counts_and_their_sketch_nearly_their_cosine():
    def exact(terms, saturation):
        counts, idf = Counter(), {}
        for place, term in enumerate(terms):
            for key in {(term,), tuple(terms[max(place - 1, 0) : place + 1])}:
                counts[key] += 1 + np.exp(-place / 96)
                idf[key] = term / 50 if len(key) == 1 else 2.5 * (key[0] * key[1]) ** 0.5 / 50
        weights = {key: idf[key] * count / (count + saturation) for key, count in counts.items()}
        if saturation < 1:
            weights = {
                key: weight / (max(counts[key] / 2, 1) if idf[key] > 1 else 1) for key, weight in weights.items()
            }
        return Counter({key: weight / (np.linalg.norm([*weights.values()]) or 1) for key, weight in weights.items()})

    generator = random.Random(0)
    texts = [[0], *(generator.choices(range(30), k=length) for length in (1, 5, 300, 300)), [0, 0]]
    weights = [[exact(text, saturation) for text in texts] for saturation in (4, 0.3)]
    expected = torch.tensor(
        [[[sum(a[key] * b[key] for key in a) for b in own] for a in own] for own in weights]
    ).float()
    ids, rows = torch.tensor([term for text in texts for term in text]), run_numbers(list(map(len, texts)))
    terms = count_terms(ids, ids / 50, rows, len(texts))
    torch.testing.assert_close(all_term_cosines(terms, terms), expected.transpose(0, 1))
    torch.testing.assert_close(term_cosines(terms, terms[::-1]), expected.flip(2).diagonal(0, 1, 2))
    sketch = sketch_terms(terms, 639)
    torch.testing.assert_close(sketch @ sketch.T, expected[0], atol=0.12, rtol=0)


def test_every_text_against_every_other_gives_the_pairs_scores(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("hierbert"))
    firsts, seconds = (list(pipe.encode(side)) for side in zip(*LONG_PAIRS, strict=True))
    expected = torch.stack([pipe.model.similarities([first] * len(seconds), seconds) for first in firsts])
    torch.testing.assert_close(pipe.model.all_similarities(firsts, seconds), expected)


def test_questions_find_their_passages_among_short_texts_and_no_other_is_similar(default):
    questions = ["替补球员进了几个球？", "戚风蛋糕要烤多长时间？", "哪一场比赛以平局结束，现场有多少球迷？"]
    passages, short = (
        [FOOTBALL, BAKING, FOOTBALL_AGAIN],
        ["篮球规则", "今晚吃什么", "天气预报", "一场电影有多长？", *TEXTS],
    )
    embeddings = default.embed(passages + short)
    assert embeddings.shape[1] == 1024
    assert (default.embed(questions) @ embeddings.T).argmax(1).tolist() == [0, 1, 2]
    assert {result["label"] for result in default(list(zip(questions, passages, strict=True)))} == {"similar"}
    assert {result["label"] for result in default(list(product(TEXTS, passages)))} == {"different"}


def test_one_kind_of_event_with_other_names_beats_other_events_with_the_same_names(default):
    def judgment(facts, *names):
        return ("原告{0}诉被告{1}一案，经审理查明：" + "".join(facts)).format(*names)

    loan = (
        "{1}因生意周转向{0}借款五万元，并给{0}出具借条，约定月息一分。",
        "借款到期后，{0}多次催要，{1}只付了利息，本金至今未还。",
    )
    debt = (
        "去年春天，{1}以购房缺钱为由向{0}借了八万元，{0}通过银行转账交付。",
        "{1}写下借条，答应一年后归还本息，逾期后却拒不还款。",
    )
    crash = (
        "{1}驾驶小客车在路口转弯时，与骑电动车的{0}相撞，致{0}左腿骨折住院。",
        "交警认定{1}负事故全部责任，{0}要求{1}赔偿医疗费。",
    )
    divorce = (
        "{0}与{1}经人介绍相识后登记结婚，婚后生育一女。{1}长期酗酒，常与{0}争吵。",
        "{0}认为夫妻感情破裂，要求与{1}离婚。",
    )
    names, others = ("欧阳鸿", "褚蔚霖"), ("邝瑾瑜", "滕骁")
    same_event = default(judgment(loan, *names), judgment(debt, *others))["score"]
    assert same_event > default(judgment(crash, *names), judgment(divorce, *names))["score"]


def test_the_vocabulary_gives_the_terms_their_weights(default):
    tokens = default.tokenizer.convert_tokens_to_ids(["。", "的", "我们", "足球", "鳄", "中国", "▁中国"])
    terms, weights = default.model.terms.look_up(torch.tensor(tokens))
    assert 0 == weights[0] == weights[1] < weights[2] < weights[3] < weights[4]
    assert (terms[5], weights[5]) == (terms[6], weights[6])


def test_the_lead_counts_for_more_and_the_end_still_counts(default):
    assert default(FOOTBALL + BAKING, FOOTBALL)["score"] > default(BAKING + FOOTBALL, FOOTBALL)["score"] + 0.05
    assert default(FOOTBALL + BAKING, BAKING + FOOTBALL)["score"] > 0.8
    assert default(FOOTBALL + BAKING, FOOTBALL + FOOTBALL_AGAIN)["score"] < 0.75


def test_the_threshold_moves_evenly_with_length():
    config = zhsim.HierBertConfig(threshold=0.8, document_threshold=0.2, question_characters=50)
    assert list(map(config.threshold_for, (1, 50, 100, 150, 999))) == pytest.approx([0.8, 0.8, 0.5, 0.2, 0.2])
    config.mixed_threshold = 0.4
    lengths = [(9, 9), (9, 100), (9, 999), (999, 9), (100, 999), (999, 999)]
    assert [config.threshold_for(*pair) for pair in lengths] == pytest.approx([0.8, 0.6, 0.4, 0.4, 0.3, 0.2])


def test_fitting_to_documents_parts_their_subjects_and_moves_the_threshold(untrained, tmp_path):
    (tmp_path / "library").mkdir()
    for number, text in enumerate(library := documents(30)):
        (tmp_path / "library" / f"{number}.txt").write_text(text, "utf-8")
    before, pairs = zhsim.load(untrained), [row[:2] for row in by_subject(library)]
    before.model.config.document_threshold = float(np.quantile(scores(before(pairs)), 0.7))
    before.save_pretrained(tmp_path / "model")
    flags = ["--model", tmp_path / "model", "--documents", "--output", tmp_path / "fitted", "--json"]
    done = zhsim_command("calibrate", tmp_path / "library", *flags)
    after, test = zhsim.load(tmp_path / "fitted"), by_subject(documents(15, seed=1))
    assert json.loads(done.stdout) == {"documents": 30, "threshold": after.model.config.document_threshold}
    assert zhsim.evaluate(test, after)["auc"] > zhsim.evaluate(test, before)["auc"] + 0.02
    assert np.mean([result["label"] == "similar" for result in after(pairs)]) == pytest.approx(0.3, abs=0.01)
    assert scores(after(PAIRS[:2])) == pytest.approx(scores(before(PAIRS[:2])))


def test_fitting_needs_enough_documents_and_a_model_with_statistics(untrained, make_checkpoint, tmp_path):
    with pytest.raises(ValueError, match=r"needs 20 different documents .* there are 5"):
        zhsim.calibrate(documents(5) * 9 + ["退货"] * 9, untrained, output=tmp_path, documents=True)
    with pytest.raises(ValueError, match="no statistics"):
        zhsim.calibrate(documents(30), make_checkpoint("eramm"), output=tmp_path, documents=True)


@pytest.mark.parametrize("labelled", [True, False], ids=["pairs", "no labels"])
def test_training_on_documents(untrained, labelled, tmp_path):
    test = by_subject(documents(15, seed=1))
    if labelled:
        zhsim.train(untrained, by_subject(documents(24)), tmp_path, epochs=1)
    else:
        zhsim.train(untrained, documents(90), tmp_path, epochs=2, documents=True)
    assert zhsim.evaluate(test, tmp_path)["auc"] > zhsim.evaluate(test, untrained)["auc"] + 0.02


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
    metrics = zhsim.train(make_checkpoint("hierbert", scoring=False), train, tmp_path / "a", **options)
    pipe = zhsim.load(tmp_path / "a")
    assert pipe.embed("退货").shape == (32 + 3 + 640,) == (pipe.model.config.projection_dim,)
    assert zhsim.evaluate(dev, pipe)["auc"] == pytest.approx(metrics["auc"], abs=0.02)
    pipe.model.config.topic_weight = 0
    assert zhsim.evaluate(dev, pipe)["auc"] < metrics["auc"]
    zhsim.train(tmp_path / "a", [(a, b, row % 2) for row, (a, b, _) in enumerate(train)], tmp_path / "b", **options)
    assert zhsim.load(tmp_path / "b").embed("退货").shape == (32 + 640,)
