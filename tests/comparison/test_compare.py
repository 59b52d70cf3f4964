"""`zhsim compare`, and the views of the changes: the page, the terminal's table and the workbook."""

import base64
import io
import json
from functools import partial

import docx
import openpyxl
import pypdfium2
import pytest
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas
from selenium.webdriver.common.by import By

import zhsim
from helpers import zhsim_command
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
    assert {change["kind"] for change in result["changes"]} <= {"layout"}
    assert {match["score"] for match in result["alignment"]} == {1}
    assert zhsim.read_texts(tmp_path)[0]["text"] == zhsim.read_document(tmp_path / name)


@pytest.fixture
def show(browser, default, tmp_path):
    """Opens the page of two files, and gives a function that finds its elements."""

    def open_page(a, b, width=1300):
        zhsim.compare_files(a, b, default, score=False, html=tmp_path / "report.html")
        size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get((tmp_path / "report.html").as_uri())
        return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)

    yield open_page
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert browser.get_log("browser") == []


@pytest.fixture
def contracts(documents):
    return documents / "cases/contract.docx", documents / "cases/contract_edited.docx"


def texts_of(elements):
    return [element.text for element in elements]


def is_in_view(element):
    code = """const box = arguments[0].getClientRects()[0];
    return arguments[0].contains(document.elementFromPoint(box.left + box.width / 2, box.top + 8))"""
    return element.parent.execute_script(code, element)


def write_texts(folder, *texts):
    for name, text in zip(("<b>.txt", "b.txt"), texts, strict=True):
        (folder / name).write_text(text, "utf-8")
    return folder / "<b>.txt", folder / "b.txt"


@pytest.mark.parametrize("width", [1300, 390])
def test_next_and_previous_bring_each_change_into_view(show, browser, contracts, width):
    find = show(*contracts, width)
    assert texts_of(find("h1, #summary > *")) == [
        *("8 changes", "Edited 5", "Added 1", "Removed 1", "Moved 1", "Renumbered 16")
    ]
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert not find("#renumbered li")[0].is_displayed()
    for button, position in [("next", 2), ("next", 3), ("previous", 2), ("previous", 1), ("previous", 8)]:
        find(f"#{button}")[0].click()
        assert texts_of(find("nav > span, .current .number")) == [f"{position} of 8", str(position)]
        assert is_in_view(find("li.current")[0])
        assert width < 900 or is_in_view(find("#documents .new .current")[0])
    assert texts_of(find(".current .end")) == ["From 第十三条 培训", "To 第二十四条 培训"]
    for side in (".old", ".new"):
        find(".current .end")[side == ".new"].click()
        end = find(f"#documents {side} mark.moved")[0]
        assert is_in_view(end)
        end.click()
        assert is_in_view(find("li.current")[0])


def test_the_page_shows_tables_and_prints_and_saves_everything(show, browser, contracts):
    find = show(*contracts)
    assert texts_of(find("#changes .place"))[1] == "第三条 付款方式 · 第三期 · 付款期限"
    assert texts_of(find("#documents .new tr:nth-child(4) td")) == ["第三期", "验收合格", "20%", "256,000", "30日内"]
    printed = "".join(
        page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(base64.b64decode(browser.print_page()))
    )
    assert (printed.count("1,380,000"), printed.count("SZ-2025-0418")) == (2, 4)  # the header comes last
    saved = openpyxl.load_workbook(io.BytesIO(base64.b64decode(find("#save")[0].get_attribute("href").split(",")[1])))
    assert [sheet.max_row for sheet in saved] == [1 + 8, 1 + 16]


def test_what_was_not_read_stands_at_the_top(show, documents):
    files = documents / "cases/short_contract.txt", documents / "cases/short_contract_scan.pdf"
    find = show(*files, 390)
    assert find("h1")[0].text == "No change in the words that could be read"
    assert is_in_view(note := find("#unread li")[0]) and "scan.pdf Page 2 This page is only a picture" in note.text
    assert "Page 2: This page is only" in zhsim_command("compare", "--files", *files, "--no-score").stdout


def test_users_text_stays_text(show, browser, tmp_path):
    attack = "<script>document.title='ran'</script><img src=x>"
    texts = [f"{attack}\n=1+1\n{FOOTBALL}", f"{attack}!\n{FOOTBALL}\n{'𠮷' * 20_000}"]
    find = show(*(files := write_texts(tmp_path, *texts)))
    assert ["\n".join(texts_of(find(f"#documents {side} p"))) for side in (".old", ".new")] == texts
    assert (browser.title, find("img")) == ("<b>.txt → b.txt", [])
    zhsim_command("compare", "--files", *files, "--no-score", "--output", tmp_path / "changes.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "changes.xlsx").active.iter_rows(min_row=2))
    assert [(row[5].value, row[5].data_type) for row in rows[:2]] == [(attack, "s"), ("=1+1", "s")]
    assert "".join(row[6].value for row in rows[2:]) == "𠮷" * 20_000


def test_the_workbook_has_a_row_for_each_change(tmp_path):
    files = write_texts(tmp_path, "第一条 甲方可以转租房屋。\n<r>a</r>", "第一条 甲方不可以转租这间房屋。")
    zhsim.compare_files(*files, score=False, output=tmp_path / "changes.xlsx")
    assert [row[:7] for row in openpyxl.load_workbook(tmp_path / "changes.xlsx").active.values][1:] == [
        (
            1,
            "Edited",
            "Negation, Must or may",
            "第一条",
            "第一条",
            "第一条 甲方可以转租房屋。",
            "第一条 甲方不可以转租这间房屋。",
        ),
        (2, "Removed", None, "第一条", None, "<r>a</r>", None),
    ]


def test_the_page_of_two_texts_takes_rewordings_from_an_alignment(default):
    texts = "第一条 下半场客队加强进攻，凭借一粒点球扳平比分。", "第一条 易边之后，做客的球队攻势更猛，靠点球追平。"
    assert "<h1>2 changes" in zhsim.comparison_page(*texts)
    assert "<h1>1 change<" in zhsim.comparison_page(*texts, default(*texts, explain=True))


def test_the_terminal_lists_the_changes_and_never_rounds_one_away(default):
    assert zhsim_command("compare", contract(1250), contract(1251)).stdout.startswith("0.99")
    texts = f"[bold]\x1b[2J今天天气很好。\n{contract(1250)}", contract(1251)
    lines = zhsim_command("compare", *texts, "--explain", env={"COLUMNS": "200"}).stdout.splitlines()
    assert lines[1] == "2 changes. Edited: 1. Removed: 1."
    assert [line.split() for line in lines[2:] if "。" in line] == [
        ["1", "Removed", "[bold]", "[2J今天天气很好。"],
        ["2", "Edited", *(contract(amount).split("\n")[24] for amount in (1250, 1251))],
    ]


def test_the_command_gives_what_the_function_does(make_checkpoint, contracts):
    result = zhsim.compare_files(*contracts, model := make_checkpoint("hierbert"))
    command = partial(zhsim_command, "compare", "--files", *contracts, "--model", model)
    assert json.loads(command("--json").stdout) == result | {"score": pytest.approx(result["score"], abs=1e-6)}
    assert json.loads(command("--json", "--no-score").stdout) == {"changes": result["changes"]}
    done = command()
    assert done.stdout.split()[1:] == [result["label"]] and " changes. Edited: " in done.stderr


def test_the_page_does_not_wait_for_the_score(make_checkpoint, tmp_path):
    files = write_texts(tmp_path, "鱼" * 9000 + "。怎么退货。", "鱼" * 9000 + "。")
    done = zhsim_command(
        "compare", "--files", *files, "--model", make_checkpoint("eramm"), "--html", tmp_path / "a.html"
    )
    assert "<b>.txt: " in done.stderr and "--no-score" in done.stderr  # too long for ERAMM to score
    assert "<h1>1 change<" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--html b.txt", "is the input"),
        ("--output a.csv", "must end in .xlsx"),
        ("--html a.xlsx --output a.xlsx", "same"),
    ],
)
def test_outputs_are_checked_before_the_model(flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = write_texts(tmp_path, "退货", "退款")
    assert message in zhsim_command("compare", "--files", *files, "--model", "absent", *flags.split()).stderr
    assert sorted(tmp_path.iterdir()) == sorted(files)
