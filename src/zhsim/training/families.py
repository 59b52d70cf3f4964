"""Groups the pairs that share texts. A batch encodes each of its texts once, so such a group costs less."""

from collections import defaultdict
from itertools import islice

from .examples import Example

_MOST_LOOKED_AT = 64  # of a text's pairs, so that a text which is in every pair does not make the time quadratic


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
                for other in islice(reversed(unused[text]), _MOST_LOOKED_AT):
                    (enclosed if examples[other].key <= texts else touching)[other] = None
        families.append(family)
    return families
