"""Times each feature through each of its interfaces, once, at a usual size and at ten times that.

python benchmarks/interfaces.py DATA [FEATURE ...]

The texts are BQ's training questions and Fudan's training documents. Scoring uses the default model. Training and what
follows it use a one-layer ERAMM. A command's seconds include its start-up, and the other interfaces' do not.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zhsim
from data import bq, fudan_documents
from processes import post, serving, time_command, time_zhsim
from timing import Rival, peak_megabytes
from zhsim.convert.architectures import find_recipe

SCALES = (1, 10)
QUESTIONS, PAIRS, CHARACTERS = 100, 50, 2000


@dataclass(frozen=True)
class Inputs:
    """The files of one size. No text is in both sizes, so no cache helps."""

    folder: Path

    def __getattr__(self, name: str) -> Path:
        if name.startswith("_") or name == "folder":
            raise AttributeError(name)
        return self.folder / {"pairs": "pairs.jsonl", "bank": "bank.txt", "a": "a.txt", "b": "b.txt"}.get(name, name)

    def write(self, rows: list, questions: list[str], text: str) -> Inputs:
        self.folder.mkdir()
        self.pairs.write_text("\n".join(map(json.dumps, rows)))
        self.bank.write_text("\n".join(questions), encoding="utf-8")
        self.a.write_text(text, encoding="utf-8")
        self.b.write_text(text[len(text) // 2 :] + text[: len(text) // 2].replace("发展", "变化"), encoding="utf-8")
        return self

    def documents(self) -> tuple[str, str]:
        return zhsim.read_document(self.a), zhsim.read_document(self.b)

    def text_pairs(self) -> list[tuple[str, str]]:
        return [tuple(json.loads(line)[:2]) for line in self.pairs.read_text().splitlines()]


def bare_model(pipe, pairs: list) -> None:
    import torch

    for start in range(0, len(pairs), 32):
        with torch.no_grad():
            pipe.model(**pipe.tokenizer(pairs[start : start + 32], padding=True, return_tensors="pt"))


QUERY, TRAINING = "怎么提前还款", {"layers": 1, "epochs": 1}
MODEL = {"score": lambda p, i: bare_model(p, i.text_pairs()), "compare": lambda p, i: bare_model(p, [i.documents()])}
PYTHON = {
    "score": lambda pipe, i: pipe(i.text_pairs()),
    "compare": lambda pipe, i: zhsim.compare_files(i.a, i.b, pipe, html=i.page),
    "index": lambda pipe, i: zhsim.index(i.bank, i.index, pipe),
    "search": lambda pipe, i: zhsim.Index(i.index, pipe).search(QUERY),
    "match": lambda pipe, i: zhsim.match(zhsim.Index(i.index, pipe), i.bank),
    "dedup": lambda pipe, i: zhsim.dedup(i.bank, None, pipe),
    "evaluate": lambda pipe, i: zhsim.evaluate(i.pairs, pipe, html=i.report),
    "train": lambda _, i: zhsim.train("eramm", i.pairs, i.trained, **TRAINING),
    "calibrate": lambda _, i: zhsim.calibrate(i.pairs, i.trained),
    "distill": lambda _, i: zhsim.distill(None, i.pairs, i.student, **TRAINING),
    "pretrain": lambda _, i: zhsim.pretrain(i.bank, i.backbone, **TRAINING),
    "export": lambda _, i: zhsim.export(i.trained, i.exported, int8=True, check=i.pairs),
}
FLAGS = ["--layers", 1, "--epochs", 1]
COMMAND = {
    "score": lambda i: [i.pairs, "--output", i.folder / "scored.xlsx"],
    "compare": lambda i: ["--files", i.a, i.b, "--html", i.page],
    "index": lambda i: [i.bank, "--output", i.index2],
    "search": lambda i: [i.index, QUERY],
    "match": lambda i: [i.index, i.bank, "--output", i.folder / "matched.xlsx"],
    "dedup": lambda i: [i.bank, "--output", i.folder / "clusters.xlsx"],
    "evaluate": lambda i: [i.pairs, "--html", i.report],
    "train": lambda i: ["eramm", "--train", i.pairs, "--output", i.trained2, *FLAGS],
    "calibrate": lambda i: [i.pairs, "--model", i.trained],
    "distill": lambda i: ["default", "--train", i.pairs, "--output", i.student2, *FLAGS],
    "pretrain": lambda i: [i.bank, "--output", i.backbone2, *FLAGS],
    "export": lambda i: [i.trained, i.exported2, "--int8", "--check", i.pairs],
}
SERVER = {
    "score": lambda i: [("/rerank", {"query": a, "texts": [b]}) for a, b in i.text_pairs()],
    "compare": lambda i: [("/compare", dict(zip(("text", "text_pair"), i.documents(), strict=True)))],
    "search": lambda i: [("/search", {"query": QUERY})],
}


def in_python() -> Callable:
    pipe = zhsim.load(cache_bytes=0)

    def run(interface: str, feature: str, inputs: Inputs) -> None:
        (MODEL if interface == "model" else PYTHON)[feature](pipe, inputs)

    return run


def show(feature: str, interface: str, cells: list[str]) -> None:
    print(f"| {feature} | {interface} | {' | '.join(cells)} |", flush=True)


def start_up() -> None:
    peer = f"import sentence_transformers as s; s.SentenceTransformer({find_recipe('hierbert', None)[1].backbone!r})"
    runs = {
        "zhsim --help": ["-m", "zhsim", "--help"],
        "zhsim compare": ["-m", "zhsim", "compare", "怎么退货", "如何申请退货"],
        "zhsim.load()": ["-c", "import zhsim; zhsim.load()"],
        "SentenceTransformer, offline": ["-c", f"import os; os.environ['HF_HUB_OFFLINE'] = '1'; {peer}"],
    }
    for _ in range(2):  # the second round is warm
        cells = {name: time_command(sys.executable, *arguments) for name, arguments in runs.items()}
    for name, cell in cells.items():
        show("start-up", name, [cell])


def on_server(sizes: list[Inputs], features: list[str]) -> None:
    cells = {feature: [] for feature in SERVER if feature in features}
    for inputs in sizes:
        began = time.perf_counter()
        with serving("--index", inputs.index) as (server, connect):
            post(connection := connect(), "/search", {"query": "你好"})
            show("start-up", "zhsim serve", [f"{time.perf_counter() - began:.1f} | {peak_megabytes(server.pid):,.0f}"])
            for feature, own in cells.items():
                requests, began = SERVER[feature](inputs), time.perf_counter()
                for route, body in requests:
                    post(connection, route, body)
                own.append(f"{time.perf_counter() - began:.2f} | {peak_megabytes(server.pid):,.0f}")
    for feature, own in cells.items():
        show(feature, "server", own)


def main(data: Path, scratch: Path, features: list[str]) -> None:
    train = bq(data, "train")
    rows, questions = train.sample(11 * PAIRS).rows, random.Random(0).sample(train.texts, 11 * QUESTIONS)
    text = "".join(document["text"] for document in fudan_documents(data, "train")[:20])

    def share(items, usual: int, scale: int):
        return items[:usual] if scale == 1 else items[usual : usual * (1 + scale)]

    sizes = [
        Inputs(scratch / str(s)).write(
            share(rows, PAIRS, s), share(questions, QUESTIONS, s), share(text, CHARACTERS, s)
        )
        for s in SCALES
    ]
    print("| Feature | Interface | Seconds | Peak MB | Seconds at ten times | Peak MB |")
    if "start-up" in features:
        start_up()
    python = Rival(in_python)
    for feature in filter(PYTHON.__contains__, features):
        for interface in ["model"] * (feature in MODEL) + ["Python"]:
            timed = ((python.run(interface, feature, inputs)[0], python.peak_megabytes()) for inputs in sizes)
            show(feature, interface, [f"{seconds:.2f} | {peak:,.0f}" for seconds, peak in timed])
        show(feature, "command", [time_zhsim(feature, *COMMAND[feature](inputs)) for inputs in sizes])
    python.close()
    if "index" in features:
        on_server(sizes, features)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "features", nargs="*", default=["start-up", *PYTHON], help="later ones use what earlier ones make"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(args.data, Path(folder), args.features)
