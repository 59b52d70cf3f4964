"""What an index costs beyond its model: building it, and one warm query, on distinct LCQMC training texts.

python benchmarks/large_bank.py DATA [--model M] [--questions 5000] [--wordings 5]
"""

import argparse
import random
import statistics
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import zhsim
from data import lcqmc
from timing import seconds

QUERIES = 200


def main(data: Path, model: str | None, questions: int, wordings: int) -> None:
    texts = random.Random(0).sample(lcqmc(data, "train").texts, questions)
    rows = [{"question": text, "answer": f"A{row // wordings}"} for row, text in enumerate(texts)]
    pipe, queries = zhsim.load(model, cache_bytes=0), lcqmc(data, "test").sample(QUERIES).texts[::2]
    deque(pipe.encode(queries))
    encoding = seconds(lambda: deque(pipe.encode(texts), maxlen=0))
    with tempfile.TemporaryDirectory() as folder:
        build = partial(zhsim.index, rows, folder, pipe)
        building = seconds(build)
        opening = seconds(lambda: zhsim.Index(folder, pipe).search(queries[0]))
        (index := zhsim.Index(folder, pipe)).search(queries[0])
        times = [(seconds(lambda q=q: list(pipe.encode([q]))), seconds(partial(index.search, q))) for q in queries]
    encode, search = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    print("| Entries | Questions | Encoding, s | Building, s | Opening, s | Encoding a query, ms | Searching, ms |")
    cells = (f"{value:.1f}" for value in (encoding, building, opening, encode, search))
    print(f"| {-(-questions // wordings):,} | {questions:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--questions", type=int, default=5000)
    parser.add_argument("--wordings", type=int, default=5, help="of each entry")
    main(**vars(parser.parse_args()))
