"""`zhsim serve` under one client and under 32, each request a new LCQMC pair.

python benchmarks/server_load.py DATA [--model M]
"""

import argparse
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

import zhsim
from data import lcqmc
from timing import spread

CLIENTS, ROUNDS, REQUESTS = (1, 32), 3, 320


def client(port: int, pairs: list[tuple[str, str]]) -> list[float]:
    connection, scores = HTTPConnection("127.0.0.1", port), []
    for first, second in pairs:
        body = json.dumps({"inputs": {"source_sentence": first, "sentences": [second]}}).encode()
        connection.request("POST", "/similarity", body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        if reply.status != 200:
            raise SystemExit(reply.read())
        scores += json.load(reply)
    return scores


def main(data: Path, model: str | None) -> None:
    pairs = lcqmc(data, "test").sample(len(CLIENTS) * ROUNDS * REQUESTS).pairs
    command = [sys.executable, "-m", "zhsim", "serve", "--port", "0", *(["--model", model] if model else [])]
    rates, scores = {clients: [] for clients in CLIENTS}, []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(next(found[1] for line in server.stderr if (found := re.search(r"http://[\d.]+:(\d+)", line))))
            client(port, [("你好", "您好")])
            for clients in CLIENTS * ROUNDS:
                starts = range(len(scores), len(scores) + REQUESTS, share := REQUESTS // clients)
                began = time.perf_counter()
                with ThreadPoolExecutor(clients) as pool:
                    for part in pool.map(client, [port] * clients, [pairs[start : start + share] for start in starts]):
                        scores += part
                rates[clients].append(REQUESTS / (time.perf_counter() - began))
        finally:
            server.kill()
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
