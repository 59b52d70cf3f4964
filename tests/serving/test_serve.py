import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial

import cohere
import httpx
import numpy as np
import openai
import pytest
from fastapi.testclient import TestClient
from huggingface_hub import InferenceClient
from langchain_openai import OpenAIEmbeddings
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import zhsim
from helpers import record_backbone_batches, scores
from samples import BAKING, FOOTBALL, TEXT_PAIRS, contract, random_pairs
from servers import SCRIPT, numbered, serving, serving_here, similarity, slowed


@pytest.fixture(scope="module")
def index(make_checkpoint, tmp_path_factory):
    rows = [{"question": text, "answer": f"{SCRIPT}{row}"} for row, text in enumerate(TEXT_PAIRS)]
    models = make_checkpoint("hierbert", scoring=False), make_checkpoint("eramm", threshold=1)
    return zhsim.index(rows, tmp_path_factory.mktemp("index"), *models)


@pytest.fixture(scope="module")
def server(index):
    with serving("--index", index.folder, "--max-body-bytes", 100_000) as client:
        yield client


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
        (post(json={"query": "好" * 9000, "texts": ["好"], "truncate": False}), 422, "query: the text is over"),
        (post(json={"query": " ", "texts": [""]}), 422, "query: the text is blank"),
        (server.post("/v1/embeddings", json={"input": ["好", ""]}), 422, "input[1]: the text is blank"),
        (server.post("/v1/embeddings", json={"input": [[1, 2]]}), 422, "check_embedding_ctx_length=False"),
        (server.post("/v1/embeddings", json={"input": "好", "dimensions": 8}), 422, "embeddings have 672"),
        (server.post("/embed", json={"inputs": "好", "prompt_name": "title"}), 422, "no prompt 'title'"),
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
    assert post(json={"query": "好" * 9000, "texts": ["好"]}).status_code == 200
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


def test_work_stops_when_its_client_has_gone(make_checkpoint):
    pipe, batches = slowed(make_checkpoint("hierbert"))
    with serving_here(zhsim.create_app(pipe, page=False)) as client, ThreadPoolExecutor(3) as pool:
        for gone in [pool.submit(similarity, client, numbered(300 * n, 300), ["好"], timeout=0.5) for n in range(3)]:
            with pytest.raises(httpx.ReadTimeout):
                gone.result()
        assert similarity(client, "退货", ["退款"], timeout=60).status_code == 200
    assert 2 < len(batches) < 100


def test_a_long_document_does_not_hold_up_a_short_request(make_checkpoint):
    pipe, batches = slowed(make_checkpoint("hierbert"))
    with serving_here(zhsim.create_app(pipe, page=False)) as client, ThreadPoolExecutor(1) as pool:
        document = "".join(f"第{number}句话{'很长' * 20}。" for number in range(60))
        long = pool.submit(client.post, "/v1/embeddings", json={"input": document}, timeout=60)
        while not batches:
            time.sleep(0.01)
        assert similarity(client, "退货", ["退款"]).status_code == 200
        assert len(batches) < 30 and not long.done()
        assert long.result().json()["data"][0]["embedding"] == pytest.approx(
            pipe.embed(document, batch_size=99), abs=1e-5
        )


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
        assert client.post("/sign-in", data={"key": "wrong"}).status_code == call().status_code == 401
        client.post("/sign-in", data={"key": "secret"})
        assert call().status_code == 200
        stolen = dict(client.cookies)
        client.post("/sign-out")
        client.cookies.update(stolen)
        assert call().status_code == 401
        for route, methods in client.get("/openapi.json").json()["paths"].items():
            assert client.request(*methods, route, json={}).status_code == (200 if route == "/health" else 401), route
    with pytest.raises(ValueError, match="blank"):
        zhsim.create_app(index=index, api_key="")


def test_the_real_clients_get_the_models_embeddings_and_ranks(server, index):
    url, (embedder, reranker) = str(server.base_url), index.matcher.pipes
    expected = embedder.embed(TEXT_PAIRS).numpy()
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
    (model,) = client.models.list()
    for options in ({}, {"encoding_format": "float", "dimensions": 672}):
        reply = client.embeddings.create(model=model.id, input=TEXT_PAIRS, **options)
        assert np.array([row.embedding for row in reply.data]) == pytest.approx(expected, abs=1e-5)
        assert reply.usage.total_tokens == sum(map(len, embedder.tokenizer(TEXT_PAIRS).input_ids))
    langchain = OpenAIEmbeddings(base_url=f"{url}/v1", api_key="none", model="zhsim", check_embedding_ctx_length=False)
    assert np.array(langchain.embed_documents(TEXT_PAIRS)) == pytest.approx(expected, abs=1e-5)
    hub, own = InferenceClient(base_url=url, api_key="none"), scores(reranker([("退货", text) for text in TEXT_PAIRS]))
    assert hub.feature_extraction(TEXT_PAIRS[0]) == pytest.approx(expected[:1], abs=1e-5)
    assert hub.sentence_similarity("退货", TEXT_PAIRS) == pytest.approx(own, abs=1e-5)
    ranked = cohere.ClientV2("none", base_url=url).rerank(model="zhsim", query="退货", documents=TEXT_PAIRS, top_n=3)
    assert [(row.index, row.relevance_score) for row in ranked.results] == [
        (row, pytest.approx(own[row], abs=1e-5)) for row in np.argsort(own)[:-4:-1]
    ]


def test_info_and_tokenize_have_the_shapes_of_tei(server):
    assert list(server.get("/info").json()["model_type"]) == ["embedding"]
    ((first, *tokens, last), blank) = server.post("/tokenize", json={"inputs": [" 退 貨", ""]}).json()
    assert first == {"id": 2, "text": "[CLS]", "special": True, "start": None, "stop": None} and blank == [first, last]
    assert [(token["text"], token["start"], token["stop"]) for token in tokens] == [("退", 1, 2), ("貨", 3, 4)]


@pytest.mark.parametrize("route", ["/rerank", "/v1/rerank"])
def test_chunks_are_ranked_by_the_embedder_on_one_scale_and_a_blank_one_comes_last(default, make_checkpoint, route):
    documents = ["", "蛋糕店", FOOTBALL, {"text": BAKING}, " \n", "烤红薯要多长时间"]
    with TestClient(zhsim.create_app(default, reranker=make_checkpoint("eramm"), page=False)) as client:
        results = client.post(route, json={"query": "戚风蛋糕要烤多长时间？", "documents": documents}).json()["results"]
    order = [result["index"] for result in results]
    assert order[0] == 3 and order[-3:] == [2, 0, 4]
    assert results[0]["document"] == {"text": BAKING} and results[0]["relevance_score"] > 0.8


def test_the_docs_need_no_network_and_their_search_example_finds_a_hit(server, browser):
    def find(selector):
        return WebDriverWait(browser, 30, 0.05).until(lambda _: browser.find_element(By.CSS_SELECTOR, selector))

    browser.get(f"{server.base_url}/docs")
    for selector in ('[data-path="/search"]', ".try-out__btn", ".execute"):
        browser.execute_script("arguments[0].click()", find(selector))
    assert '"matched"' in find(".live-responses-table .microlight").text
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert [url for url in fetched if not url.startswith(str(server.base_url))] == []


def test_the_changes_route(server):
    (change,) = server.post("/compare", json={"text": contract(1250), "text_pair": contract(9250)}).json()["changes"]
    assert (change["kind"], change["words"]) == ("edited", [{"old": "1250元", "new": "9250元"}])
    reply = server.post("/compare", json={"text": "退货", "text_pair": " "})
    assert (reply.status_code, reply.json()["error"]) == (422, "text_pair: the text is blank.")
