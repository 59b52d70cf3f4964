"""Pages, reports and summaries in Chinese."""

import json
import re

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

import zhsim
from helpers import ROOT, write_csv, zhsim_command
from samples import BAKING, FOOTBALL, contract, learnable_pairs
from zhsim.io.language import current_language

PLACEHOLDER = re.compile(r"%\(\w+\)s|%[sd%]|\{[^{}]*\}")
NOT_ENGLISH = {"F1", "AUC", "ROC", "xlsx", "csv", "txt", "model", "index", "row"}  # the last are in files' names


def messages_in_the_source():
    methods, options = (
        [("**.py", "python"), ("**.html", "jinja2")],
        {"**.html": {"trimmed": "1", "newstyle_gettext": "1", "silent": "0"}},
    )
    return {message for _, _, message, *_ in extract_from_dir(ROOT / "src/zhsim", methods, options) if message}


def test_every_message_is_translated_with_its_placeholders_and_none_is_spare():
    with (ROOT / "src/zhsim/io/messages.zh.po").open("rb") as file:
        catalog = {message.id: message.string for message in read_po(file) if message.id}
    assert {key[:2] if isinstance(key, tuple) else key for key in messages_in_the_source()} == catalog.keys()
    for english, chinese in catalog.items():
        english, chinese = (text[0] if isinstance(text, tuple) else text for text in (english, chinese))
        assert re.search("[一-鿿]", chinese) and sorted(PLACEHOLDER.findall(chinese)) == sorted(
            PLACEHOLDER.findall(english)
        )


@pytest.mark.parametrize(
    ("name", "tag", "language"),
    [("LANG", "zh_CN.UTF-8", "zh"), ("LANGUAGE", "zh_TW:en", "zh"), ("LC_ALL", "de_DE", "en")],
)
def test_the_locale_chooses(monkeypatch, name, tag, language):
    monkeypatch.delenv("LANGUAGE")
    for other in ("LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(other, raising=False)
    monkeypatch.setenv("LANG", "zh_CN.UTF-8" if language == "en" else "en_US.UTF-8")
    monkeypatch.setenv(name, tag)
    assert current_language() == language


@pytest.mark.parametrize(
    "command",
    ["compare --files 甲/1.txt 甲/2.txt", "overlap 甲", "evaluate 对.csv", "evaluate 问.csv --index index"],
)
def test_each_report_has_no_english_left_and_the_same_json(command, make_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").symlink_to(make_checkpoint("hierbert"))
    (tmp_path / "甲").mkdir()
    (tmp_path / "甲/1.txt").write_text(FOOTBALL + contract(1250), "utf-8")
    (tmp_path / "甲/2.txt").write_text(contract(9250) + FOOTBALL + BAKING, "utf-8")
    write_csv(tmp_path / "对.csv", learnable_pairs(12))
    write_csv(tmp_path / "问.csv", [("问题", "答案"), ("退货", "在订单页退"), ("运费", "在订单页退"), ("鱼", "")])
    zhsim.index([{"问题": "怎么退货", "答案": "在订单页退"}, {"问题": "运费", "答案": "十元"}], "index", "model")
    arguments = [*command.split(), "--model", "model", *["--json"] * ("overlap" not in command), "--html"]
    english, chinese = (zhsim_command(*arguments, f"{tag}.html", "--language", tag).stdout for tag in ("en", "zh"))
    assert json.loads(english) == json.loads(chinese)
    page = (tmp_path / "zh.html").read_text("utf-8")
    shown = re.sub(r"<(style|script).*?</\1>|<[^>]*>|&#?\w+;", " ", page, flags=re.DOTALL)
    assert '<html lang="zh">' in page and set(re.findall("[A-Za-z]{3,}", shown)) <= NOT_ENGLISH | {"checkpoint"}
    assert '<html lang="en">' in (tmp_path / "en.html").read_text("utf-8")


def test_a_summary_follows_the_locale_and_the_columns_do_not(make_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    arguments = ["dedup", write_csv(tmp_path / "a.csv", [["退货"], ["退货"]]), "--model", make_checkpoint("hierbert")]
    done = zhsim_command(*arguments)
    assert "共 2 行" in done.stderr and json.loads(done.stdout.splitlines()[1])["duplicate_of"] == "退货"
    assert "--language must be en or zh" in zhsim_command(*arguments, "--language", "fr").stderr
