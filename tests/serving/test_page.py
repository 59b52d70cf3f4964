"""The served page, in a real browser."""

import io
import shutil

import httpx
import pandas as pd
import pytest
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import zhsim
from helpers import ROOT, write_csv
from samples import FOOTBALL, TEXT_PAIRS, contract
from servers import SCRIPT, numbered, serving_here, similarity, slowed


class Page:
    def __init__(self, browser, url, language):
        self.browser, self.url = browser, url
        agent = browser.execute_script("return navigator.userAgent")
        browser.execute_cdp_cmd("Network.setUserAgentOverride", {"userAgent": agent, "acceptLanguage": language})
        browser.get(url)

    def find(self, selector, text=""):
        def found(browser):
            matches = browser.find_elements(By.CSS_SELECTOR, selector)
            return next((one for one in matches if text in one.get_attribute("textContent")), None)

        return WebDriverWait(self.browser, 30, 0.05, [StaleElementReferenceException]).until(
            found, f"{selector} {text}"
        )

    def upload(self, area, file, action):
        """The action is repeated until the server has heard of the file."""
        self.find(f"{area} input[type=file]").send_keys(str(file))
        self.find(f"{area} .file-preview")
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: self.browser.execute_script(IS_IDLE))
        self.find(action).click()


IS_IDLE = "return performance.now() - performance.getEntriesByType('resource').at(-1).responseEnd > 400"


@pytest.fixture(scope="module")
def uploads(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(folder := tmp_path_factory.mktemp("uploads")))
        yield folder


@pytest.fixture(scope="module")
def index(make_checkpoint, tmp_path_factory):
    rows = [{"question": text, "answer": f"{SCRIPT}{row}"} for row, text in enumerate(TEXT_PAIRS)]
    index = zhsim.index(rows, tmp_path_factory.mktemp("index"), make_checkpoint("hierbert", scoring=False))
    index.set_threshold(0.99)
    return index


@pytest.fixture(scope="module")
def url(index, uploads):
    with serving_here(zhsim.create_app(index=index, max_body_bytes=100_000)) as client:
        yield str(client.base_url)


def test_comparing_and_what_goes_wrong_with_it(url, browser, uploads, tmp_path):
    page = Page(browser, url, "en-US")
    (tmp_path / "新.txt").write_text(contract(9999) + SCRIPT, encoding="gb18030")
    page.find("#text-A textarea").send_keys(contract(1250).split("\n")[24] + FOOTBALL[:30])
    page.find("#file-B button").click()
    page.upload("#file-B", tmp_path / "新.txt", "#compare")
    browser.switch_to.frame(page.find("#comparison iframe"))
    page.find("mark")
    assert SCRIPT in page.find("body").text
    browser.switch_to.default_content()

    shutil.rmtree(next(uploads.rglob("新.txt")).parent)
    page.find("#compare").click()
    page.find("#comparison [role=alert]", "The upload of 新.txt has expired")
    assert not browser.find_elements(By.CSS_SELECTOR, "#comparison iframe")
    page.find("#file-B button[aria-label=Clear]").click()
    (tmp_path / "big.txt").write_bytes(b"a" * 100_000)
    page.find("#file-B input[type=file]").send_keys(str(tmp_path / "big.txt"))
    page.find("#too-large", "big.txt is over this server's limit of 0.099 MB")
    page.find("#compare").click()
    page.find("#comparison [role=alert]", "B is blank")
    page.upload("#file-B", shutil.copy(ROOT / "docs/page.png", tmp_path / "photo.docx"), "#compare")
    assert str(uploads) not in page.find("#comparison [role=alert]", "photo.docx cannot be read. Save it again").text
    assert browser.title == "zhsim"
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert [found for found in fetched if not found.startswith(url)] == []


def test_searching_and_de_duplicating_in_chinese(url, browser, tmp_path):
    page = Page(browser, url, "zh-CN")
    page.find("[role=tab]", "搜索").click()
    (query := page.find("#query input, #query textarea")).send_keys("发票怎么开\n")
    page.find(".hit", f"{SCRIPT}6")
    query.send_keys("鱼鱼\n")
    page.find("#hits", "没有匹配的条目")
    assert "不是答案" in page.find(".nearest", "发票怎么开").text and not browser.find_elements(By.CLASS_NAME, "hit")

    page.find("[role=tab]", "去重").click()
    rows = [("问题",), ("怎么退货",), ("请问怎么退货？",), (f"订单已发货{SCRIPT}",), (f"订单未发货{SCRIPT}",)]
    page.upload("#sheet", write_csv(tmp_path / "题库.csv", rows, "gbk"), "#dedup")
    page.find("#dedup-summary", "共 4 行，其中 1 行重复")
    page.find("#review td", SCRIPT)
    assert "[已] → [未]" in page.find("#review table").text and browser.title == "zhsim"
    downloaded = httpx.get(page.find("#download a[href]").get_attribute("href"), trust_env=False).content
    assert pd.read_excel(io.BytesIO(downloaded))["duplicate_of"].notna().tolist() == [False, True, False, False]


def test_the_key_alone_signs_in_and_there_is_a_way_out(index, browser):
    with serving_here(zhsim.create_app(index=index, api_key="secret")) as client:
        page = Page(browser, str(client.base_url), "en-US")
        page.find("input[name=key]").send_keys("wrong\n")
        page.find("[role=alert]", "That is not the key")
        page.find("input[name=key]").send_keys("secret\n")
        page.find("#sign-out", "Sign out").click()
        page.find("input[name=key]")
        browser.get("about:blank")


def test_work_stops_when_its_page_is_closed(make_checkpoint, browser):
    pipe, batches = slowed(make_checkpoint("hierbert"))
    with serving_here(zhsim.create_app(pipe)) as client:
        browser.get(str(client.base_url))
        wait = WebDriverWait(browser, 60, 0.05).until
        for box, text in zip(
            wait(lambda _: browser.find_elements(By.TAG_NAME, "textarea")),
            ["".join(f"鱼{n}号有密码。" for n in range(600)), numbered(0, 600)],
            strict=False,
        ):
            browser.execute_script("arguments[0].value = arguments[1]", box, text)
            box.send_keys("。")
        browser.find_element(By.ID, "compare").click()
        wait(lambda _: batches)
        browser.get("about:blank")
        assert similarity(client, "退货", ["退款"], timeout=60).status_code == 200
    assert len(batches) < 400
