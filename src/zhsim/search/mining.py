"""Makes training pairs from a bank of texts: hard negatives, and the pairs that an FAQ implies."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate
from typing import Unpack

import numpy as np
from datasets import Dataset
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..convert.vector_statistics import fitting_texts
from ..io.tables.grid import ReadOptions
from ..io.tables.reader import pairs_dataset, read_pairs
from ..io.tables.sources import Source
from ..runtime.loading import ModelSource
from .bank import Bank, read_faq
from .entries import answer_key, group_rows
from .matcher import Matcher
from .phrases import hash_text
from .shard import scratch_shard

Labelled = tuple[str, str, float, str]  # the two texts, the label and the origin

_NEAREST = 100
_FAQ_PARTNERS = 4
_HELD_OUT_SHARE = 0.2
_OFF_TOPIC_DISTANCE = 2  # times as far as the threshold allows


def mine_negatives(
    pairs: Source, bank: Source, model: ModelSource = None, *, count: int = 1, **reading: Unpack[ReadOptions]
) -> Dataset:
    """A Dataset of `pairs` and, for each similar one, `count` different pairs that `model` finds hard to tell from it.

    A text of `bank` is taken for a wrong answer when no chain of similar pairs links it to the first text, and it is
    farther from that than the second text is. The new pairs are model-labelled.

    Args:
        pairs: Any source that `read_pairs` takes. With no labels, all are similar.
        bank: Any source that `read_texts` takes.
        model: The HierBert that finds them. None is the default model.
        reading: The fields of `ReadOptions`, for `pairs`.
    """
    dataset, candidates = read_pairs(pairs, **reading), Bank.read(bank, {})
    columns = dataset[:]
    labels = columns.get("label", [1] * len(dataset))
    rows = list(zip(columns["text"], columns["text_pair"], labels, columns["origin"], strict=True))
    similar = [row for row in rows if row[2] >= 0.5]
    if not similar:
        raise ValueError(f"{dataset.info.dataset_name} has no similar pair to find negatives for.")
    matcher = Matcher(model, None)
    sides = Bank.of([(row[side], row[3]) for row in similar for side in (0, 1)])
    side_keys, bank_keys = sides.keys(matcher.pipes), candidates.keys(matcher.pipes)
    group_of, bank_texts = linked_groups(side_keys), candidates.texts
    with scratch_shard(matcher, sides.texts) as own, scratch_shard(matcher, bank_texts) as others:
        firsts = own.vectors[::2]
        ceilings = firsts.cosines_with(own.vectors, np.arange(1, len(own), 2)[:, None]).numpy()
        cosines, positions = others.nearest(firsts, _NEAREST)
    used: set[tuple[str, str]] = set()
    for (first, *_, origin), key, is_farther, found in zip(
        similar, side_keys[::2], cosines < ceilings, positions, strict=True
    ):
        taken = 0
        for position in found[is_farther]:
            if (
                taken < count
                and group_of.get(other := bank_keys[position]) != group_of[key]
                and (key, other) not in used
            ):
                used.add((key, other))
                rows.append((first, bank_texts[position], 0, origin))
                taken += 1
    return pairs_dataset(rows, f"{dataset.info.dataset_name} with mined negatives")


def faq_pairs(
    faq: Source, model: ModelSource = None, *, hold_out: bool = True, seed: int = 0, **reading: Unpack[ReadOptions]
) -> tuple[Dataset, Dataset | None]:
    """Training and dev Datasets from questions that are grouped by their answers.

    Each question is paired with up to four others of its entry, and with as many of other entries: its nearest, and one
    at random. Off-topic questions, which teach refusal, are paired with their nearest. With `hold_out`, a fifth of the
    other wordings appear only in the dev pairs. Without it, dev is None.
    """
    name, generator = (source := read_faq(faq, reading)).name, random.Random(seed)
    bank, all_groups, matcher = faq_groups(source, model)
    keys, texts = bank.keys(matcher.pipes), bank.texts
    rows = list({key: row for row, key in enumerate(keys)}.values())
    groups = {row: all_groups[row] for row in rows}
    members = defaultdict(list)
    for row in generator.sample(rows, len(rows)):
        members[groups[row]].append(row)
    if len(members) < 2 or all(len(group) == 1 for group in members.values()):
        raise ValueError(f"{name}: training needs two answers or more, and an answer with two questions or more.")
    spare = [row for group in members.values() for row in group[1:]]
    held = set(generator.sample(spare, max(1, round(_HELD_OUT_SHARE * len(spare))))) if hold_out else set()
    kept = [row for row in rows if row not in held]
    strangers = off_topic_questions(texts, matcher)[::2][: len(kept)]  # the others are for checking
    with scratch_shard(matcher, texts + strangers) as shard:
        _, nearest = shard.nearest(shard.vectors, _NEAREST, np.isin(np.arange(len(shard)), kept))
    partners = {group: [row for row in own if row not in held] for group, own in members.items()}

    def pairs_of(row: int) -> Iterator[Labelled]:
        own = partners[groups[row]]
        similar = [other for other in generator.sample(own, min(len(own), _FAQ_PARTNERS + 1)) if other != row]
        similar = similar[:_FAQ_PARTNERS]
        hard, easy = (
            [o for o in found if groups[o] != groups[row]] for found in (nearest[row], generator.choices(kept, k=20))
        )
        different = dict.fromkeys([*hard[: max(1, len(similar) - 1)], *easy][: max(1, len(similar))])
        for label, others in ((1, similar), (0, different)):
            yield from ((texts[row], texts[other], label, bank.records[row].origin) for other in others)

    train, dev = ([pair for row in part for pair in pairs_of(row)] for part in (kept, sorted(held)))
    train += [(text, texts[found[0]], 0, name) for text, found in zip(strangers, nearest[len(texts) :], strict=True)]
    return pairs_dataset(train, f"{name} paired by answer"), pairs_dataset(dev, f"{name} (held out)") if dev else None


def faq_groups(faq: Bank, model: ModelSource) -> tuple[Bank, list[int], Matcher]:
    """Every wording, and the number of its entry. A wording that stands in two entries makes them one."""
    rows = zip(faq.records, faq.faq_rows, strict=True)
    if not faq.wording_columns and (blank := next((record for record, row in rows if not row.answer), None)):
        raise ValueError(f"{blank.origin}: the answer is missing. If cells are merged, repeat it in each row.")
    matcher, wordings = Matcher(model, None), faq.wordings()
    keys, sizes = list(map(hash_text, wordings.keys(matcher.pipes))), [len(row.questions) for row in faq.faq_rows]
    standard = [keys[start] for start in accumulate(sizes[:-1], initial=0)]
    entries = np.repeat(group_rows(standard, [answer_key(row.answer) for row in faq.faq_rows]), sizes).tolist()
    group_of = linked_groups([node for key, entry in zip(keys, entries, strict=True) for node in (key, (entry,))])
    return wordings, [group_of[key] for key in keys], matcher


def off_topic_questions(texts: list[str], matcher: Matcher) -> list[str]:
    """The packaged questions that are near to none of `texts`."""
    packaged = [text for row in fitting_texts().questions for text in row[::2]]
    packaged += [text for row in fitting_texts().passages for text in row[:2]]
    with scratch_shard(matcher, texts) as bank, scratch_shard(matcher, packaged) as own:
        cosines = bank.nearest(own.vectors, 1)[0][:, 0]
    ceiling = 1 - _OFF_TOPIC_DISTANCE * (1 - matcher.model.config.threshold)
    return [text for text, cosine in zip(packaged, cosines, strict=True) if cosine < ceiling]


def linked_groups[Node: Hashable](ends: Sequence[Node]) -> dict[Node, int]:
    """The connected group of each node, where `ends` are the ends of the edges, two at a time."""
    numbers: dict[Node, int] = {}
    edges = np.array([numbers.setdefault(node, len(numbers)) for node in ends]).reshape(-1, 2).T
    _, groups = connected_components(coo_array((np.ones(edges.shape[1]), edges), shape=(len(numbers),) * 2))
    return dict(zip(numbers, groups.tolist(), strict=True))
