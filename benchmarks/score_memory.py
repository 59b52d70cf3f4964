"""The peak memory and time of `zhsim score` on 100,000 and 1,000,000 rows of LCQMC texts, paired at random.

python benchmarks/score_memory.py DATA MODEL [--suffix .csv]
"""

import argparse
import random
import tempfile
from pathlib import Path

from processes import time_zhsim


def main(data: Path, model: str, suffix: str) -> None:
    with (data / "lcqmc" / "train.tsv").open(encoding="utf-8") as lines:
        texts = [line.split("\t")[0] for line in lines][1:]
    generator = random.Random(0)
    print("| Rows | Seconds | Peak memory, MB |")
    for rows in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder, "pairs.tsv"), Path(folder, f"scored{suffix}")
            with source.open("w", encoding="utf-8") as file:
                file.writelines("\t".join(generator.choices(texts, k=2)) + "\n" for _ in range(rows))
            print(f"| {rows:,} | {time_zhsim('score', source, '--model', model, '--output', output)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("--suffix", default=".csv", help="the output's format")
    args = parser.parse_args()
    main(args.data, args.model, args.suffix)
