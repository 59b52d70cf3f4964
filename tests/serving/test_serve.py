import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial

import httpx
import pytest
import uvicorn
from fastapi.testclient import TestClient
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import zhsim
from helpers import ROOT, record_backbone_batches, run_python, scores
from samples import FOOTBALL, TEXT_PAIRS, contract, random_pairs

SCRIPT = "<img src=x onerror=\"document.title='hacked'\">"


@pytest.fixture(scope="module")
def index(make_checkpoint, tmp_path_factory):
    rows = [{"question": text, "answer": f"{SCRIPT}{row}"} for row, text in enumerate(TEXT_PAIRS)]
    models = make_checkpoint("hierbert", scoring=False), make_checkpoint("eramm", threshold=1)
    return zhsim.index(rows, tmp_path_factory.mktemp("index"), *models)


@contextmanager
def serving(*flags):
    command = [sys.executable, "-m", "zhsim", "serve", "--port", "0", *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
            threading.Thread(target=process.stderr.read, daemon=True).start()
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(index):
    with serving("--index", index.folder, "--max-body-bytes", 100_000) as client:
        yield client


def similarity(client, text, others, **options):
    return client.post("/similarity", json={"inputs": {"source_sentence": text, "sentences": others}}, **options)


def test_the_routes_give_the_pipelines_scores_in_the_shapes_of_tei(server, index):
    assert server.base_url.host == "127.0.0.1"
    expected = scores(index.matcher.scorer([("怎么退货", text) for text in TEXT_PAIRS]))
    assert similarity(server, "怎么退货", TEXT_PAIRS).json() == pytest.approx(expected, abs=1e-5)
    ranks = sorted(enumerate(expected), key=lambda rank: -rank[1])
    request = {"query": "怎么退货", "texts": TEXT_PAIRS}
    assert server.post("/rerank", json=request).json() == [
        {"index": i, "score": pytest.approx(s, abs=1e-5)} for i, s in ranks
    ]
    best = server.post("/rerank", json=request | {"return_text": True, "raw_scores": True}).json()[0]
    assert best["text"] == TEXT_PAIRS[ranks[0][0]]
    assert 1 / (1 + 2.718282 ** -best["score"]) == pytest.approx(ranks[0][1], abs=1e-4)
    assert server.post("/search", json={"query": "发票怎么开"}).json() == index.search("发票怎么开") != []
    assert server.post("/search", json={"query": "鱼"}).json() == []
    assert server.get("/health").status_code == server.get("/docs").status_code == 200
    assert {"/similarity", "/rerank", "/search", "/health"} <= server.get("/openapi.json").json()["paths"].keys()


def test_bad_requests_name_their_cause(server):
    post, as_json = partial(server.post, "/rerank"), {"content-type": "application/json"}
    cases = [
        (similarity(server, "退货", ["好", " "]), 422, "sentences[1]: the text is blank"),
        (similarity(server, "好" * 9000, ["好"]), 422, "source_sentence: the text is over"),
        (similarity(server, "退货", []), 400, "from 1 to"),
        (similarity(server, "退货", ["好"] * 2000), 413, "from 1 to"),
        (post(json={"query": "退货"}), 422, "texts: Field required"),
        (post(content=b'{"query": "\\ud800", "texts": ["a"]}', headers=as_json), 422, "query"),
        (post(content=b"{", headers=as_json), 422, "JSON"),
        (post(content=b" " * 100_001, headers=as_json), 413, "100,000 bytes"),
        (post(content=iter([b" " * 60_000] * 2), headers=as_json), 413, "100,000 bytes"),
    ]
    for reply, status, message in cases:
        assert (reply.status_code, message in reply.json()["error"]) == (status, True), reply.text
    assert post(json={"query": "好" * 9000, "texts": ["好"], "truncate": True}).status_code == 200
    assert server.get("/health", headers={"host": "example.com"}).status_code == 400


def test_32_clients_get_the_serial_scores_and_a_bad_one_fails_alone(server, index):
    pairs = random_pairs(320)
    texts = [" " if row % 50 == 0 else text for row, (text, _) in enumerate(pairs)]
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda text, pair: similarity(server, text, [pair[1]]), texts, pairs))
    for text, reply, score in zip(texts, replies, scores(index.matcher.scorer(pairs)), strict=True):
        assert reply.status_code == 422 if text == " " else reply.json() == [pytest.approx(score, abs=1e-4)]


def test_waiting_requests_share_a_batch_and_a_full_queue_gets_429(make_checkpoint):
    pipe, started, release = zhsim.load(make_checkpoint("eramm")), threading.Event(), threading.Event()

    def hold(*_):
        started.set()
        release.wait(30)

    pipe.model.head.register_forward_hook(hold)
    batches = record_backbone_batches(pipe.model)
    with TestClient(zhsim.create_app(pipe, max_queue=3, page=False)) as client, ThreadPoolExecutor(5) as pool:
        first = pool.submit(similarity, client, "你好", ["好"])
        assert started.wait(30)
        later = [pool.submit(similarity, client, f"{n}天", [f"{n}号"]) for n in range(4)]
        refused = next(as_completed(later)).result()
        release.set()
    assert (refused.status_code, refused.json()["error_type"]) == (429, "overloaded")
    assert sorted(reply.result().status_code for reply in [first, *later]) == [200] * 4 + [429]
    assert list(map(len, batches)) == [2, 6]


@contextmanager
def serving_here(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def slow(make_checkpoint):
    """A pipeline that reads one sentence at a time, slowly, with the list of its batches."""
    pipe = zhsim.load(make_checkpoint("hierbert"), batch_size=1)
    pipe.model.sentence_pooler.register_forward_hook(lambda *_: time.sleep(0.05))
    return pipe, record_backbone_batches(pipe.model)


def numbered(start, count):
    return "".join(f"第{number}句话。" for number in range(start, start + count))


def test_work_stops_when_its_client_has_gone(slow):
    pipe, batches = slow
    with serving_here(zhsim.create_app(pipe, page=False)) as client, ThreadPoolExecutor(3) as pool:
        for gone in [pool.submit(similarity, client, numbered(300 * n, 300), ["好"], timeout=0.5) for n in range(3)]:
            with pytest.raises(httpx.ReadTimeout):
                gone.result()
        assert similarity(client, "退货", ["退款"], timeout=60).status_code == 200
    assert 2 < len(batches) < 100


def test_work_stops_when_its_page_is_closed(slow, browser):
    pipe, batches = slow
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


def test_the_server_follows_an_index_that_is_replaced_with_other_models(make_checkpoint, tmp_path):
    folder, request = tmp_path / "index", {"query": "发票怎么开", "threshold": 0}
    zhsim.index(TEXT_PAIRS, folder, make_checkpoint("hierbert", scoring=False))
    with TestClient(zhsim.create_app(index=folder, page=False)) as client:
        for models in ({"model": make_checkpoint("hierbert")}, {"reranker": make_checkpoint("eramm")}):
            replaced = zhsim.index(TEXT_PAIRS, folder, **models, replace=True)
            expected = pytest.approx(scores(replaced.search(**request)), abs=1e-4)
            assert scores(client.post("/search", json=request).json()) == expected
        shutil.rmtree(folder)
        reply = client.post("/search", json=request)
    assert reply.status_code == 503 and "index is missing" in reply.json()["error"] and str(folder) not in reply.text


def test_a_key_guards_the_routes_and_the_page(index):
    with TestClient(zhsim.create_app(index=index, api_key="secret")) as client:
        for key, status in {"": 401, "Bearer wrong": 401, "Bearer secret": 200}.items():
            assert similarity(client, "退货", ["好"], headers={"authorization": key}).status_code == status
            assert client.post("/search", json={"query": "好"}, headers={"authorization": key}).status_code == status
        assert client.get("/health").status_code == 200
        call = partial(client.post, "/gradio_api/queue/join", json={"data": ["好"], "fn_index": 1, "session_hash": "a"})
        assert call().status_code == 401
        assert client.post("/login", data={"username": "me", "password": "wrong"}).status_code == 400
        client.post("/login", data={"username": "me", "password": "secret"})
        assert call().status_code == 200
    with pytest.raises(ValueError, match="blank"):
        zhsim.create_app(index=index, api_key="")


def test_the_page_in_a_browser(server, browser, tmp_path):
    def find(selector):
        return WebDriverWait(browser, 60, 0.05).until(lambda _: browser.find_element(By.CSS_SELECTOR, selector))

    (tmp_path / "新.txt").write_text(contract(9999) + SCRIPT, encoding="gb18030")
    browser.get(str(server.base_url))
    find("#compare").click()
    WebDriverWait(browser, 30).until(
        lambda _: "A: the text is blank" in find(".toast-body").get_attribute("textContent")
    )
    find("#text-A textarea").send_keys(contract(1250).split("\n")[24] + FOOTBALL[:30])
    find("#file-B button").click()
    find("#file-B input[type=file]").send_keys(str(tmp_path / "新.txt"))
    find("#file-B .file-preview")
    find("#compare").click()
    browser.switch_to.frame(find("#comparison iframe"))
    find("mark")
    assert SCRIPT in find("body").text
    browser.switch_to.default_content()

    next(tab for tab in browser.find_elements(By.CSS_SELECTOR, "[role=tab]") if tab.text == "Search").click()
    find("#query input, #query textarea").send_keys("发票怎么开\n")
    assert f"{SCRIPT}6" in find(".hit").text
    assert browser.title == "zhsim"
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert [url for url in fetched if not url.startswith(str(server.base_url))] == []


def test_the_changes_route(server):
    (change,) = server.post("/compare", json={"text": contract(1250), "text_pair": contract(9250)}).json()["changes"]
    assert (change["kind"], change["words"]) == ("edited", [{"old": "1250元", "new": "9250元"}])
    reply = server.post("/compare", json={"text": "退货", "text_pair": " "})
    assert (reply.status_code, reply.json()["error"]) == (422, "text_pair: the text is blank.")


def test_the_space_example_builds_its_page_without_telemetry(make_checkpoint):
    code = "import runpy, sys; page = runpy.run_path(sys.argv[1])['page']; print(page.analytics_enabled, len(page.fns))"
    done = run_python(code, ROOT / "examples/space/app.py", ZHSIM_MODEL=make_checkpoint("hierbert"))
    assert done.stdout.split() == ["False", "2"]
