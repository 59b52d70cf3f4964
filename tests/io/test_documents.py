"""Reading docx, PDF and Markdown as blocks."""

import base64
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from markdown_it import MarkdownIt
from PIL import Image
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

import zhsim
from helpers import run_python
from samples import BAKING, FOOTBALL
from zhsim.io.documents import load_document
from zhsim.io.documents.numbering import format_number

NAMESPACES = docx.oxml.ns.nsdecls("w", "m")


def run(text, settings=""):
    return f"<w:r><w:rPr>{settings}</w:rPr><w:t>{text}</w:t></w:r>"


def field(code, result, form=""):
    marks = [
        f'<w:r><w:fldChar w:fldCharType="{kind}">{form}</w:fldChar></w:r>' for kind in ("begin", "separate", "end")
    ]
    return f"{marks[0]}<w:r><w:instrText>{code}</w:instrText></w:r>{marks[1]}{run(result)}{marks[2]}"


def rows(file):
    return [[cell.text for cell in block.cells] for block in load_document(file).blocks if block.cells]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"<w:del><w:r><w:delText>一千</w:delText></w:r></w:del><w:ins>{run('九千')}</w:ins>", "九千"),
        (field("MERGEFIELD 金额", "壹万元"), "壹万元"),
        (field("PAGE", "7") + field("PAGEREF a", "8"), "18"),
        (field("FORMCHECKBOX", "", "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"), "☒"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="F052"/></w:r>', "☑"),
        (f"<w:r><w:ruby><w:rt>{run('dīng')}</w:rt><w:rubyBase>{run('丁')}</w:rubyBase></w:ruby></w:r>", "丁(dīng)"),
        ("<m:oMath><m:f><m:num><m:t>2</m:t></m:num><m:den><m:t>3</m:t></m:den></m:f></m:oMath>", "2/3"),
        (run("10") + run("5", '<w:vertAlign w:val="superscript"/>'), "10⁵"),
        (run("不得", "<w:strike/>") + run("转租", '<w:strike w:val="0"/>'), "~~不得~~转租"),
        (run("隐藏", "<w:vanish/>") + run("mw", "<w:caps/>"), "MW"),
        (f"<w:sdt><w:sdtContent>{run('北京')}</w:sdtContent></w:sdt>", "北京"),
        (f"<w:r><w:pict><w:txbxContent><w:p>{run('框内')}</w:p></w:txbxContent></w:pict></w:r>", "\n\n框内"),
    ],
)
def test_a_docx_is_read_as_word_shows_it(content, expected, tmp_path):
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {NAMESPACES}>{run('货款&lt;')}{content}</w:p>"))
    document.save(tmp_path / "a.docx")
    assert zhsim.read_document(tmp_path / "a.docx") == f"货款<{expected}"


@pytest.mark.parametrize(
    ("style", "expected"),
    [("chineseCounting", "十 一百零五"), ("chineseLegalSimplified", "壹拾 壹佰零伍"), ("upperRoman", "X CV")],
)
def test_automatic_numbers_are_spelled(style, expected):
    assert f"{format_number(10, style)} {format_number(105, style)}" == expected


def test_a_docx_that_libreoffice_saved(documents):
    document = load_document(file := documents / "libreoffice/contract.docx")
    assert [block.number.strip() for block in document.blocks if block.number][:8] == [
        *("第一条", "一.1", "一.2", "（一）", "（二）", "（三）", "第二条", "二.1")
    ]
    assert "不少于800m²，库内温度保持在-18℃以下，CO₂浓度每日记录一次[^1]。" in document.text
    assert rows(file)[2] == ["2", "", "每平方米每月", "96", ""]
    assert [(block.role, block.text) for block in document.blocks[-3:]] == [
        ("footnote", "[^1] 记录应当保存两年，委托方可以随时查阅。"),
        ("header", "云仓服务合同\t编号：YC-2026-071"),
        ("footer", "第 1 页 共 3 页"),
    ]
    assert all(document.text[block.start : block.end] == block.text for block in document.blocks)


@pytest.mark.parametrize("name", ["contract", "no_grid"])
def test_a_pdfs_tables_have_the_cells_of_its_docx(documents, name):
    def cells(suffix):
        table = rows(documents / f"libreoffice/{name}.{suffix}")
        return [["".join(cell.split()) for cell in row] for row in table if len(row) > 3]

    assert len(cells("docx")) == 14 and cells("pdf") == cells("docx")


def test_a_pdf_is_read_in_order_whatever_was_drawn_first(tmp_path):
    registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(str(tmp_path / "a.pdf"))
    canvas.setFont("STSong-Light", 12)
    for x, y, text in [
        (280, 30, "第 1 页"),
        (70, 700, "甲方："),
        (70, 650, "盖章。"),
        (70, 750, "合同"),
        (106, 700, "青禾"),
    ]:
        canvas.drawString(x, y, text)
    canvas.save()
    assert zhsim.read_document(tmp_path / "a.pdf").split("\n\n") == ["合同", "甲方：青禾", "盖章。", "第 1 页"]


@pytest.mark.parametrize("style", ["body { columns: 2 } td, th { border: 1px solid }", "td, th { padding: 9px }"])
def test_a_table_that_a_browser_printed_over_columns_and_pages(browser, style, tmp_path):
    table = "".join(f"|设备{n}型|{'用于车间的日常生产，含安装。' * (n % 3)}|{n * 1234:,}|\n" for n in range(1, 40))
    text = f"{FOOTBALL}\n\n|名称|说明|金额|\n|-|-|-|\n{table}\n" + f"{BAKING}\n\n" * 8
    (tmp_path / "a.md").write_text(text, "utf-8")
    style += " table { border-collapse: collapse } tr { break-inside: avoid }"
    page = f"<!doctype html><meta charset=utf-8><style>{style}</style>{MarkdownIt('js-default').render(text)}"
    (tmp_path / "a.html").write_text(page, "utf-8")
    browser.get((tmp_path / "a.html").as_uri())
    (tmp_path / "a.pdf").write_bytes(base64.b64decode(browser.print_page()))
    changes = zhsim.compare_files(tmp_path / "a.md", tmp_path / "a.pdf", score=False)["changes"]
    assert [change for change in changes if change["kind"] != "layout"] == []


def test_markdown_keeps_its_numbers_tables_and_strikes(tmp_path):
    (file := tmp_path / "a.md").write_text("# 标题\n\n3. **甲**\n3. ~~乙~~\n\n|项|是|否|\n|-|-|-|\n|一||√|\n", "utf-8")
    assert zhsim.read_document(file).split("\n\n")[:3] == ["标题", "3. 甲", "4. ~~乙~~"]
    assert rows(file) == [["项", "是", "否"], ["一", "", "√"]]


def test_files_that_cannot_be_read_say_why(tmp_path):
    Image.new("RGB", (50, 50)).save(tmp_path / "scan.pdf")
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "scan.pdf").read_bytes()[:60])
    (tmp_path / "old.doc").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1")
    with zipfile.ZipFile(tmp_path / "other.docx", "w") as archive:
        archive.writestr("a.xml", "")
    with zipfile.ZipFile(tmp_path / "huge.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("_rels/.rels", b" " * 130 * 2**20)
    causes = {
        "scan.pdf": "OCR",
        "cut.pdf": "damaged",
        "old.doc": "Save it as docx",
        "other.docx": "not a docx",
        "huge.docx": "limit",
    }
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=f"{name} .*{cause}"):
            zhsim.read_document(tmp_path / name)


def test_pdfs_can_be_read_on_many_threads_at_once(tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    for page in range(20):
        canvas.drawString(50, 700, f"Clause {page} of the contract.")
        canvas.showPage()
    canvas.save()
    code = """
import sys, zhsim
from concurrent.futures import ThreadPoolExecutor
print(len(set(ThreadPoolExecutor(8).map(zhsim.read_document, [sys.argv[1]] * 300))))
"""
    assert run_python(code, tmp_path / "a.pdf").stdout == "1\n"
