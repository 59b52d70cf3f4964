import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import zhsim
from helpers import ROOT, scores
from samples import FOOTBALL
from zhsim.convert.tokenizer import character_table
from zhsim.modeling.normalization import Normalizer, comparable

normalize = Normalizer(character_table())

SIMPLIFIED = """
锻炼条件 国家俱乐部 穿着名牌 看着作业 明显着急 鲁迅著 著有三部小说 见微知著 看著名电影 不干隆重的事 乾县 郭子乾
瞭望塔 双重覆盖 来回覆盖 颠覆信念 一片狼藉以后 哪吒 蒜薹 魏徵 於梨华 钢铁炼成 亲手炼制 提炼子项 这项炼钢技术
""".split()  # noqa: SIM905
# Whole words that meet a shared character's rule, or half of one, at either end.
WORDS = """
看 跟 穿着 着手 名牌 作业 著名 著作 显著 原著 干 隆重 乾隆 乾坤 不 回 答 反 双重 覆盖 覆灭 颠覆 核查
信 狼藉 慰藉 以 此 口 国家 俱乐部 俱全 锻炼 炼钢 条件 子 项 手 铁 瞭望 解 明 彷徨 佛 哪吒 蒜薹 的
""".split()  # noqa: SIM905


@pytest.mark.parametrize("text", SIMPLIFIED)
def test_simplified_text_is_not_rewritten(text):
    assert normalize(text) == text


@given(st.lists(st.sampled_from(WORDS)).map("".join))
def test_no_run_of_simplified_words_is_rewritten(text):
    assert normalize(text) == text
    assert normalize("沒" + text.replace("炼", "")) == "没" + text.replace("炼", "")


def test_no_common_character_is_rewritten_on_its_own():
    common = "".join(chr(code) for code in range(0x4E00, 0xA000) if chr(code).encode("gb2312", "ignore"))
    # GB2312 has these for old texts. Simplified spelling uses none of them.
    assert {character for character in common if normalize(character) != character} == set("後摺榘菸谘醣麴麽")


@pytest.mark.parametrize(
    ("traditional", "simplified"),
    [
        ("看著我", "看着我"),
        ("他笑著說", "他笑着说"),
        ("如何回覆", "如何回复"),
        ("國家俱樂部的傢俱", "国家俱乐部的家具"),
        ("鍛鍊條件", "锻炼条件"),
        ("鐵鍊和項鍊", "铁链和项链"),
        ("乾隆喝乾了這杯酒", "乾隆喝干了这杯酒"),
        ("魯迅的著作", "鲁迅的著作"),
        ("位於北京", "位于北京"),
        ("雙重覆蓋", "双重覆盖"),
        ("彷彿", "仿佛"),
        ("⼈⺠⽂学 鲁迅著", "人民文学鲁迅著"),
    ],
)
def test_traditional_text_is_converted(traditional, simplified):
    assert normalize(traditional) == simplified


@pytest.mark.parametrize("archive", ["format_1", "format_2"])
def test_a_released_checkpoint_is_mended_as_it_loads(archive, tmp_path):
    with tarfile.open(ROOT / f"tests/released/{archive}.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    released = zhsim.load(tmp_path / "hierbert").tokenizer.normalize
    assert list(map(released, SIMPLIFIED)) == SIMPLIFIED
    assert released("看 著 項 鍊") == "看着项链"


@given(st.lists(st.sampled_from(["", " ", "\u3000", "  ", "\t", "\xa0\u200b "]), min_size=12, max_size=12))
def test_spaces_beside_chinese_characters_do_not_count(gaps):
    words = ["退款", "多", "久", "能", "到", "账", "，", "看", "著", "7", "天", "。"]
    spaced = "".join(word + gap for word, gap in zip(words, gaps, strict=True))
    assert normalize(spaced).rstrip() == "退款多久能到账,看着7天。"
    sources = normalize.original_offsets(spaced, range(13))
    assert "".join(spaced[offset] for offset in sources) == "".join(words)


def test_other_spaces_still_part_words():
    assert normalize("买 1 2 个 not ebook\n  下一段") == "买1 2个not ebook\n  下一段"
    assert comparable(normalize("研究部\n署")) == comparable(normalize("研究部 署")) == "研究部署"


def test_a_spaced_text_scores_as_the_plain_one(any_pipe):
    plain = "退款多久能到账"
    spaced = " ".join(plain)
    assert any_pipe(spaced, plain)["score"] == 1
    assert scores(any_pipe([(spaced, "运费")])) == scores(any_pipe([(plain, "运费")]))


@pytest.mark.parametrize("padding", [" " * 200, "\n" * 200, "\u3000\r\n" * 90])
def test_white_space_moves_no_threshold_in_the_pipeline_the_index_or_training(padding, make_checkpoint, tmp_path):
    model = make_checkpoint("hierbert", threshold=1, document_threshold=0)
    pipe, index = zhsim.load(model), zhsim.index([f"运费{padding}多少"], tmp_path / "index", model)
    for text in (f"怎么退货{padding}", f"怎么{padding}退货"):
        assert pipe(text, "运费")["label"] == "different" and index.search(text) == []
    assert pipe(FOOTBALL, "运费")["label"] == "similar"
    pairs = [(f"退货{padding}", "运费", 0), ("发票", f"收据{padding}", 1)]
    zhsim.train(model, pairs, tmp_path / "trained", dev=pairs, max_steps=1)
    assert "| Stage | both |" in (tmp_path / "trained/README.md").read_text("utf-8")
