"""`compare_files` beside difflib: on statutes in two formats and in two versions, and its time on long documents.

python benchmarks/document_changes.py DATA {formats,versions,time}
"""

import argparse
import random
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path

import zhsim
from timing import seconds

FOLDED = ("renumbered", "layout")
# Its "lines" include the empty ones between paragraphs, which keep neighbouring differences apart.
PIECES = {"characters": r"\S", "sentences": r"\S[^。！？\n]*[。！？]?", "lines": r"(?m)^.*", "paragraphs": r"\S.*"}
EDITS, RUNS = 20, 5


def difflib_stops(texts: list[str], pattern: str) -> list[tuple[range, range]]:
    """The offsets of each of its differences. White space is left out for it, as it is for zhsim."""
    sides = [list(re.finditer(pattern, text)) for text in texts]
    matcher = SequenceMatcher(None, *(["".join(piece[0].split()) for piece in side] for side in sides), autojunk=False)

    def offsets(pieces: list[re.Match[str]]) -> range:
        return range(pieces[0].start(), pieces[-1].end()) if pieces else range(0)

    return [
        (offsets(sides[0][i:end]), offsets(sides[1][j:pair_end]))
        for tag, i, end, j, pair_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def changed_offsets(changes: list[dict]) -> list[set[int]]:
    keys = ("start", "end"), ("pair_start", "pair_end")
    return [{offset for change in changes for offset in range(change[start], change[end])} for start, end in keys]


def formats(data: Path) -> None:
    print("| Statute | Characters | Changes | Layout | difflib, by sentence |")
    for file in sorted((data / "laws/formats").glob("*.docx")):
        files = file, file.with_suffix(".pdf")
        texts = [zhsim.read_document(file) for file in files]
        kinds = Counter(change["kind"] for change in zhsim.compare_files(*files, score=False)["changes"])
        peer = len(difflib_stops(texts, PIECES["sentences"]))
        print(f"| {file.stem} | {len(texts[0]):,} | {kinds.total() - kinds['layout']} | {kinds['layout']} | {peer} |")


def versions(data: Path) -> None:
    pipe, files = zhsim.load(), sorted((data / "laws/versions").glob("*.md"))
    print(
        f"| Statute | Stops | Renumbered | {' | '.join(f'difflib, by {name}: stops, not covered' for name in PIECES)} |"
    )
    for pair in zip(files[::2], files[1::2], strict=True):
        texts = [zhsim.read_document(file) for file in pair]
        changes = zhsim.compare_files(*pair, pipe, score=False)["changes"]
        changed = changed_offsets(changes)
        rest = [
            "".join(character for offset, character in enumerate(text) if offset not in own and not character.isspace())
            for text, own in zip(texts, changed, strict=True)
        ]
        assert rest[0] == rest[1], "The texts differ outside the changes."
        cells = [sum(c["kind"] not in FOLDED for c in changes), sum(c["kind"] == "renumbered" for c in changes)]
        for pattern in PIECES.values():
            stops = difflib_stops(texts, pattern)
            missed = sum(changed[0].isdisjoint(old) and changed[1].isdisjoint(new) for old, new in stops)
            cells.append(f"{len(stops)}, {missed}")
        print(f"| {pair[0].stem} | {' | '.join(map(str, cells))} |", flush=True)


def edited(text: str, generator: random.Random) -> str:
    """Sentences with a word changed, deleted, moved, or replaced by one that the model must judge."""
    sentences = re.findall("[^。]*。|[^。]+", text)
    for number in range(EDITS):
        sentence = sentences.pop(index := generator.randrange(len(sentences)))
        match number % 4:
            case 0:
                sentences.insert(index, sentence[:-3] + "不得" + sentence[-3:])
            case 1:
                sentences.insert(generator.randrange(len(sentences)), sentence)
            case 2:
                sentences.insert(index, f"当事人应当在第{number}日之前，把有关材料交给登记机关。")
    return "".join(sentences)


def median_seconds(work: Callable[[], object], runs: int) -> str:
    return f"{statistics.median(seconds(work) for _ in range(runs)):.2f}"


def timing(data: Path) -> None:
    pipe = zhsim.load(cache_bytes=0)
    pipe("怎么退货", "如何申请退货")
    text = "\n\n".join(map(zhsim.read_document, sorted((data / "laws/versions").glob("*.md"))[1::2]))[:100_000]
    texts = [text, edited(text, random.Random(0))]
    with tempfile.TemporaryDirectory() as folder:
        a, b, page = (Path(folder, name) for name in ("a.txt", "b.txt", "report.html"))
        for file, content in zip((a, b), texts, strict=True):
            file.write_text(content, "utf-8")
        print(f"{len(text):,} characters, {EDITS} edits. Seconds, with the model loaded and no cache:")
        print("The changes:", median_seconds(lambda: zhsim.compare_files(a, b, pipe, score=False), RUNS))
        print("With the page:", median_seconds(lambda: zhsim.compare_files(a, b, pipe, score=False, html=page), RUNS))
        print("With the score:", median_seconds(lambda: zhsim.compare_files(a, b, pipe, score=True), 1))
        print("difflib, by sentence:", median_seconds(lambda: difflib_stops(texts, PIECES["sentences"]), RUNS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=(parts := {"formats": formats, "versions": versions, "time": timing}))
    args = parser.parse_args()
    parts[args.part](args.data)
