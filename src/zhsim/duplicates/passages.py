"""Aligns candidate pairs of documents, and keeps the passages that were copied."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, chain
from typing import cast

import torch
from torch.nn import functional
from tqdm.auto import tqdm

from ..modeling.interface import SentenceModel
from ..pipelines.sentence_alignment import Link, SentenceAligner
from ..pipelines.text_similarity import TextSimilarityPipeline
from .candidates import Candidate, needed_letters
from .documents import SplitDocument

_SENTENCES_PER_BATCH = 1024
_MAX_GAP = 2  # in sentences, between two links of a passage
_SCATTERED_SHARE, _QUOTED_SHARE = 0.08, 0.4
_LONE_CONTAINMENT = 0.6
# Two essays on one subject have sentences with a near meaning. Only shared words show that one came from the other.
_MIN_CONTAINMENT = 0.3


@dataclass(frozen=True)
class Copy:
    """What a document shares with a source. A link's `i` is one of the document's sentences, and `j` the source's."""

    document: SplitDocument
    source: SplitDocument
    passages: list[list[Link]]

    def reversed(self) -> Copy:
        passages = [[replace(link, i=link.j, j=link.i) for link in passage] for passage in self.passages]
        return Copy(self.source, self.document, sorted(passages, key=lambda passage: passage[0].i))

    def copied_letters(self) -> dict[int, int]:
        """For each matched sentence of the document. One that only holds a shorter one counts for that part."""
        letters: dict[int, int] = {}
        for link in (link for passage in self.passages for link in passage):
            own, other = len(self.document.sentences[link.i].letters), len(self.source.sentences[link.j].letters)
            letters[link.i] = min(own, letters.get(link.i, 0) + (other if link.is_part else own))
        return letters

    def coverage(self) -> float:
        return sum(self.copied_letters().values()) / self.document.size


def find_copies(candidates: Sequence[Candidate], pipe: TextSimilarityPipeline) -> Iterator[Copy]:
    """Encoding is the slow step. So the wording aligns what it can, and the model reads only what lies around that."""
    rows, waiting = {"": 0}, []  # a sentence that is not encoded gets the first row, of zeros
    for candidate in tqdm(candidates, "Aligning", unit=" pairs", mininterval=1, delay=2, smoothing=0):
        copy = _align(candidate, [torch.zeros(len(region), 1) for region in candidate.regions])
        is_enough = _is_enough(copy)
        if is_enough or all(candidate.doubtful):
            sides = zip((copy, copy.reversed()), candidate.regions, candidate.doubtful, strict=True)
            texts = [_to_encode(*side) for side in sides]
            if all(map(any, texts)):
                waiting.append((candidate, [[rows.setdefault(text, len(rows)) for text in side] for side in texts]))
            elif is_enough:
                yield copy
    if not waiting:
        return
    vectors = functional.pad(_encode(list(rows)[1:], pipe), (0, 0, 1, 0))
    copies = (_align(candidate, [vectors[side] for side in picked]) for candidate, picked in waiting)
    yield from filter(_is_enough, copies)


@torch.no_grad()
def _encode(sentences: list[str], pipe: TextSimilarityPipeline) -> torch.Tensor:
    """Unit vectors of their meaning alone, as the aligner weighs the wording itself."""
    model, vectors = cast(SentenceModel, pipe.model), []
    model.eval()
    shown = tqdm(sentences, "Encoding", unit=" sentences", mininterval=1, delay=2, smoothing=0)
    for batch in batched(shown, _SENTENCES_PER_BATCH, strict=False):
        segmented = pipe.tokenizer.segment(batch)
        encoded = model.encode_sentences([[part] for parts in segmented for part in parts])
        vectors += [torch.stack([encoded[part] for part in parts]).float().sum(0).cpu() for parts in segmented]
    return functional.normalize(torch.stack(vectors))


def _align(candidate: Candidate, vectors: list[torch.Tensor]) -> Copy:
    (document, source), (own, other), _ = candidate
    aligner = SentenceAligner([document.sentences[i] for i in own], [source.sentences[j] for j in other], vectors)
    passages = _group([replace(link, i=own[link.i], j=other[link.j]) for link in aligner.align()])
    return Copy(document, source, list(filter(_is_copied, passages)))


def _to_encode(copy: Copy, region: list[int], doubtful: set[int]) -> list[str]:
    """Each unmatched sentence of the region that is doubtful or next to a match, and no text for the others."""
    matched = copy.copied_letters().keys()
    wanted = (doubtful | {i + step for i in matched for step in (-1, 1)}) - matched
    return [copy.document.sentences[i].normalized if i in wanted else "" for i in region]


def _is_enough(copy: Copy) -> bool:
    """One passage that is long enough, or short ones that add up to a fair part of a document."""
    needed, size = needed_letters(copy.document, copy.source), min(copy.document.size, copy.source.size)
    # What both put in quotation marks is from a third source, unless there is little else.
    unquoted = [
        [link for link in passage if link.i not in copy.document.quoted or link.j not in copy.source.quoted]
        for passage in copy.passages
    ]
    return (
        any(_shared_letters(copy, passage) >= needed for passage in unquoted)
        or _shared_letters(copy, chain(*unquoted), with_meaning=True) >= max(needed, _SCATTERED_SHARE * size)
        or _shared_letters(copy, chain(*copy.passages)) >= max(needed, _QUOTED_SHARE * size)
    )


def _group(links: list[Link]) -> list[list[Link]]:
    passages: list[list[Link]] = []
    for link in links:
        last = passages[-1][-1] if passages else None
        if last and link.i - last.i <= _MAX_GAP and abs(link.j - last.j) <= _MAX_GAP:
            passages[-1].append(link)
        else:
            passages.append([link])
    return passages


def _is_copied(passage: list[Link]) -> bool:
    if max(link.containment for link in passage) >= _LONE_CONTAINMENT:
        return True
    return sum(link.containment >= _MIN_CONTAINMENT for link in passage) > 1


def _shared_letters(copy: Copy, links: Iterable[Link], with_meaning: bool = False) -> float:
    """A repeated sentence counts once. `with_meaning` counts a reworded one for more than the letters that it kept."""
    shared: dict[tuple[str, str], float] = {}
    for link in links:
        own, other = copy.document.sentences[link.i].letters, copy.source.sentences[link.j].letters
        if link.containment >= _MIN_CONTAINMENT:
            shared[own, other] = max(link.containment, link.score * with_meaning) * min(len(own), len(other))
    return sum(shared.values())
