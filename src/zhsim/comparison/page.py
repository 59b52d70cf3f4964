"""Two texts side by side, with linked highlights and a heat map, as one HTML page with nothing to fetch."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from .pieces import Alignment, cut_into_pieces, is_same, span_of

_MAP_CELLS = 48


def comparison_page(text: str, text_pair: str, result: dict[str, Any], names: tuple[str, str] = ("A", "B")) -> str:
    """The page for `result = pipe(text, text_pair, explain=True)`."""
    texts, alignment = (text, text_pair), result["alignment"]
    template, script = ((files(__package__) / name).read_text(encoding="utf-8") for name in ("page.html", "page.js"))
    return (
        Environment(autoescape=True, undefined=StrictUndefined)
        .from_string(template)
        .render(
            result=result,
            sides=list(
                zip(
                    names, (result["coverage"], result["pair_coverage"]), cut_into_pieces(texts, alignment), strict=True
                )
            ),
            is_same=list(map(is_same, alignment)),
            cells=_heat_map(texts, alignment),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _heat_map(texts: tuple[str, str], alignment: Alignment) -> list[dict[str, Any]]:
    """A rectangle for each match, in percent of the two texts' lengths, and no smaller than can be seen and clicked."""
    least = 100 / _MAP_CELLS
    rectangles = {}
    for index, match in enumerate(alignment):
        (x, right), (y, bottom) = (
            (100 * offset / len(text) for offset in span_of(match, side)) for side, text in enumerate(texts)
        )
        width, height = max(right - x, least), max(bottom - y, least)
        rectangle = {"x": min(x, 100 - width), "y": min(y, 100 - height), "width": width, "height": height}
        cell = (int(2 * x / least), int(2 * y / least), is_same(match))
        rectangles[cell] = rectangle | {"match": index, "score": match["score"]}
    # Changes last, so that they lie on top.
    return sorted(rectangles.values(), key=lambda rectangle: -rectangle["score"])
