"""`zhsim compare` on documents: reading them, the page and the terminal's table."""

import json
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from PIL import Image
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas
from selenium.webdriver.common.by import By

import zhsim
from helpers import run_python, zhsim_command
from samples import BAKING, FOOTBALL, contract

PARAGRAPHS = ["比赛与蛋糕", FOOTBALL, BAKING]


def write_docx(path, paragraphs):
    document = docx.Document()
    document.add_heading(paragraphs[0])
    document.add_paragraph(paragraphs[1])
    document.add_table(1, 1).cell(0, 0).text = paragraphs[2]
    document.save(path)


def write_pdf(path, paragraphs):
    registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(str(path))
    for paragraph in paragraphs:
        canvas.setFont("STSong-Light", 11)
        for line, start in enumerate(range(0, len(paragraph), 36)):
            canvas.drawString(70, 760 - 18 * line, paragraph[start : start + 36])
        canvas.showPage()
    canvas.save()


def write_markdown(path, paragraphs):
    path.write_text(
        f"# {paragraphs[0]}\n\n- **{paragraphs[1][:2]}**{paragraphs[1][2:]}\n\n> [{paragraphs[2]}](a.html)\n", "utf-8"
    )


@pytest.mark.parametrize(("name", "write"), [("a.docx", write_docx), ("a.PDF", write_pdf), ("a.md", write_markdown)])
def test_a_document_matches_its_plain_text(make_checkpoint, name, write, tmp_path):
    write(tmp_path / name, PARAGRAPHS)
    (tmp_path / "b.txt").write_text("\n\n".join(PARAGRAPHS), "gb18030")
    files = "--files", tmp_path / name, tmp_path / "b.txt"
    result = json.loads(
        zhsim_command("compare", *files, "--model", make_checkpoint("hierbert"), "--explain", "--json").stdout
    )
    assert (result["score"], result["coverage"], result["pair_coverage"]) == pytest.approx((1, 1, 1), abs=1e-5)
    assert {match["score"] for match in result["alignment"]} == {1}
    assert zhsim.read_texts(tmp_path)[0]["text"] == zhsim.read_document(tmp_path / name)


def test_tracked_changes_are_accepted(tmp_path):
    document, namespace = docx.Document(), f'xmlns:w="{docx.oxml.ns.nsmap["w"]}"'
    paragraph = document.add_paragraph("货款<")._p
    paragraph.append(parse_xml(f"<w:del {namespace}><w:r><w:delText>一千</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {namespace}><w:r><w:t>九千</w:t></w:r></w:ins>"))
    document.save(tmp_path / "a.docx")
    assert zhsim.read_document(tmp_path / "a.docx") == "货款<九千"


def test_files_that_cannot_be_read_say_why(tmp_path):
    Image.new("RGB", (50, 50)).save(tmp_path / "scan.pdf")
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "scan.pdf").read_bytes()[:60])
    (tmp_path / "old.doc").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1")
    with zipfile.ZipFile(tmp_path / "other.docx", "w") as archive:
        archive.writestr("a.xml", "")
    with zipfile.ZipFile(tmp_path / "huge.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 130 * 2**20)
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


def test_the_page_in_a_browser(default, browser, tmp_path):
    attack = "<script>document.title='ran'</script><img src=x>。"
    texts = [f"{attack}\n{FOOTBALL}\n{contract(1250)}", f"{contract(9250)}\n{BAKING}\n{FOOTBALL}{attack}"]
    files = [tmp_path / "<b>.txt", tmp_path / "b.txt"]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, "utf-8")
    assert zhsim_command("compare", "--files", *files, "--html", tmp_path / "report.html").exit_code == 0
    browser.get((tmp_path / "report.html").as_uri())
    panes = browser.find_elements(By.CLASS_NAME, "text")

    def lit():
        return ["".join(mark.text for mark in pane.find_elements(By.CLASS_NAME, "lit")) for pane in panes]

    assert [pane.get_property("textContent") for pane in panes] == texts
    assert (browser.title, browser.find_elements(By.TAG_NAME, "img")) == ("<b>.txt and b.txt", [])
    assert [mark.text for mark in browser.find_elements(By.CLASS_NAME, "edit")] == ["1", "9"]
    panes[0].find_element(By.XPATH, ".//mark[starts-with(., '昨晚')]").click()
    assert lit() == [FOOTBALL[: FOOTBALL.index("。") + 1]] * 2
    assert panes[1].get_property("scrollTop") > 0
    changed = [contract(amount).split("\n")[24] for amount in (1250, 9250)]
    for expected in (changed, ["", BAKING]):
        browser.find_element(By.ID, "next").click()
        assert lit() == expected
    browser.find_element(By.CSS_SELECTOR, "rect.same").click()
    assert lit() != changed
    browser.find_element(By.CSS_SELECTOR, "rect.changed").click()
    assert lit() == changed
    assert browser.get_log("browser") == []


def test_the_terminal_shows_each_text_whole(default):
    first = "[bold]\x1b[2J今天天气很好。乙方应当向甲方支付货款一千元。本合同自双方签字之日起生效。"
    second = "乙方应当向甲方支付货款九千元。本合同自双方签字之日起生效。请保管好收据。"
    output = zhsim_command("compare", first, second, "--explain", env={"COLUMNS": "120"}).stdout
    rows = [line.split() for line in output.splitlines() if "。" in line]
    assert rows[0] == ["-", "[bold]", "[2J今天天气很好。"]
    assert rows[1][1:] == ["乙方应当向甲方支付货款一千元。", "乙方应当向甲方支付货款九千元。"]
    assert rows[2:] == [["=", *["本合同自双方签字之日起生效。"] * 2], ["+", "请保管好收据。"]]


def test_the_terminal_folds_what_is_the_same_and_never_rounds_a_change_away(default):
    lines = zhsim_command("compare", contract(1250), contract(1251), "--explain", env={"COLUMNS": "160"}).stdout
    assert lines.startswith("0.99") and len(lines.splitlines()) < 20
    assert all(words in lines for words in ("1250", "1251", "… 22 more", "1 changed or reworded, 0 in one text"))


def test_the_page_does_not_overwrite_an_input(tmp_path):
    (tmp_path / "a.txt").write_text("退货", "utf-8")
    done = zhsim_command("compare", "--files", *[tmp_path / "a.txt"] * 2, "--html", tmp_path / "a.txt")
    assert "is the input" in done.stderr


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
