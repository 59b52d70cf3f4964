import csv
import json
import sys

import openpyxl
import pandas as pd
import pytest

import zhsim
from helpers import kill_zhsim_when, record_backbone_batches, run, scores, write_csv, zhsim_command
from samples import PAIRS, random_pairs

AWKWARD = [
    ("=1+1", "007"),
    ("NA", "第一行\n第二行"),
    ("<r>退货</r>", "@退款"),
    ("-5", "{=A1}"),
    ("http://a.cn", "_x000D_"),
]
READERS = {
    ".csv": lambda path: pd.read_csv(path, keep_default_na=False),
    ".tsv": lambda path: pd.read_csv(path, sep="\t", keep_default_na=False),
    ".xlsx": lambda path: pd.read_excel(path, engine="openpyxl", keep_default_na=False),
    ".jsonl": lambda path: pd.read_json(path, lines=True),
    ".json": pd.read_json,
    ".parquet": pd.read_parquet,
}


@pytest.fixture(scope="module")
def model(make_checkpoint):
    return make_checkpoint("eramm")


@pytest.mark.parametrize("suffix", READERS)
def test_the_output_has_the_input_rows_in_order(model, suffix, tmp_path):
    records = [{"id": n, "句子1": a, "句子2": b, "label": "是"} for n, (a, b) in enumerate(PAIRS)]
    pipe, output = zhsim.load(model), tmp_path / f"out{suffix}"
    assert zhsim.score(records, output, pipe) == len(PAIRS)
    results = [{"score": pytest.approx(r["score"]), "predicted_label": r["label"]} for r in pipe(PAIRS)]
    assert READERS[suffix](output).to_dict("records") == [a | b for a, b in zip(records, results, strict=True)]
    assert list(tmp_path.iterdir()) == [output]


def test_standard_input_to_standard_output(checkpoint):
    content = "".join(f"{a}\t{b}\t\n" for a, b in PAIRS).encode("gb18030")
    done = zhsim_command("score", "-", "--model", checkpoint, input=content)
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [list(row) for row in rows] == [["text", "text_pair", "score", "label"]] * len(PAIRS)
    assert scores(rows) == pytest.approx(scores(zhsim.load(checkpoint)(PAIRS)), abs=1e-6)
    assert "Scoring" in done.stderr


def test_texts_stay_text_in_a_spreadsheet(model, tmp_path):
    records = [{"text": a, "text_pair": b, "=id": 12345678901234567890} for a, b in AWKWARD]
    zhsim.score(records, tmp_path / "out.xlsx", model)
    zhsim.score(records, tmp_path / "out.csv", model)
    zhsim.score(records, tmp_path / "out.parquet", model)
    assert set(pd.read_parquet(tmp_path / "out.parquet")["=id"]) == {"12345678901234567890"}
    header, *cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {cell.data_type for row in (header, *cells) for cell in row[:3]} == {"s"}
    assert {row[2].value for row in cells} == {"12345678901234567890"}
    assert [
        (row["text"], row["text_pair"]) for row in zhsim.read_pairs(tmp_path / "out.xlsx", labelled=False)
    ] == AWKWARD
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:3] == ["\ufefftext", "text_pair", "'=id"]
    assert [row[:2] for row in rows[:4]] == [
        ["'=1+1", "007"],
        [*AWKWARD[1]],
        ["<r>退货</r>", "'@退款"],
        ["-5", "{=A1}"],
    ]


def test_a_killed_run_resumes(make_checkpoint, tmp_path):
    model, pairs = make_checkpoint("hierbert"), random_pairs(9000, longest=8)
    source, output, journal = write_csv(tmp_path / "in.csv", pairs), tmp_path / "out.csv", tmp_path / "out.csv.partial"
    output.write_text("earlier")
    kill_zhsim_when(
        lambda: journal.exists() and journal.stat().st_size > 30_000,
        "score",
        source,
        "--model",
        model,
        "--output",
        output,
    )
    assert output.read_text() == "earlier"
    journal.write_bytes(killed := journal.read_bytes()[:-3])
    pipe = zhsim.load(model, cache_bytes=0)
    batches = record_backbone_batches(pipe.model)
    expected = scores(pipe(pairs))
    whole = sum(map(len, batches))

    def sentences_read(source):
        batches.clear()
        zhsim.score(source, output, pipe)
        return sum(map(len, batches))

    assert sentences_read(source) < 0.9 * whole
    assert list(pd.read_csv(output)["score"]) == pytest.approx(expected, abs=1e-5)
    assert sorted(tmp_path.iterdir()) == [source, output]

    journal.write_bytes(killed)  # what was scored for other texts is not reused
    zhsim.score(pairs[::-1], output, pipe)
    assert list(pd.read_csv(output)["score"]) == pytest.approx(expected[::-1], abs=1e-5)
    journal.write_bytes(killed)  # nor what other weights scored
    pipe.model.backbone.embeddings.LayerNorm.bias.data += 1
    assert sentences_read(source) == whole


@pytest.mark.parametrize(
    ("text", "output", "message"),
    [
        ("\u200b", "out.csv", "in.csv, row 9, text_pair: the text is blank"),
        ("退" * 9000, "out.csv", "in.csv, row 9, text_pair: the text is over this model's limit"),
        (" " * 40_000 + "退", "out.xlsx", "in.csv, row 9: an xlsx cell holds"),
        ("退", "out.txt", "must end in one of .csv"),
        ("退", "in.csv", "is the input"),
        ("退", "link.csv", "is the input"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_input_stops_the_command_before_any_work(model, text, output, message, tmp_path):
    source = write_csv(tmp_path / "in.csv", [*PAIRS, ("退货", text)])
    (tmp_path / "link.csv").symlink_to(source)
    before = source.read_bytes()
    done = zhsim_command("score", source, "--model", model, "--output", tmp_path / output)
    assert (done.exit_code, message in done.stderr, "Scoring" in done.stderr) == (1, True, False), done.stderr
    assert (source.read_bytes(), len(list(tmp_path.iterdir()))) == (before, 2)


def test_redirected_input_is_not_overwritten(model, tmp_path):
    source = write_csv(tmp_path / "in.csv", PAIRS)
    done = run(
        "sh",
        "-c",
        f'"{sys.executable}" -m zhsim score - --model "{model}" --output in.csv < in.csv',
        cwd=tmp_path,
        check=False,
    )
    assert "is the input" in done.stderr
    assert len(pd.read_csv(source).columns) == 2
