"""`zhsim serve` under one client and under 32, each request a new LCQMC pair.

python benchmarks/server_load.py DATA [--model M]
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

import zhsim
from data import lcqmc
from processes import post, serving
from timing import spread

CLIENTS, ROUNDS, REQUESTS = (1, 32), 3, 320


def client(connection: HTTPConnection, pairs: list[tuple[str, str]]) -> list[float]:
    return [post(connection, "/similarity", {"inputs": {"source_sentence": a, "sentences": [b]}})[0] for a, b in pairs]


def main(data: Path, model: str | None) -> None:
    pairs = lcqmc(data, "test").sample(len(CLIENTS) * ROUNDS * REQUESTS).pairs
    rates, scores = {clients: [] for clients in CLIENTS}, []
    with serving(*(["--model", model] if model else [])) as (_, connect):
        client(connect(), [("你好", "您好")])
        for clients in CLIENTS * ROUNDS:
            starts = range(len(scores), len(scores) + REQUESTS, share := REQUESTS // clients)
            began = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                for part in pool.map(client, [connect() for _ in starts], [pairs[i : i + share] for i in starts]):
                    scores += part
            rates[clients].append(REQUESTS / (time.perf_counter() - began))
    for clients, values in rates.items():
        print(f"| {clients} | {spread(values)} requests/s |")
    serial = [result["score"] for result in zhsim.load(model)(pairs)]
    print(f"Greatest difference from the pipeline's scores: {np.abs(np.subtract(scores, serial)).max():.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    args = parser.parse_args()
    main(args.data, args.model)
