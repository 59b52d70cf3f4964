"""/v1/embeddings beside sentence-transformers behind a plain FastAPI route. Each request is one new LCQMC question.

python benchmarks/server_load.py DATA [--export FOLDER]
"""

import argparse
import base64
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

import numpy as np

from data import lcqmc
from processes import post, serving
from timing import spread

ROUNDS, REQUESTS = 3, {1: 96, 32: 384}  # by the count of clients


def run_peer() -> None:
    """A plain route runs on FastAPI's threads, and an async one serves a request at a time. Both are tried."""
    import socket

    import uvicorn
    from fastapi import FastAPI
    from sentence_transformers import SentenceTransformer

    from zhsim.convert.architectures import find_recipe

    app, encoder = FastAPI(), SentenceTransformer(find_recipe("hierbert", None)[1].backbone)

    @app.post("/v1/embeddings")
    def embed(body: dict) -> dict:
        vectors = encoder.encode(body["input"], normalize_embeddings=True, show_progress_bar=False)
        return {"data": [{"embedding": base64.b64encode(vector).decode()} for vector in vectors]}

    @app.post("/async/v1/embeddings")
    async def embed_in_turn(body: dict) -> dict:
        return embed(body)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@contextmanager
def peer() -> Iterator[Callable[[], HTTPConnection]]:
    command = [sys.executable, "-c", "import server_load; server_load.run_peer()"]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as server:
        try:
            yield partial(HTTPConnection, "127.0.0.1", int(server.stdout.readline()))
        finally:
            server.kill()


def client(connect: Callable[[], HTTPConnection], prefix: str, texts: list[str]) -> list[float]:
    connection, latencies = connect(), []
    for text in texts:
        began = time.perf_counter()
        post(connection, f"{prefix}/v1/embeddings", {"input": [text], "encoding_format": "base64"})
        latencies.append(time.perf_counter() - began)
    return latencies


def main(data: Path, export: str | None) -> None:
    texts, rates, latencies = iter(lcqmc(data, "test").texts), defaultdict(list), defaultdict(list)
    with ExitStack() as servers:
        rivals = {"zhsim": (servers.enter_context(serving("--no-page"))[1], "")}
        if export:
            rivals["zhsim, an export"] = servers.enter_context(serving("--no-page", "--model", export))[1], ""
        connect = servers.enter_context(peer())
        rivals |= {"sentence-transformers, def": (connect, ""), "sentence-transformers, async def": (connect, "/async")}
        for rival in rivals.values():
            client(*rival, ["你好", "您好"])
        for clients, count in [*REQUESTS.items()] * ROUNDS:
            shares = [list(islice(texts, count // clients)) for _ in range(clients)]
            for name, rival in rivals.items():
                time.sleep(0.2)  # the last rival's idle threads spin for a while
                began = time.perf_counter()
                with ThreadPoolExecutor(clients) as pool:
                    latencies[clients, name] += [
                        one for own in pool.map(partial(client, *rival), shares) for one in own
                    ]
                rates[clients, name].append(count / (time.perf_counter() - began))
    print("| Clients | Server | Requests a second | 99th percentile, ms |")
    for key, values in rates.items():
        print(f"| {key[0]} | {key[1]} | {spread(values, 0)} | {1000 * np.percentile(latencies[key], 99):,.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--export", help="the default model, as `zhsim export default FOLDER --int8` writes it")
    main(**vars(parser.parse_args()))
