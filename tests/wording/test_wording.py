import random
from pathlib import Path

import pytest
from cn2an import an2cn
from hypothesis import given
from hypothesis import strategies as st

from zhsim.convert.tokenizer import character_table
from zhsim.modeling.normalization import Normalizer
from zhsim.wording.differences import contrast, differing_words
from zhsim.wording.equivalence import Wording, first_equivalents
from zhsim.wording.neighbours import nearest_by_wording
from zhsim.wording.ngrams import count_ngrams
from zhsim.wording.notation import with_digits, without_labels
from zhsim.wording.phrasing import canonical, without_courtesies

PAIRS = [line.split("\t") for line in Path(__file__).with_name("pairs.txt").read_text("utf-8").splitlines()[1:]]
PIECES = [
    *"的了吗呢是有不一两十百万点0.,?。()“”《》+- a\n",
    "请问",
    "怎么",
    "什么",
    "能不能",
    "好",
    "退货",
    "分之",
    "第",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


@pytest.fixture(scope="module")
def wording():
    normalize = Normalizer(character_table())
    return lambda text: Wording.of(without_labels(text), normalize(without_labels(text)))


@pytest.mark.parametrize("verdict", "=≠")
def test_only_harmless_differences_make_two_texts_the_same(wording, verdict):
    pairs = [(a, b) for a, given, b in PAIRS if given == verdict]
    expected = [0, 0] if verdict == "=" else [0, 1]
    assert len(pairs) > 40
    for order in (pairs, [pair[::-1] for pair in pairs]):
        assert [pair for pair in order if first_equivalents((wording(t), None) for t in pair) != expected] == []


@given(TEXTS, TEXTS)
def test_any_text_has_a_wording_and_sameness_goes_both_ways(wording, first, second):
    own, other = wording(first), wording(second)
    assert own.text and own.is_same_as(own)
    assert own.is_same_as(other) == other.is_same_as(own)
    assert (first == second) == (differing_words(first, second) == [])


@given(st.integers(0, 10**10))
def test_a_chinese_numeral_is_its_own_number(number):
    assert with_digits(f"有{an2cn(number)}个") == f"有{number}个"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("签收后30天内可以退货吗", "签收后七天内能退货吗", "number"),
        ("12+4等于几", "12-4等于几", "number"),
        ("没有发票能保修吗", "有发票能保修吗", "negation"),
        ("不能退货能换货", "能退货不能换货", "negation"),
        ("怎么开启自动续费", "如何关闭自动续费", "negation"),
        ("北京有门店吗", "上海有门店吗", "name"),
        ("北京到上海的票价", "上海到北京的票价", "name"),
        ("七天内可不可以退货", "我想在7天内申请一下退货", None),
        ("怎么开通会员", "会员如何开启", None),
    ],
)
def test_a_contrast_is_named(first, second, expected):
    assert contrast(canonical(first), canonical(second)) == expected


def test_courtesies_go_and_words_that_look_like_them_stay():
    assert without_courtesies("您好,请问酒吧几点开门呀?谢谢") == "酒吧几点开门"
    assert without_courtesies("请假流程") == "请假流程"
    assert without_courtesies("谢谢") == "谢谢"


def test_the_differing_words_are_found_far_into_a_long_text():
    opening = "甲方应当按期交货。" * 5000
    assert differing_words(f"{opening}货款为300元。", f"{opening}货款为500元。") == [("300", "500")]


def test_ngrams_do_not_run_from_one_text_into_the_next():
    counts = count_ngrams(["退货退货", "退", "", "货退"], 2).toarray()
    assert sorted(counts.T.tolist()) == [[1, 0, 0, 1], [2, 0, 0, 0]]


def test_a_templated_rows_rewording_is_among_its_nearest():
    orders = random.Random(0).sample(range(10**5, 10**6), 3000)
    rows = [f"订单{order}已发货请注意查收" for order in orders]
    found = nearest_by_wording([f"你的订单{order}已经发货注意查收" for order in orders[:100]], rows, 2)
    assert found.positions[:, 0].tolist() == list(range(100))
    assert (found.similarities[:, 0] > found.similarities[:, 1]).all()
