import json
import random

import docx
import pandas as pd
import pytest
from selenium.webdriver.common.by import By

import zhsim
from helpers import record_backbone_batches, zhsim_command
from samples import BAKING, FOOTBALL, FOOTBALL_AGAIN

PROMPT = "阅读下面的材料，根据要求写作。请结合你的学习和生活经历，"
PROMPT += "写一篇不少于八百字的文章，自拟标题，不要套作，不得抄袭，不得泄露个人信息。"
QUOTE = "古人说：“锲而舍之，朽木不折；锲而不舍，金石可镂。”"
SWIMMING = (
    "去年暑假，我第一次走进游泳馆，连把脸埋进水里都不敢。教练让我扶着池边练习换气，我呛了一口又一口水，真想马上回家。"
    "妈妈没有责备我，只是每天傍晚准时把我送到门口。到了八月底，我终于独自游完了五十米，那一刻我明白了坚持的意义。"
    "如今每当遇到难题，我都会想起那个闷热的夏天，还有池水里淡淡的消毒水气味。"
)
PIANO = (
    "我从六岁开始学钢琴，别的孩子在楼下玩耍时，我却要对着黑白琴键一遍遍地弹音阶。手指磨出了茧，我也曾哭着说不学了。"
    "父亲指着窗外那棵石缝里的小树，什么也没有说。后来我在全市的比赛中获了奖，终于懂得只有坚持才能换来收获。"
    "掌声早已散去，但那段日子教给我的耐心，会陪伴我走过今后的许多年。"
)
SWIMMING_REWORDED = (
    "上一个暑假，我头一回走进游泳馆，就连把脸放进水中也不敢。教练叫我扶住池边练换气，我呛了好几口水，恨不得马上回家。"
    "母亲并未责怪我，只是每天黄昏按时把我送到大门口。八月底的时候，我总算一个人游完五十米，那时我懂得了坚持的意义。"
)


def folder_of(folder, **texts):
    folder.mkdir()
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return folder


def names(pairs):
    return [(pair["document"].partition(".")[0], pair["source"].partition(".")[0]) for pair in pairs]


def opening(text, sentences):
    return "。".join(text.split("。")[:sentences]) + "。"


def test_a_copy_a_part_a_rewording_and_a_patchwork_are_found_in_a_library(default, tmp_path):
    library = folder_of(tmp_path / "library", football=FOOTBALL, baking=BAKING, swimming=SWIMMING + QUOTE)
    essays = folder_of(
        tmp_path / "essays",
        whole="\n".join(BAKING[start : start + 30] for start in range(0, len(BAKING), 30)),
        part=PIANO + opening(FOOTBALL, 3),
        reworded=SWIMMING_REWORDED,
        patchwork=opening(BAKING, 3) + opening(SWIMMING, 3),
        same_subject=FOOTBALL_AGAIN,
        same_quote=QUOTE + PIANO,
    )
    pairs = zhsim.overlap(essays, library, model=default)
    assert set(names(pairs[:2])) == {("whole", "baking"), ("reworded", "swimming")}
    assert set(names(pairs[2:])) == {("patchwork", "baking"), ("patchwork", "swimming"), ("part", "football")}
    assert [pair["coverage"] for pair in pairs[:2]] == [1, 1]
    assert sum(pair["coverage"] for pair in pairs if pair["document"] == "patchwork.txt") == pytest.approx(1)
    assert pairs[-1]["coverage"] == pytest.approx(
        len(opening(FOOTBALL, 3)) / len(PIANO + opening(FOOTBALL, 3)), abs=0.02
    )


def test_a_reworded_passage_is_found_amid_other_text(default, tmp_path):
    folder = folder_of(tmp_path / "essays", a=FOOTBALL + SWIMMING + BAKING, b=PIANO + SWIMMING_REWORDED)
    (pair,) = zhsim.overlap(folder, model=default)
    assert pair["coverage"] == pytest.approx(len(SWIMMING_REWORDED) / len(PIANO + SWIMMING_REWORDED), abs=0.03)


def test_a_template_never_counts_even_when_it_is_filled_in(tiny, tmp_path):
    form = "投标人{}郑重承诺，本公司提交的全部材料真实有效，如有虚假，愿意承担由此产生的一切法律责任。"
    folder = folder_of(
        tmp_path / "bids",
        a=PROMPT + form.format("华北建工") + SWIMMING,
        b=PROMPT + form.format("南方路桥") + PIANO,
        c=PROMPT + form.format("东海机电") + PIANO,
        empty=PROMPT,
        template=PROMPT + form.format("＿＿＿"),
    )
    assert len(zhsim.overlap(folder, model=tiny)) == 10
    (pair,) = zhsim.overlap(folder, ignore=folder / "template.txt", model=tiny)
    assert pair == {"document": "b.txt", "source": "c.txt", "coverage": 1, "source_coverage": 1}


def test_what_two_documents_both_quote_is_no_copy(tiny, tmp_path):
    quotation = opening(FOOTBALL, 3)
    folder = folder_of(tmp_path / "essays", a=f"{PIANO}报道说：“{quotation}”{BAKING}", b=f"“{quotation}”{SWIMMING * 2}")
    assert zhsim.overlap(folder, model=tiny) == []
    (folder / "b.txt").write_text(quotation + SWIMMING * 2, encoding="utf-8")
    assert names(zhsim.overlap(folder, model=tiny)) == [("a", "b")]


def test_a_shared_bibliography_is_no_copy(tiny, tmp_path):
    books = (
        "现代钢琴演奏技巧与教学研究",
        "家庭烘焙原料与工艺大全",
        "青少年游泳训练的理论和方法",
        "足球比赛战术分析基础教程",
    )
    references = "".join(
        f"\n[{n}]王明：《{book}》，北京：高等教育出版社，201{n}年。" for n, book in enumerate(books, 1)
    )
    folder = folder_of(tmp_path / "essays", a=PIANO + BAKING + references, b=SWIMMING + FOOTBALL + references)
    assert zhsim.overlap(folder, model=tiny) == []


def test_english_texts_are_compared_by_their_words(tiny, tmp_path):
    generator = random.Random(0)
    words = ["".join(generator.choices("etaoinshr", k=5)) for _ in range(300)]
    a, b = ([" ".join(generator.choices(words, k=20)) + ". " for _ in range(20)] for _ in range(2))
    folder = folder_of(tmp_path / "essays", a="".join(a), b="".join(b), c="".join(a[:5]))
    assert zhsim.overlap(folder, model=tiny) == [
        {"document": "c.txt", "source": "a.txt", "coverage": 1, "source_coverage": 0.25}
    ]


def test_only_sentences_beside_a_match_are_encoded_and_each_once(model, tmp_path):
    endings = {"a": "天气很好。", "b": "账号被冻结了。", "c": "运费是多少。"}
    folder = folder_of(tmp_path / "essays", other=BAKING, **{name: PIANO + end for name, end in endings.items()})
    pipe = zhsim.load(model, cache_bytes=0)
    batches = record_backbone_batches(pipe.model)
    assert len(zhsim.overlap(folder, model=pipe)) == 3
    assert sum(map(len, batches)) == 3


def test_the_command_lists_what_it_cannot_read_and_goes_on(model, tmp_path):
    folder = folder_of(tmp_path / "essays", a=PIANO, blank=" \n")
    (folder / "二班").mkdir()
    document = docx.Document()
    document.add_paragraph(PIANO + BAKING)
    document.save(folder / "二班" / "a.docx")
    (folder / "broken.docx").write_bytes(b"PK\x03\x04 cut short")
    (folder / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "~$a.docx").write_bytes(b"")
    for _ in range(2):  # its own outputs are no documents
        flags = ["--output", folder / "pairs.xlsx", "--html", folder / "report.html", "--model", model]
        done = zhsim_command("overlap", folder, *flags)
        assert done.stderr.endswith("Documents checked: 2. Pairs that share passages: 1. Files not read: 3.\n")
    pairs, unread = pd.read_excel(folder / "pairs.xlsx", None, engine="openpyxl").values()
    assert pairs.iloc[0, :3].tolist() == ["a.txt", "二班/a.docx", 1]
    assert list(unread["file"]) == ["blank.txt", "broken.docx", "photo.jpg"]
    assert all(name in done.stderr and name in (folder / "report.html").read_text("utf-8") for name in unread["file"])


@pytest.mark.parametrize("suffix", [".json", ".csv", ".parquet", ".xlsx"])
def test_no_copies_make_an_empty_table(tiny, tmp_path, suffix):
    folder, output = folder_of(tmp_path / "essays", a=PIANO, b=SWIMMING, c="好"), tmp_path / f"pairs{suffix}"
    assert zhsim.overlap(folder, output=output, html=tmp_path / "report.html", model=tiny) == []
    read = {".json": lambda file: json.loads(file.read_bytes()), ".csv": pd.read_csv, ".parquet": pd.read_parquet}
    assert len(read.get(suffix, lambda file: pd.read_excel(file, engine="openpyxl"))(output)) == 0


def test_a_file_that_is_in_the_library_too_is_not_its_own_source(tiny, tmp_path):
    folder = folder_of(tmp_path / "essays", a=PIANO, b=PIANO + BAKING)
    assert names(zhsim.overlap(folder / "b.txt", folder, model=tiny)) == [("b", "a")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent", "absent: no such file or folder"),
        ("essays/a.txt", "no two documents to compare. Name a folder of them, or a library with --against"),
        ("essays --ignore absent.txt", "absent.txt: no such file"),
        ("essays --html essays/a.txt", "is the input"),
        ("essays --output pairs.txt", "must end in one of"),
        ("essays --output a.csv --html a.csv", "named for both --output and --html"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_loaded(tmp_path, monkeypatch, arguments, message):
    folder_of(tmp_path / "essays", a=PIANO, b=PIANO)
    monkeypatch.chdir(tmp_path)
    done = zhsim_command("overlap", *arguments.split(), "--model", tmp_path / "no-model")
    assert done.exit_code == 1 and message in done.stderr


def test_a_pair_opens_side_by_side_and_its_text_stays_text(tiny, browser, tmp_path):
    markup = "</template><script>document.title = 'ran'</script>"
    patchwork = f"{markup}\n\n{opening(PIANO, 3)}{FOOTBALL}{opening(BAKING, 3)}"
    folder = folder_of(tmp_path / "essays", **{"a&b": patchwork, "c": BAKING + SWIMMING + PIANO, "d": FOOTBALL})
    zhsim.overlap(folder, html=tmp_path / "report.html", model=tiny)
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.find_element(By.ID, "totals").text.splitlines()[1].startswith("a&b.txt")
    browser.find_elements(By.CSS_SELECTOR, "[data-pair]")[1].click()
    left, right = browser.find_elements(By.TAG_NAME, "article")

    def marked(pane, selector):
        return "".join(span.text for span in pane.find_elements(By.CSS_SELECTOR, selector))

    assert left.text.startswith(markup) and browser.title == "Copied passages"
    assert left.location["y"] == right.location["y"] and left.location["x"] < right.location["x"]
    assert marked(left, ".copied") == opening(PIANO, 3) + opening(BAKING, 3)
    assert marked(right, ".current") == opening(PIANO, 3)
    browser.find_element(By.ID, "next").click()
    assert marked(left, ".current") == marked(right, ".current") == opening(BAKING, 3)
