import itertools

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer, pipeline
from transformers.pipelines.pt_utils import KeyPairDataset

import zhsim
from helpers import record_backbone_batches, scores
from samples import PAIRS, TEXT_PAIRS, TEXTS
from zhsim.pipelines.inputs import _WINDOW_ROWS
from zhsim.pipelines.threshold import best_threshold

COLUMNS = {"text": TEXTS, "text_pair": TEXT_PAIRS}
DATASET = Dataset.from_dict(COLUMNS)


def test_every_form_of_one_pair_gives_one_result(pipe):
    a, b = PAIRS[0]
    result = pipe(a, b)
    assert {key: type(value) for key, value in result.items()} == {"score": float, "label": str}
    assert result == pipe((a, b)) == pipe([a, b]) == pipe({"text": a, "text_pair": b}) == pipe(a, text_pair=b)


def test_a_list_gives_a_list(pipe):
    expected = pipe(PAIRS)
    assert isinstance(expected, list)
    assert expected == pipe(tuple(PAIRS)) == pipe([list(pair) for pair in PAIRS]) == pipe(DATASET.to_list())
    assert expected == pipe(TEXTS, TEXT_PAIRS) == pipe(DATASET["text"], DATASET["text_pair"]) == pipe(COLUMNS)
    assert [len(pipe(PAIRS[:count])) for count in (0, 1, 2)] == [0, 1, 2]
    assert len(pipe(tuple(PAIRS[:2]))) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: DATASET,
        lambda: DATASET.to_iterable_dataset(),
        lambda: KeyPairDataset(DATASET.rename_columns({"text": "q1", "text_pair": "q2"}), "q1", "q2"),
        lambda: (pair for pair in PAIRS),
        lambda: zip(TEXTS, TEXT_PAIRS, strict=True),
        lambda: np.array(PAIRS),
        lambda: pd.DataFrame(COLUMNS).itertuples(index=False),
    ],
)
def test_any_iterable_gives_results_in_order(pipe, make):
    assert list(pipe(make())) == pipe(PAIRS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["退货"], "Row 0, text_pair: the second text is missing"),
        ([{"text": "退货"}], "Row 0, text_pair: missing"),
        ([[{"q1": "退", "q2": "货"}]], "KeyPairDataset"),
        ([["退货", "退款", "发货"]], "Row 0: expected a pair"),
        ([[PAIRS[0], "退货"]], "Row 1: expected a pair"),
        ([[["退", "货"], "退货"]], "Row 1: expected a pair"),
        ([[PAIRS[0], None]], "Row 1: expected a pair"),
        ([[("退", "货", "款")]], "Row 0: expected a pair"),
        ([(None, None)], "Row 0, text: "),
        ([TEXTS, TEXT_PAIRS[1:]], "8 first texts but 7 second"),
    ],
)
def test_input_that_is_not_pairs_is_refused(pipe, arguments, message):
    with pytest.raises(ValueError, match=message):
        pipe(*arguments)


def test_bad_options_are_refused(pipe, checkpoint):
    with pytest.raises(TypeError, match="Unknown option 'top_k'"):
        pipe(PAIRS, top_k=2)
    with pytest.raises(ValueError, match="batch_size must be a positive integer"):
        zhsim.load(checkpoint, batch_size=0)(PAIRS)
    with pytest.raises(ValueError, match="at least 3"):
        pipe(PAIRS, max_length=2)


def test_options_given_to_the_pipeline_hold_until_a_call_overrides_them(checkpoint):
    pipe = pipeline("text-similarity", model=str(checkpoint), batch_size=2, max_length=5)
    batches = record_backbone_batches(pipe.model)
    pipe(PAIRS)
    assert max(mask.shape for mask in batches) == (2, 5)
    assert scores(pipe(PAIRS, truncation=False)) == pytest.approx(scores(zhsim.load(checkpoint)(PAIRS)), abs=1e-5)


def test_an_endless_stream_is_read_lazily(pipe):
    numbers = itertools.count()
    results = pipe((f"{n}天", "退货") for n in numbers)
    assert next(results)["score"] == pytest.approx(pipe("0天", "退货")["score"], abs=1e-5)
    assert next(numbers) <= _WINDOW_ROWS


def test_a_stream_gives_the_rows_before_a_bad_one(pipe):
    results = pipe(iter([*PAIRS, ("退货", None)]))
    assert list(itertools.islice(results, len(PAIRS))) == pipe(PAIRS)
    with pytest.raises(ValueError, match="Row 8, text_pair"):
        next(results)


def test_another_models_tokenizer_is_refused(make_checkpoint, backbones):
    model = AutoModel.from_pretrained(make_checkpoint("hierbert", "xlm-roberta"))
    for folder in (backbones["bert"], make_checkpoint("eramm", "xlm-roberta"), make_checkpoint("hierbert", "bert")):
        with pytest.raises(ValueError, match="does not belong"):
            pipeline("text-similarity", model=model, tokenizer=AutoTokenizer.from_pretrained(folder))


def test_documents_have_their_own_threshold_until_one_is_fitted(make_checkpoint):
    pipe = zhsim.load(make_checkpoint("hierbert", threshold=1, document_threshold=0))
    pairs = [("好" * 149, "退货"), ("好" * 150, "退货"), ("退货", "好" * 150)]
    assert [result["label"] for result in pipe(pairs)] == ["different", "similar", "similar"]
    threshold = pipe.fit_threshold([("退货", "退货"), pairs[1]], [1, 0])
    assert pipe.model.config.threshold_for(150) == threshold
    assert pipe(pairs[1])["label"] == "different"


@pytest.mark.parametrize(
    ("labels", "message"),
    [([1] * 8, "both similar and different"), ([0, 5], "Row 1"), ([0, 1], "8 pairs but 2 labels")],
)
def test_labels_that_cannot_fit_a_threshold_are_refused(pipe, labels, message):
    with pytest.raises(ValueError, match=message):
        pipe.fit_threshold(PAIRS, labels)


@given(st.lists(st.tuples(st.integers(0, 10).map(lambda n: n / 10), st.booleans()), min_size=1))
def test_no_threshold_is_more_accurate_than_the_fitted_one(rows):
    def correct(threshold):
        return sum((score >= threshold) == label for score, label in rows)

    fitted = best_threshold(*zip(*rows, strict=True))
    assert 0 <= fitted <= 1
    assert correct(fitted) == max(correct(n / 20) for n in range(21))
