import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

import zhsim
from helpers import contents, kill_zhsim_when, record_backbone_batches, scores, write_csv, zhsim_command
from samples import BAKING, FOOTBALL, TEXT_PAIRS, TEXTS, random_pairs
from zhsim.search import storage
from zhsim.search.phrases import Phrase

BANK = [*TEXT_PAIRS, FOOTBALL, BAKING, *(text for text, _ in random_pairs(30))]
FAQ = [("编号", "问题", "答案"), *((f"{row:03}", text, f"=答{row}") for row, text in enumerate(BANK))]


@pytest.fixture(scope="module")
def model(make_checkpoint):
    return make_checkpoint("hierbert")


@pytest.fixture(scope="module")
def embedder(model):
    return zhsim.load(model)


@pytest.fixture(scope="module")
def reranker(make_checkpoint):
    return make_checkpoint("eramm")


def rows(index):
    return sorted((hit["row"], hit["text"]) for hit in index.search("退货", 10_000, threshold=0))


def test_search_gives_the_best_rows_with_their_columns(model, tmp_path):
    source, folder = write_csv(tmp_path / "faq.csv", FAQ, "gb18030"), tmp_path / "index"
    done = zhsim_command("index", source, "--output", folder, "--model", model)
    assert "has 40 rows: 40 entries, 40 questions" in done.stderr
    index = zhsim.Index(folder)
    for query, alone in zip(TEXTS, index.search_many(TEXTS, 40, threshold=0), strict=True):
        assert scores(alone) == sorted(scores(alone), reverse=True) and len({hit["row"] for hit in alone}) == 40
        assert scores(index.search(query, 3, threshold=0)) == pytest.approx(scores(alone)[:3], abs=1e-4)
    assert index.search(FOOTBALL[:90], 1, threshold=0)[0]["text"] == FOOTBALL
    found = json.loads(zhsim_command("search", folder, "如何申請退貨", "--top-k", 1, "--json").stdout)
    hit = {"row": 1, "text": "如何申请退货", "matched": "如何申请退货", "score": 1, "relevance": 1}
    assert found == [hit | {"fields": {"编号": "000", "答案": "=答0"}}]
    assert "1.0000 如何申请退货\n       编号: 000" in zhsim_command("search", folder, "如何申请退货").stdout
    done = zhsim_command("search", folder, "鱼", "--threshold", 1)
    assert done.stdout == "no match\n" and index.search("鱼", 1, threshold=0)[0]["text"][:5] in done.stderr
    assert "QUERY: the text is blank" in zhsim_command("search", folder, " ").stderr


def test_the_reranker_reads_only_the_query_and_can_only_speak_against_a_row(model, reranker, tmp_path):
    index, plain = zhsim.index(BANK, tmp_path / "a", model, reranker), zhsim.index(BANK, tmp_path / "b", model)
    batches = record_backbone_batches(index.matcher.reranker.model)
    hits, before = (one.search("怎么退款", len(BANK), threshold=0, candidates=len(BANK)) for one in (index, plain))
    assert [len(batch) for batch in batches] == [1]
    hits, before = (sorted(found, key=lambda hit: hit["row"]) for found in (hits, before))
    own = np.array(
        scores(
            index.matcher.reranker(
                [("怎么退款", Phrase.of(normalized).text) for (normalized,) in index.matcher.reranker.read_texts(BANK)]
            )
        )
    )
    changes = logit(np.array(scores(hits)) / 0.98) - logit(np.array(scores(before)) / 0.98)
    assert changes == pytest.approx(own - max(own.max(), 0.5), abs=2e-3) and changes.min() < -0.01
    index.set_threshold(0.4, reranker_weight=0)
    assert scores(index.search("怎么退款", threshold=0)) == pytest.approx(scores(plain.search("怎么退款", threshold=0)))
    assert len(batches) == 1


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.lists(st.sampled_from(BANK[:8]), min_size=1, max_size=6)), max_size=7))
def test_any_run_of_updates_leaves_the_right_rows_and_no_spare_file(embedder, tmp_path_factory, updates):
    folder = tmp_path_factory.mktemp("index")
    index, expected, added = zhsim.index(BANK[:5], folder, embedder), dict(enumerate(BANK[:5], 1)), 5
    reader = zhsim.Index(folder, embedder)
    for is_addition, texts in updates:
        if is_addition:
            assert index.add(texts) == range(added + 1, added + 1 + len(texts))
            expected, added = expected | dict(enumerate(texts, added + 1)), added + len(texts)
        else:
            index.remove(set(texts) & set(expected.values()))
            expected = {row: text for row, text in expected.items() if text not in texts}
        assert rows(reader) == rows(index) == sorted(expected.items())
    assert len(list(folder.glob("shard-*"))) <= len(expected).bit_length()


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".parquet"])
def test_a_table_of_questions_gets_its_answers_or_none(model, tmp_path, suffix):
    index = zhsim.index(write_csv(tmp_path / "faq.csv", FAQ), tmp_path / "index", model)
    index.add([{"问题": "你好", "row": 7}])
    asked = write_csv(tmp_path / "asked.csv", [("score", "问题"), (5, BANK[1]), (4, "😀"), (3, "你好")], "gb18030")
    done = zhsim_command("match", index.folder, asked, "--threshold", 1, "--output", output := tmp_path / f"o{suffix}")
    assert "2 of 3 rows have a match" in done.stderr
    read = {".xlsx": partial(pd.read_excel, dtype=str), ".csv": partial(pd.read_csv, dtype=str)}.get(suffix)
    table = (read or pd.read_parquet)(output).fillna({"match": "", "match_编号": "", "match_答案": ""})
    assert list(table)[:5] == ["score", "问题", "predicted_score", "match_row", "match"]
    assert list(table["match"]) == [BANK[1], "", "你好"] and list(table["match_编号"]) == ["001", "", ""]
    assert table["match_答案"][0] == "'" * (suffix == ".csv") + "=答1" and int(table["predicted_match_row"][2]) == 7
    assert zhsim.match(index, asked, threshold=0) == [hits[0] for hits in index.search_many(table["问题"], threshold=0)]
    write_csv(asked, [("id", "问题"), (1, "退货"), (2, "\u200b")])
    assert "asked.csv, row 3" in zhsim_command("match", index.folder, asked).stderr


def test_the_command_adds_removes_and_replaces(model, reranker, tmp_path):
    def index(table, *flags):
        return zhsim_command(
            "index", write_csv(tmp_path / "rows.csv", table), "--output", tmp_path / "index", *flags
        ).stderr

    index(FAQ[:11], "--model", model, "--reranker", reranker)
    assert "--add, --remove or --replace" in index(FAQ, "--model", model)
    assert "has 40 rows" in index([FAQ[0], *FAQ[11:]], "--add")
    assert "Removed 2 rows" in index([("编号",), ("001",), ("039",)], "--remove", "--by", "编号")
    assert "No row has the 编号 '001'" in index([("编号",), ("001",), ("002",)], "--remove", "--by", "编号")
    assert "has 37 rows" in index([("问题",), ("如何申請退貨",)], "--remove")
    before = contents(tmp_path / "index")
    assert "rows.csv, row 3, text: the text is over" in index([("问题",), ("好",), ("好" * 9000,)], "--add")
    assert contents(tmp_path / "index") == before
    assert "has 3 rows" in index(FAQ[:4], "--replace", "--model", model)
    with pytest.raises(FileExistsError, match="not an index"):
        zhsim.index(BANK, tmp_path, model, replace=True)


def test_a_large_bank_is_searched_through_its_graph(embedder, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_EXACT_INDEX_ROWS", 500)
    texts, queries = zip(*random_pairs(1500, longest=30), strict=True)
    zhsim.index([*texts, *[texts[0]] * 300], tmp_path, embedder)
    index = zhsim.Index(tmp_path, embedder)
    assert len(list(tmp_path.glob("*.usearch"))) == 1

    def recall():
        found, true = (index.search_many(queries[:50], 10, threshold=0, exact=exact) for exact in (False, True))
        assert {len(hits) for hits in found} == {10}
        return np.mean([h["score"] >= t[-1]["score"] - 1e-6 for hits, t in zip(found, true, strict=True) for h in hits])

    assert recall() > 0.97
    index.remove([texts[0]])
    assert recall() > 0.97
    assert index.search(texts[0], 5, threshold=0) == index.search(texts[0], 5, threshold=0, exact=True)


def test_other_models_are_refused_and_a_moved_or_calibrated_one_is_not(model, reranker, make_checkpoint, tmp_path):
    project = tmp_path / "project"
    own, scorer = shutil.copytree(model, project / "model"), shutil.copytree(reranker, project / "reranker")
    zhsim.index(BANK, project / "index", own, scorer)
    zhsim.calibrate(list(zip(TEXTS, TEXT_PAIRS, [1, 0] * 4, strict=True)), scorer)
    folder = project.rename(tmp_path / "moved") / "index"
    assert len(zhsim.Index(folder)) == len(BANK)
    other_head = zhsim.load(reranker)
    other_head.model.head.classifier.weight.data *= 1.1
    for models in ({"model": make_checkpoint("hierbert", scoring=False)}, {"reranker": other_head}):
        with pytest.raises(ValueError, match="built with another model"):
            zhsim.Index(folder, **models)
    shutil.rmtree(folder.parent / "model")
    with pytest.raises(FileNotFoundError, match="`model`"):
        zhsim.Index(folder)
    with pytest.raises(ValueError, match="Give an ERAMM as `reranker`"):
        zhsim.index(BANK, tmp_path / "new", reranker)


def test_a_damaged_or_newer_index_is_refused(embedder, tmp_path):
    zhsim.index(BANK, tmp_path, embedder)
    os.truncate(next(tmp_path.glob("*.arrow")), 1000)
    with pytest.raises(OSError, match="damaged or incomplete"):
        zhsim.Index(tmp_path)
    (tmp_path / "index.json").write_text('{"format_version": 99}')
    with pytest.raises(ValueError, match="Upgrade zhsim"):
        zhsim.Index(tmp_path)


def test_a_killed_update_leaves_the_old_index_and_the_next_one_tidies_up(model, tmp_path):
    folder, more = tmp_path / "index", write_csv(tmp_path / "more.csv", [[a] for a, _ in random_pairs(8000)])
    before = rows(zhsim.index(BANK, folder, model))
    kill_zhsim_when(lambda: len(list(folder.glob("shard-*"))) > 1, "index", more, "--output", folder, "--add")
    index = zhsim.Index(folder)
    assert rows(index) == before
    index.add(["鱼"])
    assert len(list(folder.glob("shard-*"))) == 2


def test_an_update_is_whole_or_absent_before_each_of_its_file_operations(embedder, tmp_path):
    folder, copies = tmp_path / "index", []
    index = zhsim.index(BANK[:4], folder, embedder)
    watching = [True]

    def copy_as_a_kill_would_leave_it(event, arguments):
        if watching[0] and event in ("open", "os.rename", "os.remove") and str(folder) in str(arguments[0]):
            watching[0] = False
            copies.append(shutil.copytree(folder, tmp_path / str(len(copies))))
            watching[0] = True

    before = rows(index)
    sys.addaudithook(copy_as_a_kill_would_leave_it)
    try:
        index.add(BANK[4:8])
    finally:
        watching[0] = False
    assert {tuple(rows(zhsim.Index(Path(copy), embedder))) for copy in copies} == {tuple(before), tuple(rows(index))}
