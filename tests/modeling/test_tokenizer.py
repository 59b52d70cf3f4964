"""The tokenizer, on the real vocabularies of Chinese BERT and multilingual MiniLM."""

import pickle

import pytest
from datasets import Dataset
from hypothesis import assume, given
from hypothesis import strategies as st
from transformers import AutoTokenizer, DataCollatorWithPadding

from samples import PAIRS, TEXT_PAIRS, TEXTS
from zhsim.convert.architectures import find_recipe
from zhsim.convert.tokenizer import convert_tokenizer


@pytest.fixture(scope="module")
def source(architecture):
    return AutoTokenizer.from_pretrained(find_recipe(architecture, None)[1].backbone)


@pytest.fixture(scope="module")
def tokenizer(architecture, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    convert_tokenizer(source, by_sentence=architecture == "hierbert").save_pretrained(folder)
    return AutoTokenizer.from_pretrained(folder)


def ids(tokenizer, text):
    return tuple(tokenizer(text)["input_ids"])


def test_plain_text_keeps_the_backbones_ids(tokenizer, source):
    for text in ("如何申请退货", "iphone 12的电池能用多久?", "他的著作很著名", "乾隆看着什么"):
        assert ids(tokenizer, text) == ids(source, text)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("ＷｉＦｉ密碼", "wifi密码"),
        ("頭髮很乾燥", "头发很干燥"),
        ("我想瞭解怎麼回覆", "我想了解怎么回复"),
        ("看著裡面的項鍊", "看着里面的项链"),
        ("衞生間裏面", "卫生间里面"),
        ("效果顯著", "效果显著"),
        ("⼈⺠⾨", "人民门"),
        ("\ufeff退\u200b货\x00", "退货"),
        ("研究部\r\n署", "研究部\n署"),
        ("cafe\u0301", "café"),
        ("ﾊﾞｽ", "バス"),
    ],
)
def test_spellings_of_one_text_get_the_same_ids(tokenizer, text, plain):
    assert ids(tokenizer, text) == ids(tokenizer, plain)


def test_a_wrapped_line_reads_as_an_unbroken_one(tokenizer):
    line = "新华社北京电，国务院今天召开常务会议，研究部"
    assert ids(tokenizer, f"{line}\n署工作。") == ids(tokenizer, f"{line}署工作。")


def test_different_texts_get_different_ids(tokenizer):
    texts = ["开通VIP", "开通ETC", "10²", "102", "10₂", "1½", "11/2", "①2", "12", "mā", "má", "ma", "\ue000", "\ue001"]
    texts += ["vip😀", "etc😀", "🫠", "🫡", "a" * 150 + "b", "a" * 150 + "c", "什么", "什幺"]
    assert len({ids(tokenizer, text) for text in texts}) == len(texts)


def test_each_simplified_character_has_its_own_ids(tokenizer):
    characters = sorted({tokenizer.normalize(chr(code)) for code in range(0x4E00, 0xA000)})
    assert len(set(map(tuple, tokenizer(characters)["input_ids"]))) == len(characters) > 17_000


@given(text=st.lists(st.text(max_size=5) | st.sampled_from(["</s>", "<unk>", "[SEP]", "[UNK]", "<mask>"])).map("".join))
def test_no_text_yields_a_special_or_unknown_token(tokenizer, text):
    assume(tokenizer.normalize(text).strip())
    assert not set(tokenizer.encode(text, add_special_tokens=False)) & set(tokenizer.all_special_ids)


def test_normalising_twice_changes_nothing(tokenizer):
    folded = "|".join(tokenizer.normalize.characters.values())
    assert [pair for pair in zip(folded, tokenizer.normalize(folded), strict=True) if pair[0] != pair[1]] == []


def test_token_type_ids_give_the_side_and_the_sentence(tokenizer):
    def length(text):
        return len(ids(tokenizer, text))

    first = [0] * length("你好。") + [2] * length("再见") if tokenizer.by_sentence else [0] * length("你好。再见")
    assert tokenizer("你好。再见", "谢谢")["token_type_ids"] == first + [1] * length("谢谢")


def test_every_way_of_passing_a_batch_gives_the_same_rows(tokenizer):
    expected, dataset = tokenizer(TEXTS, TEXT_PAIRS), Dataset.from_dict({"a": TEXTS, "b": TEXT_PAIRS})
    assert expected == tokenizer(PAIRS) == tokenizer(dataset["a"], dataset["b"])
    assert expected["input_ids"] == [tokenizer(*pair)["input_ids"] for pair in PAIRS]
    assert expected == pickle.loads(pickle.dumps(tokenizer))(PAIRS)


def test_the_stock_collator_pads_the_rows(tokenizer):
    collated = DataCollatorWithPadding(tokenizer)([tokenizer(*pair) for pair in PAIRS])
    assert {name: column.tolist() for name, column in collated.items()} == dict(tokenizer(PAIRS, padding=True))


@given(first=st.integers(1, 30), second=st.integers(1, 30), max_length=st.integers(6, 90))
def test_truncation_fits_max_length_and_treats_both_sides_alike(tokenizer, first, second, max_length):
    def sides(a, b):
        row = tokenizer(a, b, truncation=True, max_length=max_length, padding="max_length")
        assert len(row["input_ids"]) == max_length
        tokens = list(zip(row["input_ids"], row["token_type_ids"], row["attention_mask"], strict=True))
        return [[token for token, kind, real in tokens if real and kind % 2 == side] for side in (0, 1)]

    a, b = "好的。" * first, "退货" * second
    assert sides(a, b) == sides(b, a)[::-1]
    assert all(side[-1] == tokenizer.sep_token_id for side in sides(a, b))


def test_only_second_spares_the_first_text(tokenizer):
    row = tokenizer("退货" * 10, "密码" * 50, truncation="only_second", max_length=40)
    assert (len(row["input_ids"]), row["token_type_ids"].count(0)) == (40, len(ids(tokenizer, "退货" * 10)))


def test_what_is_not_supported_is_refused(tokenizer):
    with pytest.raises(ValueError, match="does not support return_overflowing_tokens"):
        tokenizer("退货", return_overflowing_tokens=True)
    with pytest.raises(ValueError, match="list of 8 texts"):
        tokenizer(TEXTS, TEXT_PAIRS[1:])
    with pytest.raises(ValueError, match="Row 0, text_pair: the text is blank"):
        tokenizer("退货", "")
