"""Arbitrary text and bytes. FUZZ_EXAMPLES sets how many. test_sentences.py has the splitter's properties."""

import gzip
import json
import unicodedata

import docx
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pyarrow import parquet
from reportlab.pdfgen.canvas import Canvas
from transformers import AutoTokenizer

import zhsim
from helpers import write_csv

AWKWARD = "密碼後裡回覆著ＷｉＦｉ²①½ﬁ㍿İßé\u0301\u200b\ufeff\r\n\t\u3000\x00😀。“”"
TEXTS = st.text(AWKWARD) | st.text() | st.lists(st.text(AWKWARD) | st.text(max_size=3)).map("".join)
ROWS = [
    ("句子1", "句子2", "标签"),
    ("怎么退货", "如何申请退货", 1),
    ('他说"好"', "运费,多少", 0),
    ("WIFI", "无线网", 1),
]
TABLES = ("utf8.csv", "gbk.csv", "utf16.tsv", "a.csv.gz", "a.jsonl", "a.json", "a.xlsx", "a.parquet")
DOCUMENTS = ("a.docx", "a.pdf", "a.md")
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def tokenizer(make_checkpoint, backbone):
    return AutoTokenizer.from_pretrained(make_checkpoint("eramm", backbone))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A sound file of each format."""
    folder, records = tmp_path_factory.mktemp("sound"), [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    (folder / "a.csv.gz").write_bytes(gzip.compress(write_csv(folder / "utf8.csv", ROWS).read_bytes(), mtime=0))
    write_csv(folder / "gbk.csv", ROWS, "gb18030")
    write_csv(folder / "utf16.tsv", ROWS, "utf-16", delimiter="\t")
    (folder / "a.json").write_text(json.dumps(records))
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "a.md").write_text("# 合同\n\n- **甲方**\n\n| a |\n|---|\n| [乙](x) |\n", encoding="utf-8")
    parquet.write_table(pa.Table.from_pylist(records), folder / "a.parquet")
    workbook, document, canvas = openpyxl.Workbook(), docx.Document(), Canvas(str(folder / "a.pdf"), invariant=True)
    for row in ROWS:
        workbook.active.append(row)
        document.add_paragraph(row[0])
    canvas.drawString(50, 700, "A contract.")
    workbook.save(folder / "a.xlsx")
    document.save(folder / "a.docx")
    canvas.save()
    return folder


@given(text=TEXTS)
def test_each_normalised_character_points_at_its_source_and_no_letter_is_lost(tokenizer, text):
    normalize = tokenizer.normalize
    offsets = normalize.original_offsets(text, range(len(normalize(text))))
    assert offsets == sorted(offsets) and all(offset < len(text) and normalize(text[offset]) for offset in offsets)
    lost = set(map(text.__getitem__, set(range(len(text))) - set(offsets)))
    assert not [character for character in lost if unicodedata.category(character)[0] in "NPS"]
    assert not [c for c in lost if c.isalpha() and "FILLER" not in unicodedata.name(c, "")]  # those are invisible


@given(text=TEXTS)
def test_the_tokens_spans_cover_the_text_in_order(tokenizer, text):
    assume(tokenizer.normalize(text).strip())
    spans = tokenizer.token_spans(text)
    assert len(spans) == len(tokenizer.encode(text))
    spans = [(start, end) for start, end in spans if end > start]
    assert all(0 <= start < end <= len(text) for start, end in spans)
    covered = {offset for start, end in spans for offset in range(start, end)}
    assert all(offset in covered for offset, c in enumerate(text) if tokenizer.normalize(c).isalnum())


@pytest.mark.parametrize("name", TABLES + DOCUMENTS)
@given(edits=EDITS, is_cut=st.booleans())
def test_a_damaged_file_is_read_or_refused_by_name(folder, name, edits, is_cut):
    content = bytearray((folder / name).read_bytes())
    for share, length, new in edits:
        start = int(share * len(content))
        content[start : start + length] = new
    (file := folder / f"damaged-{name}").write_bytes(content[: start if is_cut else None])
    try:
        read = [zhsim.read_document(file)] if name in DOCUMENTS else zhsim.read_pairs(file)["text"]
    except (ValueError, OSError) as error:
        assert file.name in str(error)
    else:
        assert all(isinstance(text, str) for text in read)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@given(text=st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=20))
def test_a_document_is_read_whole(folder, encoding, text):
    text = f"本合同自双方签字之日起生效。{text}\r\n乙方应当按期支付货款。"
    (file := folder / "whole.txt").write_bytes(text.encode(encoding))
    assert zhsim.read_document(file) == text
