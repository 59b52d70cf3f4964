import csv
import gzip
import json
import os
import threading

import datasets
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers import run_python, write_csv
from samples import PAIRS
from stand_in_hub import stand_in_hub
from zhsim import read_document, read_pairs, read_texts
from zhsim.search.bank import Bank

HEADER = ("sentence1", "sentence2", "label")
ROWS = [
    ("怎么退货", "如何申请退货", 1),
    ("NA", "007", 0),
    ("你好,在吗", '他说"好"', 0),
    ("第一行\n第二行", "null", 1),
    ("甲;乙", "=1+1", 0),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def rows_of(source, **options):
    columns = read_pairs(source, **options).remove_columns("origin")[:]
    return list(zip(*columns.values(), strict=True))


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def write_workbook(path, *sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"表{number}")
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


LAYOUTS = {
    "header": [HEADER, *ROWS],
    "no header": ROWS,
    "Chinese header": [("句子1", "句子2", "标签"), *ROWS],
    "spaced header": [(" Text A", "Text_B ", "Label"), *ROWS],
    "title": [("客服问题对",), (), HEADER, *ROWS],
    "padded title": [("导出时间", "2026-01-01", ""), HEADER, *ROWS],
    "title and no header": [("客服问题对",), (), *ROWS],
    "empty rows": [(), HEADER, *ROWS[:2], (), ("", "", ""), *ROWS[2:], ("", " ", "")],
    "reversed": [row[::-1] for row in [HEADER, *ROWS]],
    "label first": [(label, a, b) for a, b, label in ROWS],
    "numbered": [(number, *row) for number, row in enumerate(ROWS, 1)],
    "shifted": [("", *row) for row in [HEADER, *ROWS]],
    "trailing separator": [(*row, "") for row in [HEADER, *ROWS]],
    "Quora": [("id", "qid1", "qid2", "question1", "question2", "is_duplicate"), *((7, 1, 0, *row) for row in ROWS)],
    "only the label is known": [("原句", "改写", "是否相似"), *ROWS],
    "scored": [(*HEADER, "score"), *((*row, 0.3) for row in ROWS)],
}


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_reads_the_same_in_each_layout(layout, delimiter, tmp_path):
    if delimiter == "xlsx":
        assert rows_of(write_workbook(tmp_path / "a.xlsx", LAYOUTS[layout])) == ROWS
    else:
        assert rows_of(write_csv(tmp_path / "a.csv", LAYOUTS[layout], delimiter=delimiter)) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("copies", [1, 12_000])  # the second is longer than the sample that the encoding is told from
def test_each_encoding(encoding, copies, tmp_path):
    rows = [*ROWS, ("😊" * 9, "上", 1)] * copies
    header = ("\ufeff" * (encoding == "utf-16-be") + HEADER[0], *HEADER[1:])
    assert rows_of(write_csv(tmp_path / "a.csv", [header, *rows], encoding)) == rows


@pytest.mark.parametrize("dialect", [{"quoting": csv.QUOTE_ALL}, {"lineterminator": "\r", "quoting": csv.QUOTE_ALL}])
def test_dialects(dialect, tmp_path):
    assert rows_of(write_csv(tmp_path / "a.TXT", [HEADER, *ROWS], **dialect)) == ROWS


JSON_FORMS = {
    "lines": "\n\n".join(json.dumps(record) for record in RECORDS),
    "list": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "wrapped": json.dumps({"version": 1, "data": RECORDS}),
    "lists": json.dumps(ROWS),
    "columns": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    **{orient: pd.DataFrame(RECORDS).to_json(orient=orient) for orient in ("columns", "index", "split")},
}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a"])
@pytest.mark.parametrize("form", JSON_FORMS)
def test_json(form, name, tmp_path):
    assert rows_of(write(tmp_path / name, JSON_FORMS[form], "utf-8-sig")) == ROWS


def test_parquet_gzip_saved_data_sets_and_python_objects(tmp_path):
    frame, dataset = pd.DataFrame(RECORDS), datasets.Dataset.from_list(RECORDS)
    frame.to_parquet(tmp_path / "a.parquet")
    dataset.save_to_disk(tmp_path / "saved")
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(JSON_FORMS["lines"].encode()))
    files = [tmp_path / name for name in ("a.parquet", "saved", "a.jsonl.gz")]
    for source in [*files, frame, dataset, RECORDS, ROWS, iter(ROWS), read_pairs(ROWS)]:
        assert rows_of(source) == ROWS


def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_csv, args=(tmp_path / "pipe", ROWS)).start()
    assert rows_of(tmp_path / "pipe") == ROWS


def test_a_hub_data_set(tmp_path):
    code = """
import json, pytest, zhsim
print(json.dumps(zhsim.read_pairs("user/pairs:test")[:]["text"]))
pytest.raises(ValueError, zhsim.read_pairs, "user/pairs").match("has the splits train, test")
"""
    with stand_in_hub() as hub:
        splits = {"train": RECORDS[:2], "test": RECORDS[2:]}
        hub.repos["user/pairs"].files = {f"{s}.parquet": pd.DataFrame(rows).to_parquet() for s, rows in splits.items()}
        done = run_python(code, cwd=tmp_path, HF_HOME=tmp_path, **hub.environment)
    assert json.loads(done.stdout) == [text for text, *_ in ROWS[2:]]


def test_classes_are_read_by_name():
    dataset = datasets.Dataset.from_list(RECORDS).cast_column("label", datasets.ClassLabel(names=["相似", "不相似"]))
    assert rows_of(dataset) == [(a, b, 1 - label) for a, b, label in ROWS]


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_stray_quotes_are_text(delimiter, tmp_path):
    rows = [('"什么时候开通', "借不到", 0), ("运费", '"包邮"吗', 1), ('5"屏幕', "退货", 0), ("发票", '"没有结尾', 1)]
    assert rows_of(write(tmp_path / "a.txt", "".join(delimiter.join(map(str, r)) + "\n" for r in rows))) == rows


def test_a_stray_quote_beside_a_cell_with_a_line_break(tmp_path):
    file = write(tmp_path / "a.tsv", '"退货\t退款\t0\n"第一行\n第二行"\t运费\t1\n')
    assert rows_of(file) == [('"退货', "退款", 0), ("第一行\n第二行", "运费", 1)]


def test_two_stray_quotes_never_merge_rows(tmp_path):
    text = '"退货,退款,0\n运费,邮费,1\n发票",收据,0\n'
    rows = [('"退货', "退款", 0), ("运费", "邮费", 1), ('发票"', "收据", 0)]
    assert rows_of(write(tmp_path / "a.tsv", text.replace(",", "\t"))) == rows
    with pytest.raises(ValueError, match=r"a\.csv, row 1: .* `quotes=False`"):
        read_pairs(write(tmp_path / "a.csv", text))
    assert rows_of(tmp_path / "a.csv", quotes=False) == rows
    assert rows_of(tmp_path / "a.csv", quotes=True) == [("退货,退款,0\n运费,邮费,1\n发票", "收据", 0)]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["TRUE", "false"], [1, 0]),
        (["是", " 否"], [1, 0]),
        (["相似", "不相似"], [1, 0]),
        (["1.0", "０"], [1, 0]),
        ([1, -1], [1, 0]),
        ([0, 3, 5], [0, 0.6, 1]),
        ([1, 3, 5], [0, 0.5, 1]),
        ([0.25, 0.5], [0.25, 0.5]),
    ],
)
def test_labels(labels, expected, tmp_path):
    file = write_csv(tmp_path / "a.csv", [(*pair, label) for pair, label in zip(PAIRS, labels, strict=False)])
    assert [label for *_, label in rows_of(file)] == expected


def test_texts_that_are_numbers(tmp_path):
    assert rows_of(write(tmp_path / "a.csv", "007,008,1\n110,119,0\n")) == [("007", "008", 1), ("110", "119", 0)]
    assert rows_of(write_workbook(tmp_path / "a.xlsx", [HEADER, (10086, 1.5, True)])) == [("10086", "1.5", 1)]


def test_a_text_that_is_also_a_column_name_is_data():
    for rows in ([("标签", "商标"), ("问题", "疑问")], [("标签", "问题", 1), ("运费", "答案", 0)]):
        assert rows_of(rows) == rows


def test_flags(tmp_path):
    file = write_csv(
        tmp_path / "a.csv", [("备注", "乙", "甲", "级"), ("好", "邮费", "运费", 3), ("", "退款", "退货", 0)], "gb18030"
    )
    expected = [("运费", "邮费", 0.75), ("退货", "退款", 0)]
    assert rows_of(file, text_column="甲", pair_column="乙", label_column="级", top_grade=4) == expected
    assert rows_of(file, text_column=3, pair_column="2", label_column=4, header_row=1, top_grade=4) == expected
    assert rows_of(write(tmp_path / "b.csv", "運費/郵費\n", "big5"), encoding="big5", delimiter="/") == [
        ("運費", "郵費")
    ]
    assert rows_of(write_workbook(tmp_path / "a.xlsx", [PAIRS[0]], ROWS), sheet="表1") == ROWS


TOP = "sentence1,sentence2,label\n退货,退款,0\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("sentence1,sentence2,label\n", "no rows below its header"),
        (TOP + "\n运费,邮费\n", "row 4: expected 3 cells, but it has 2"),
        (TOP + "运费,你好,邮费,1\n", "row 3: expected 3 cells, but it has 4"),
        (TOP + "运费, ,1\n", "row 3, sentence2: the text is missing"),
        (TOP + "运费,邮费,\n", "row 3, label: the label is missing"),
        (TOP + "运费,邮费,也许\n", "row 3, label: the label is '也许'"),
        (TOP + "运费,邮费,nan\n", "row 3, label: the label is 'nan'"),
        (TOP + "运费,邮费,-1\n", "row 3: the label is -1"),
        (TOP + "运费,邮费,1\n发票,收据,11\n", "row 4: the label is 11, and nearly all others are 0 or 1"),
        (TOP + TOP, "row 3: the header is repeated"),
        ("退货,退款,1\n运费,邮费,2\n", "either of 1 and 2"),
        ("运费,邮费,1\n" + TOP, "row 1: this looks like data"),
        ("甲,乙,丙\n退货,退款,0\n运费,邮费,1\n", "row 1: .* `header_row=1`"),
        ("退货,,\n运费,邮费,1\n", "row 1, column 2: the text is missing"),
        ("退货,退款,运费\n", "several columns could hold the two texts"),
        ("退货\n退款\n", "too few columns"),
        ("1,退货,1\n2,退款,0\n3,运费,1\n", "too few columns"),
        ("sentence1,备注,label\n退货,好,1\n", "'sentence1' has no partner"),
        ("sentence2,label\n退货,1\n", "'sentence2' has no partner"),
        ("退货,退款,售后\n答案,结果,其他\n运费,邮费,物流\n", "row 1: this looks like data"),
        ("text1,text2,q1,q2\n退货,退款,运费,邮费\n", "several places"),
        ("text1,text2,label,标签\n退货,退款,1,0\n", "several columns .* `label_column`"),
        ("退货,退款;运费\n", "`delimiter`"),
        ("退货,1\n退款,0\n", "too few columns"),
        ("301,退货,退款\n17,运费,邮费\n", "no column of labels"),
        ("退货,退款\n", "no column of labels"),
        ('{"text": "退货", "text_pair": "退款", "label": 1}\n{"text": \n', "row 2: not valid JSON"),
        ('{"text": "退货", "text_pair": "退款", "label": 1}\n[1]\n', "row 2: expected a record like the others"),
        ('[{"text": "退货", "text_pair": null, "label": 1}]', "row 1, text_pair: the text is missing"),
        ('[{"text": "退货", "text_pair": ["退款"], "label": 1}]', "row 1, text_pair: expected text"),
        ('[{"text": "退货", "text_pair": "\\ud83d", "label": 1}]', "row 1: .* lone surrogate"),
        (json.dumps({"train": RECORDS, "test": RECORDS}), "several lists"),
        ("PK\x03\x04 cut short", "not a workbook"),
        ("PAR1 cut short", "damaged or incomplete Parquet"),
        ("%PDF-1.7", "not plain text"),
    ],
)
def test_an_error_names_the_file_the_row_and_the_cause(content, message, tmp_path):
    with pytest.raises(ValueError, match=f"pairs.txt.*{message}"):
        read_pairs(write(tmp_path / "pairs.txt", content), labelled=True)


def test_a_workbooks_rows_are_numbered_as_excel_shows_them(tmp_path):
    with pytest.raises(ValueError, match="row 5, sentence2"):
        read_pairs(
            write_workbook(tmp_path / "a.xlsx", [(), (), (None, *HEADER), (None, *ROWS[0]), (None, "退货", None, 1)])
        )
    assert rows_of(write_workbook(tmp_path / "a.xlsx", [("说明",)], ROWS)) == ROWS
    with pytest.raises(ValueError, match=r"several sheets \(表0, 表1\)"):
        read_pairs(write_workbook(tmp_path / "a.xlsx", ROWS, ROWS))


@given(st.lists(st.text("問題密碼退货ＷＩＦＩ联通é😀a1", min_size=1, max_size=6), min_size=1, max_size=3))
@example(["問題", "ＷＩＦＩ密碼"])
@example(["c"])
def test_valid_utf8_is_utf8_however_short(tmp_path_factory, lines):
    file = write(tmp_path_factory.getbasetemp() / "tiny.txt", "\n".join(lines) + "\n" * (len(lines) - 1))
    assert read_texts(file)[:]["text"] == read_document(file).split() == lines


def test_big5_is_not_taken_for_gbk(tmp_path):
    rows = [("怎麼申請退貨", "運費是多少", 0), ("忘記密碼了怎麼辦", "如何重設密碼", 1)]
    assert rows_of(write_csv(tmp_path / "a.csv", rows, "big5")) == rows


def test_a_json_document_may_be_one_line_longer_than_a_row_may_be(tmp_path, monkeypatch):
    monkeypatch.setattr("zhsim.io.text_files._MAX_LINE_CHARACTERS", 100)
    assert rows_of(write(tmp_path / "a.json", JSON_FORMS["list"])) == ROWS


def test_a_late_change_of_encoding_is_an_error(tmp_path):
    file = tmp_path / "a.csv"
    file.write_bytes("退货,退款,0\n".encode() * 100_000 + "运费,邮费,1\n".encode("gbk"))
    with pytest.raises(ValueError, match="cannot be read as utf-8"):
        read_pairs(file)


@pytest.mark.parametrize("name", ["data/train.csv", "train", "a/b/c"])
def test_a_mistyped_path_is_not_taken_for_a_hub_data_set(name):
    with pytest.raises(FileNotFoundError, match="no such file"):
        read_pairs(name)


def test_single_texts_from_a_column_lines_or_a_folder(tmp_path):
    texts = ["你好,在吗", '"退货']
    folder = tmp_path / "documents"
    (folder / "more").mkdir(parents=True)
    write(folder / "a.txt", texts[0], "gb18030")
    write(folder / "more" / "b.md", texts[1], "utf-16")
    write(folder / ".DS_Store", "")
    table = write_csv(
        tmp_path / "faq.csv", [("序号", "问题", "答案"), *((n, text, "好") for n, text in enumerate(texts))]
    )
    for source in (folder, table, write(tmp_path / "lines.txt", "\r\n\r\n".join(texts)), texts):
        assert read_texts(source)[:]["text"] == texts
    assert read_texts(folder)[0]["origin"] == str(folder / "a.txt")


def test_a_folder_of_pairs(tmp_path):
    write_csv(tmp_path / "1.txt", ROWS[:2], delimiter="\t")
    write_csv(tmp_path / "2.txt", [HEADER, *ROWS[2:]])
    assert rows_of(tmp_path) == ROWS
    write_csv(tmp_path / "test.csv", ROWS)
    with pytest.raises(ValueError, match=r"test\.csv is not a \.txt"):
        read_pairs(tmp_path)


@pytest.mark.parametrize(
    "header", [("题号", "题干", "选项A"), ("工单号", "用户提问", "渠道"), ("题目", "问题", "备注")]
)
def test_a_question_banks_column_is_known_by_name(tmp_path, header):
    file = write_csv(
        tmp_path / "bank.csv", [header, ("甲一", "怎么退货", "电话"), ("乙二", "运费是多少", "网页")], "gbk"
    )
    assert list(read_texts(file)["text"]) == ["怎么退货", "运费是多少"]


def test_an_answer_merged_over_several_questions_belongs_to_each(tmp_path):
    book = openpyxl.Workbook()
    rows = [("常见问题表",), ("问题", "答案"), ("退货", "点击退货"), ("如何退货",), (), ("发票",), ("运费", "包邮")]
    for row in rows:
        book.active.append([None, *row])
    for cells in ("B1:C1", "C3:C5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "faq.xlsx")
    read = [list(record.cells) for record in Bank.read(tmp_path / "faq.xlsx", {}).records]
    assert read == [["退货", "点击退货"], ["如何退货", "点击退货"], ["发票", ""], ["运费", "包邮"]]


CELLS = st.text('退货ab0 ,;|"\t\n\r', min_size=1, max_size=8).filter(str.strip)


@settings(max_examples=300)
@given(st.lists(st.tuples(CELLS, CELLS, st.integers(0, 1)), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_a_well_formed_table_is_read_exactly_or_called_ambiguous(tmp_path_factory, rows, delimiter):
    file = write_csv(tmp_path_factory.getbasetemp() / "fuzzed.csv", [HEADER, *rows], "utf-8-sig", delimiter=delimiter)
    try:
        assert rows_of(file) == rows
    except ValueError as error:
        assert "`quotes=True`" in str(error)
        assert rows_of(file, quotes=True) == rows
