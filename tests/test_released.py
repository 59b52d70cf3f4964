"""Checkpoints, exports and indexes that earlier releases saved. Never remake these files."""

import json
import tarfile

import pytest

import zhsim
from helpers import ROOT, assert_same_results, contents


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/released/format_*.tar.xz")), ids=lambda path: path.name)
def test_a_released_checkpoint_keeps_its_scores_and_saves_in_todays_format(archive, architecture, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text("utf-8"))[architecture]
    pipe = zhsim.load(tmp_path / architecture)
    assert_same_results(pipe(expected["pairs"]), expected["results"])
    pipe.save_pretrained(tmp_path / "again")
    again = zhsim.load(tmp_path / "again")
    assert_same_results(again(expected["pairs"]), expected["results"])
    assert again.model.config.format_version == type(again.model.config)().format_version


def test_a_released_export_keeps_its_results_and_an_index_its_rows(tmp_path):
    with tarfile.open(ROOT / "tests/released/format_2.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text("utf-8"))
    assert_same_results(zhsim.load(tmp_path / "export")(expected["export"]["pairs"]), expected["export"]["results"])
    index = zhsim.Index(tmp_path / "index")
    found = index.search(expected["index"]["query"], 20, threshold=0)
    rows = [{hit["row"]: (hit["text"], hit["fields"]) for hit in hits} for hits in (found, expected["index"]["hits"])]
    assert rows[0] == rows[1]
    assert index.add(["怎么退货"]) == range(18, 19)


@pytest.mark.parametrize("name", ["index_1", "index_2"])
def test_an_index_with_spaced_rows_searches_as_a_new_one_does(name, tmp_path):
    """Both hold the same rows, from two tables, with the second removed. Their models are those of format_2."""
    for archive in ("format_2", "indexes"):
        with tarfile.open(ROOT / f"tests/released/{archive}.tar.xz") as files:
            files.extractall(tmp_path, filter="data")
    rows = {1: "退 款 多 久 能 到 账", 3: "运费是多少", 4: "锻炼条件", 5: "如何 开通 VIP"}
    faq = [{"text": text, "answer": str(row)} for row, text in rows.items()]
    new = zhsim.index(faq, tmp_path / "new", tmp_path / "hierbert", tmp_path / "eramm")
    expected = {hit["text"]: hit["relevance"] for hit in new.search("退款几天到账", threshold=0)}
    for index in (zhsim.Index(tmp_path / name), zhsim.Index(tmp_path / name)):
        hits = sorted(index.search("退款几天到账", threshold=0), key=lambda hit: hit["row"])
        assert {hit["row"]: hit["text"] for hit in hits} == rows
        assert {hit["text"]: hit["relevance"] for hit in hits} == pytest.approx(expected, abs=1e-4)
        assert [hit["fields"] for hit in hits] == [{"answer": "1"}, {"answer": "3"}, {"answer": "4"}, {"reply": "5"}]
        assert index.field_names == ["answer", "reply"]
    assert json.loads((tmp_path / name / "index.json").read_text())["format_version"] == 3


def test_an_index_of_an_earlier_default_model_is_encoded_again(default, tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests/released/default_index.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    folder, before = tmp_path / "index", contents(tmp_path / "index")
    monkeypatch.setattr("zhsim.search.matcher.as_pipeline", lambda _: default)

    def check(index):
        (hit,) = index.search("快递费谁来出")
        assert (hit["row"], hit["text"], hit["matched"]) == (3, "运费是多少", "快递费谁出")
        assert hit["fields"] == {"编号": "003", "相似问": "包邮吗##快递费谁出", "答案": "满99元包邮。"}
        assert len(index) == 3 and index.search("怎么修改密码") == []

    with monkeypatch.context() as read_only:
        read_only.setattr("os.access", lambda *_: False)
        check(zhsim.Index(folder))
    with monkeypatch.context() as failing:
        failing.setattr("zhsim.search.storage.flush_to_disk", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            zhsim.Index(folder)
    assert contents(folder) == before
    check(zhsim.Index(folder))
    migrated = contents(folder)
    check(index := zhsim.Index(folder))
    assert contents(folder) == migrated != before
    assert index.add(["你好"]) == range(5, 6)


def test_retired_settings_are_dropped_when_off_and_keep_their_effect_when_on(tmp_path):
    with tarfile.open(ROOT / "tests/released/format_2.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    folder, text = tmp_path / "hierbert", "你好。谢谢。怎么退货。运费是多少邮费怎么算。"

    def saved_again(weigh_by_rarity, passage_characters):
        settings = {"config.json": {"weigh_by_rarity": weigh_by_rarity}}
        settings["tokenizer_config.json"] = {"passage_characters": passage_characters, "unsplit_characters": 0}
        for name, changes in settings.items():
            (folder / name).write_text(json.dumps(json.loads((folder / name).read_text("utf-8")) | changes))
        zhsim.load(folder).save_pretrained(tmp_path / "again")
        saved = "".join((tmp_path / "again" / name).read_text("utf-8") for name in settings)
        segments = zhsim.load(tmp_path / "again").tokenizer.segment([text])[0]
        return "weigh_by_rarity" in saved, "passage_characters" in saved, len(segments)

    assert saved_again(True, 8) == (True, True, 3)
    assert saved_again(False, 0) == (False, False, 4)
    for name in ("weigh_by_rarity", "passage_characters"):
        with pytest.raises(ValueError, match=f"no setting '{name}'"):
            zhsim.from_backbone("hierbert", tmp_path / "new", **{name: 1})
