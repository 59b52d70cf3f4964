"""Cells as a spreadsheet shows them, and files that are tiny on disk and huge in memory."""

import gzip
import json
import zipfile
from datetime import date

import openpyxl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.datetime import MAC_EPOCH

import zhsim
from helpers import ROOT, run_python, write_csv
from zhsim.io.tables.number_formats import format_number
from zhsim.search.bank import Bank

SHOWN = [
    (0.006, "0.0%", "0.6%"),
    (1, "0%", "100%"),
    (571, "0000", "0571"),
    (1234567890123450, "0", "1234567890123450"),
    (99.9, '0.00"元"', "99.90元"),
    (2.675, "0.00_ ", "2.68"),
    (-1234.5, "¥#,##0.00;[Red]-¥#,##0.00", "-¥1,234.50"),
    (0, '_ * #,##0.00_ ;_ * \\-#,##0.00_ ;_ * "-"??_ ;_ @_ ', "-"),
    (13800138000, "000\\-0000\\-0000", "138-0013-8000"),
    (123456, '0\\.0,"万"', "12.3万"),
    (12345, "0.00E+00", "1.23E+04"),
    (1.5, "# ?/?", "1 1/2"),
    (1, '[=1]"是";[=0]"否"', "是"),
    (10010, '[DBNum2][$-804]General"元"', "壹万零壹拾元"),
    (46096, 'yyyy"年"m"月"d"日"', "2026年3月15日"),
    (46096, "mm-dd-yy", "2026/3/15"),  # the built-in short date, which follows the locale
    (46096, "[$-804]aaaa", "星期日"),
    (46096, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2026年3月15日"),
    (0.3958333333333333, "h:mm", "9:30"),
    (1.5, "[h]:mm", "36:00"),
    (7, "0", 7),
    (0.1, "General", 0.1),
]
ODS = """<office:document-content {0}><office:body><office:spreadsheet>
<table:table table:name="表">{1}</table:table></office:spreadsheet></office:body></office:document-content>"""
SPACES = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))


def cells(file):
    return [list(record.cells) for record in Bank.read(file, {}).records]


def write_xlsx(file, placed):
    book = openpyxl.Workbook()
    for row, column, value, code in placed:
        book.active.cell(row + 1, column + 1, value).number_format = code
    book.save(file)


def write_xls(file, placed):
    book = xlwt.Workbook()
    sheet = book.add_sheet("表")
    for row, column, value, code in placed:
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=code.replace("mm-dd-yy", "M/D/YY")))
    book.save(file)


def write_ods(file, *rows):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS.format(SPACES, "".join(rows)))


def ods_row(*cells, repeated=1):
    return f'<table:table-row table:number-rows-repeated="{repeated}">{"".join(cells)}</table:table-row>'


def ods_cell(text, kind='"string"'):
    return f"<table:table-cell office:value-type={kind}><text:p>{text}</text:p></table:table-cell>"


@pytest.mark.parametrize(("name", "write"), [("a.xlsx", write_xlsx), ("a.xls", write_xls)])
def test_numbers_are_read_as_they_are_shown(name, write, tmp_path):
    placed = [(1, 1, "问题", "General"), (1, 2, "答案", "General")]
    for row, (value, code, _) in enumerate(SHOWN, 2):
        placed += [(row, 1, "多少", "General"), (row, 2, value, code)]
    write(tmp_path / name, placed)
    assert [answer for _, answer in cells(tmp_path / name)] == [shown for *_, shown in SHOWN]


def test_ods_and_the_1904_calendar(tmp_path):
    share = ods_cell("0.6%", '"percentage" office:value="0.006"')
    write_ods(
        tmp_path / "a.ods", ods_row(ods_cell("问题"), ods_cell("答案")), ods_row(ods_cell("费率"), share, repeated=2)
    )
    assert cells(tmp_path / "a.ods") == [["费率", "0.6%"]] * 2
    book = openpyxl.Workbook()
    book.epoch = MAC_EPOCH
    book.active.append(["问题", "答案"])
    book.active.append(["哪天", date(2026, 3, 15)])
    book.save(tmp_path / "a.xlsx")
    assert cells(tmp_path / "a.xlsx") == [["哪天", "2026-03-15"]]


@given(st.floats(-1e16, 1e16), st.lists(st.sampled_from([*'0#?.,%/ ;"\\_*@-ymdhs[]元', "E+", "[h]", "General"])))
def test_any_format_code_gives_text(number, code):
    try:
        assert isinstance(format_number(number, "".join(code)), str)
    except OverflowError:
        assert abs(number) > 600_000 and set(code) & {*"ymdhs", "[h]"}


def test_a_label_and_a_copied_number_keep_their_value(make_checkpoint, tmp_path):
    rows = [("句子1", "句子2", "标签"), ("退货", "退款", 0.855), ("运费", "发票", 0.1)]
    write_xlsx(tmp_path / "a.xlsx", [(r, c, v, "0%") for r, row in enumerate(rows) for c, v in enumerate(row)])
    assert zhsim.read_pairs(tmp_path / "a.xlsx")[:]["label"] == [0.855, 0.1]
    zhsim.score(tmp_path / "a.xlsx", tmp_path / "b.xlsx", make_checkpoint("hierbert"))
    copied = openpyxl.load_workbook(tmp_path / "b.xlsx").active["C2"]
    assert (copied.value, copied.number_format) == (0.855, "0%")


def test_a_picture_is_named_and_never_read_as_its_formula(tmp_path, caplog):
    picture, rows = '=DISPIMG("ID_1",1)', [["问题", "答案"], ["运费", "包邮"], ["尺码表", ""]]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 1, row)
        sheet.write_formula("C3", f"=_xlfn.{picture[1:]}", value=picture)
    assert cells(tmp_path / "a.xlsx") == rows[1:]
    assert cells(write_csv(tmp_path / "a.csv", [*rows[:2], ["尺码表", picture]])) == rows[1:]
    assert [message.partition("row 3: ")[2][:23] for message in caplog.messages] == [
        "cell C3 holds a picture",
        "cell B3 holds a picture",
    ]


@pytest.mark.parametrize(
    "total", [("合计", "", 30), ("", "合 计：", "1,200.50"), ("总计：共2条",), ("Total", "", "=SUM(C2:C3)")]
)
def test_a_closing_total_is_no_question(total, tmp_path):
    rows = [["序号", "问题", "次数"], ["1", "合计", "10"], ["2", "运费", "20"]]
    assert cells(write_csv(tmp_path / "a.csv", [*rows, total, ()])) == rows[1:]


def test_a_last_text_that_only_looks_like_a_total_stays(tmp_path):
    for last in (["合计", "各项金额之和"], ["合计金额怎么算", ""]):
        assert cells(write_csv(tmp_path / "a.csv", [["问题", "答案"], ["运费", "包邮"], last]))[-1] == last
    assert zhsim.read_texts(["运费", "合计"])[:]["text"] == ["运费", "合计"]


def test_tiny_files_that_would_fill_the_memory_are_refused(tmp_path):
    near = [(0, 0, "问题", "General"), (1, 0, "运费", "General")]
    write_xlsx(tmp_path / "far.xlsx", [*near, (1_048_575, 16_383, "远", "General")])
    write_xls(tmp_path / "far.xls", [*near, (65_535, 255, "远", "General")])
    gap = '<table:table-cell table:number-columns-repeated="999"/>'
    write_ods(
        tmp_path / "far.ods", ods_row(ods_cell("问题")), ods_row(gap, repeated=99_998), ods_row(gap, ods_cell("远"))
    )
    line = gzip.compress(b"a" * 2**24) * 128
    for name in ("line.csv.gz", "line.jsonl.gz", "line.txt.gz"):
        (tmp_path / name).write_bytes(line)
    code = """
import json, pathlib, resource, sys, pytest, zhsim.io.tables.reader
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
files = pathlib.Path(sys.argv[1]).iterdir()
print(json.dumps({file.name: str(pytest.raises(ValueError, zhsim.read_texts, file).value) for file in files}))
"""
    errors = json.loads(run_python(code, tmp_path).stdout)
    assert all(name in error and "the limit" in error for name, error in errors.items()) and len(errors) == 6
    assert "XFD1048576" in errors["far.xlsx"] and "IV65536" in errors["far.xls"] and "ALL100000" in errors["far.ods"]


def test_a_workbook_that_libreoffice_saved():
    """Model-written. It has a merged title, cells merged down a column, a formula and number formats."""
    bank = Bank.read(ROOT / "tests/io/libreoffice.xlsx", {})
    answers = {row.questions[0]: row.answer for row in bank.faq_rows}
    assert (answers["公积金缴存比例是多少"], answers["下次体检是哪天"]) == ("12%", "2027年3月1日")
    assert bank.faq_rows[2].questions == ["工资什么时候发", "每月几号发薪", "发薪日是哪天"]
    assert [(*row.questions, row.answer) for row in bank.faq_rows[-2:]] == [
        ("怎么办理离职", wording, "提前30天提交申请。") for wording in ("想辞职走什么流程", "不想干了找谁")
    ]
    assert str(bank.records[0].cells[0]) == "001"
