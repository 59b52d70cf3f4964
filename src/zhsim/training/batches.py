"""Orders the examples into steps, so that a step is the same however it is split over processes and accumulation."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from torch.utils.data import Dataset, Sampler

from .examples import Example

_STEPS_SORTED_TOGETHER = 50
_FAMILY_PAIRS, _MIN_FAMILIES = 16, 4  # a step of one family would show the model one subject
_STRATEGIES = ("group_by_length", "random", "sequential")

Slot = tuple[int, float]  # an example's index and its weight in the step. A weight of 0 fills a gap.
_MAX_LOOKED_AT = 64  # of a text's pairs, so that a text which is in every pair does not make the time quadratic


@dataclass(frozen=True)
class Batch:
    """Trainer takes the mean over a step's batches. With `weight`, that is the mean over its pairs."""

    examples: list[Example]
    weight: float

    def split(self, max_tokens: float) -> list[Batch]:
        """Parts whose losses add up to this batch's. A text that recurs in a part counts once."""
        parts: list[list[Example]] = []
        texts: set[int] = set()
        tokens = 0
        for example in self.examples:
            tokens += sum(text.tokens for text in (example.first, example.second) if text.number not in texts)
            if tokens > max_tokens or not parts:
                parts.append([])
                texts, tokens = set(), example.tokens
            parts[-1].append(example)
            texts |= example.key
        return [Batch(part, self.weight * len(part) / len(self.examples)) for part in parts]


class Slots(Dataset):
    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, slot: Slot) -> tuple[Example, float]:
        return self.examples[slot[0]], slot[1]


def collate(rows: list[tuple[Example, float]]) -> dict[str, Batch]:
    # A batch of gaps alone still runs, at a weight of 0, because the other processes wait for its gradients.
    examples = [example for example, weight in rows if weight] or [rows[0][0]]
    return {"batch": Batch(examples, sum(weight for _, weight in rows))}


@dataclass
class StepSampler(Sampler):
    """Yields whole steps of `parts` batches. The seed and the epoch alone set the order, so a resume repeats it."""

    examples: list[Example]
    batch_size: int
    parts: int
    strategy: str
    drop_last: bool
    seed: int
    epoch: Callable[[], int]
    shares_texts: bool

    def __post_init__(self) -> None:
        if self.strategy not in _STRATEGIES:
            raise ValueError(f"train_sampling_strategy must be one of {', '.join(_STRATEGIES)}.")
        self._step_size = self.batch_size * self.parts

    def __len__(self) -> int:
        steps, rest = divmod(len(self.examples), self._step_size)
        return (steps + (rest > 0 and not self.drop_last)) * self._step_size

    def __iter__(self) -> Iterator[Slot]:
        for step in self._steps(random.Random(f"{self.seed} {self.epoch()}")):
            for part in range(self.parts):
                start, end = (len(step) * bound // self.parts for bound in (part, part + 1))
                slots = [(index, self.parts / len(step)) for index in step[start:end]]
                yield from slots + [(step[0], 0.0)] * (self.batch_size - len(slots))

    def _steps(self, generator: random.Random) -> list[list[int]]:
        order = list(range(len(self.examples)))
        if self.strategy != "sequential":
            generator.shuffle(order)
        order = order[: len(self)]
        if self.strategy != "group_by_length":
            return _chunks(order, self._step_size)
        size = min(_FAMILY_PAIRS, self._step_size // _MIN_FAMILIES) if self.shares_texts else 1
        families = group_by_shared_texts(self.examples, order, size)
        if size > 1:  # the first families are the largest
            generator.shuffle(families)
        groups = _chunks(families, self._step_size * _STEPS_SORTED_TOGETHER)
        by_length = (sorted(group, key=lambda family: self.examples[family[0]].tokens) for group in groups)
        steps = _chunks([index for group in by_length for family in group for index in family], self._step_size)
        generator.shuffle(steps)
        return steps


def _chunks(items: list, size: int) -> list[list]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def group_by_shared_texts(examples: list[Example], order: list[int], size: int) -> list[list[int]]:
    """Split `order` into families of up to `size` indices, each growing by a pair that adds the fewest texts."""
    if size <= 1:
        return [[index] for index in order]
    unused: dict[int, dict[int, None]] = defaultdict(dict)  # by text, as an ordered set
    for index in order:
        for text in examples[index].key:
            unused[text][index] = None
    families = []
    for first in order:
        if first not in unused[examples[first].first.number]:
            continue
        family: list[int] = []
        texts: set[int] = set()
        touching, enclosed = {first: None}, dict[int, None]()
        while len(family) < size and (enclosed or touching):
            index = next(iter(enclosed or touching))
            family.append(index)
            touching.pop(index, None)
            enclosed.pop(index, None)
            key = examples[index].key
            for text in key:
                del unused[text][index]
            for text in sorted(key - texts):
                texts.add(text)
                for other in islice(reversed(unused[text]), _MAX_LOOKED_AT):
                    (enclosed if examples[other].key <= texts else touching)[other] = None
        families.append(family)
    return families
