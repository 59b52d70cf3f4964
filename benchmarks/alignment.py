"""`explain=True` on Fudan documents into which a seeded script has copied passages, moved and lightly edited.

python benchmarks/alignment.py DATA STORE [--split dev] [--pairs N]
"""

import argparse
import random
import re
from pathlib import Path

import numpy as np

import zhsim
from data import fudan_documents
from sentence_store import stored_sentences

EDITED_SENTENCES, EDITED_CHARACTERS = 0.5, 0.08


def edit(sentence: str, generator: random.Random, alphabet: str) -> str:
    """Delete, replace or insert characters at random."""
    if generator.random() > EDITED_SENTENCES:
        return sentence
    return "".join(
        generator.choice(["", generator.choice(alphabet), character + generator.choice(alphabet)])
        if generator.random() < EDITED_CHARACTERS
        else character
        for character in sentence
    )


def plant(source: str, host: str, generator: random.Random) -> tuple[str, list[np.ndarray]]:
    """`host` with three passages of `source` in it, and for both texts each character's passage, or 0."""
    # By full stops and not by zhsim's own splitter, which would flatter it.
    sentences, host_sentences = (re.findall("[^。]*。|[^。]+", text) for text in (source, host))
    alphabet, third = "".join(re.findall("[一-鿿]", host)), len(sentences) // 3
    truth = np.zeros(len(source), dtype=int)
    parts = [(sentence, 0) for sentence in host_sentences]
    for number in (1, 2, 3):
        count = generator.randint(1, min(6, third))
        first = (number - 1) * third + generator.randint(0, third - count)
        start, passage = sum(map(len, sentences[:first])), sentences[first : first + count]
        truth[start : start + sum(map(len, passage))] = number
        parts.insert(generator.randint(0, len(parts)), ("".join(edit(s, generator, alphabet) for s in passage), number))
    return "".join(text for text, _ in parts), [truth, np.array([number for text, number in parts for _ in text])]


def counts(texts: tuple[str, str], truths: list[np.ndarray], alignment: list[dict]) -> np.ndarray:
    """Characters aligned to the right passage, aligned at all, and planted. White space does not count."""
    right, found = ([np.zeros(len(text), dtype=bool) for text in texts] for _ in range(2))
    for match in alignment:
        spans = slice(match["start"], match["end"]), slice(match["pair_start"], match["pair_end"])
        for side, other in ((0, 1), (1, 0)):
            own = truths[side][spans[side]]
            found[side][spans[side]] = True
            right[side][spans[side]] |= (own > 0) & np.isin(own, truths[other][spans[other]])
    is_visible = np.array([not character.isspace() for character in "".join(texts)])
    return np.array([(np.concatenate(kind)[is_visible] > 0).sum() for kind in (right, found, truths)])


def main(data: Path, split: str, pairs: int) -> None:
    pipe, generator = zhsim.load(), random.Random(0)
    documents = [document for document in fudan_documents(data, split) if document["text"].count("。") >= 9]
    totals, coverages = np.zeros(3), {True: [], False: []}
    for index in range(pairs):
        source, is_same_category = generator.choice(documents), index % 2 == 0
        host = generator.choice(
            [d for d in documents if d is not source and (d["category"] == source["category"]) == is_same_category]
        )
        unrelated = pipe(source["text"], host["text"], explain=True)
        coverages[is_same_category] += [unrelated["coverage"], unrelated["pair_coverage"]]
        planted, truths = plant(source["text"], host["text"], generator)
        texts = source["text"], planted
        totals += counts(texts, truths, pipe(texts, explain=True)["alignment"])
    right, found, true = totals
    print(f"Precision {right / found:.3f}, recall {right / true:.3f}, F1 {2 * right / (found + true):.3f}")
    for is_same_category, values in coverages.items():
        kind = "one category" if is_same_category else "two categories"
        print(f"Coverage of unrelated documents of {kind}: mean {np.mean(values):.4f}, most {max(values):.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path, help="a file that keeps sentence vectors between benchmarks")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--pairs", type=int, default=40)
    args = parser.parse_args()
    with stored_sentences(args.store):
        main(args.data, args.split, args.pairs)
