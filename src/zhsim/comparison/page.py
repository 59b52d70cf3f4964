"""Two texts side by side, with linked highlights and a heat map, as one HTML page with nothing to fetch."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from .pieces import Passage, cut_into_pieces, passages_in_order, short_of_one

_MAP_CELLS = 48


def comparison_page(text: str, text_pair: str, result: dict[str, Any], names: tuple[str, str] = ("A", "B")) -> str:
    """The page for `result = pipe(text, text_pair, explain=True)`."""
    texts = text, text_pair
    passages = passages_in_order(texts, result["alignment"])
    coverages = (short_of_one(result[key], 3) for key in ("coverage", "pair_coverage"))
    template, script = ((files(__package__) / name).read_text(encoding="utf-8") for name in ("page.html", "page.js"))
    return (
        Environment(autoescape=True, undefined=StrictUndefined)
        .from_string(template)
        .render(
            score=short_of_one(result["score"], 3),
            label=result["label"],
            sides=list(zip(names, coverages, cut_into_pieces(texts, passages), strict=True)),
            kinds=[passage.kind for passage in passages],
            cells=_heat_map(texts, passages),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _heat_map(texts: tuple[str, str], passages: list[Passage]) -> list[dict[str, Any]]:
    """A rectangle for each match, in percent of the two texts' lengths, and no smaller than can be seen and clicked."""
    least = 100 / _MAP_CELLS
    rectangles = {}
    for index, match in enumerate(passages):
        if match.kind == "alone":
            continue
        (x, right), (y, bottom) = (
            (100 * offset / len(text) for offset in match.spans[side]) for side, text in enumerate(texts)
        )
        width, height = max(right - x, least), max(bottom - y, least)
        rectangle = {"x": min(x, 100 - width), "y": min(y, 100 - height), "width": width, "height": height}
        cell = (int(2 * x / least), int(2 * y / least), match.kind)
        rectangles[cell] = rectangle | {"match": index, "score": match.score}
    # Changes last, so that they lie on top.
    return sorted(rectangles.values(), key=lambda rectangle: -rectangle["score"])
