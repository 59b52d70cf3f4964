"""The time and peak memory of `zhsim compare --html` on two documents of 100,000 characters, and of 1,000,000.

python benchmarks/longest_document.py DATA

The first is Fudan's training documents, end to end. The second is the same with its blocks of 40 lines shuffled and one
line in twenty reversed.
"""

import argparse
import gzip
import json
import random
import tempfile
from pathlib import Path

from processes import time_zhsim


def main(data: Path) -> None:
    with gzip.open(data / "fudan" / "documents_train.jsonl.gz", "rt", encoding="utf-8") as file:
        corpus = "\n\n".join(json.loads(line)["text"] for line in file)
    generator = random.Random(0)
    print("| Characters | Seconds | Peak memory, MB |")
    for size in (100_000, 1_000_000):
        lines = [line[::-1] if generator.random() < 0.05 else line for line in corpus[:size].splitlines(keepends=True)]
        blocks = ["".join(lines[start : start + 40]) for start in range(0, len(lines), 40)]
        with tempfile.TemporaryDirectory() as folder:
            first, second, page = (Path(folder, name) for name in ("a.txt", "b.txt", "report.html"))
            first.write_text(corpus[:size], encoding="utf-8", newline="")
            second.write_text("".join(generator.sample(blocks, len(blocks))), encoding="utf-8", newline="")
            print(f"| {size:,} | {time_zhsim('compare', '--files', first, second, '--html', page)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
