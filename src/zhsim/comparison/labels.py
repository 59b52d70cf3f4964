"""The words that the page, the terminal and the spreadsheet have in common."""

from ..io.documents.blocks import Reason, Role
from .changes import MINOR, Change, Comparison, Kind
from .places import Place
from .words import Flag

KIND_LABELS: dict[Kind, str] = {
    "edited": "Edited",
    "added": "Added",
    "removed": "Removed",
    "moved": "Moved",
    "unread": "Not read",
    "renumbered": "Renumbered",
    "layout": "Layout",
}
FLAG_LABELS: dict[Flag, str] = {
    "amount": "Amount",
    "date": "Date or period",
    "number": "Number",
    "negation": "Negation",
    "obligation": "Must or may",
    "party": "Party",
}
REASONS: dict[Reason, str] = {
    "page": "This page is only a picture. Check it by eye, or run OCR on it.",
    "font": "A font on this page does not say which characters it draws. Check the page by eye.",
    "picture": "A picture that the other document does not have in the same form. Check it by eye.",
    "object": "A chart or an embedded file that the other document does not have in the same form. Check it by eye.",
}
_PARTS: dict[Role, str] = {
    "header": "Page header",
    "footer": "Page footer",
    "watermark": "Watermark",
    "footnote": "Footnote",
    "text box": "Text box",
}


def verdict(comparison: Comparison) -> str:
    """From the list of changes alone, so that it cannot contradict it."""
    if count := len(stops(comparison)):
        return "1 change" if count == 1 else f"{count:,} changes"
    if comparison.counts["unread"]:
        return "No change in the words that could be read"
    return "Only numbering or layout differs" if comparison.changes else "The words are the same"


def stops(comparison: Comparison) -> list[Change]:
    """The changes that a reviewer steps through."""
    return [change for change in comparison.changes if change.kind not in (*MINOR, "unread")]


def kind_label(change: Change) -> str:
    return "Edited and moved" if change.kind == "edited" and change.is_moved else KIND_LABELS[change.kind]


def place_label(place: Place | None) -> str:
    if place is None:
        return ""
    page = f"Page {place['page']}" if place["page"] else ""
    return " · ".join(filter(None, (page, _PARTS.get(place["part"]), place["clause"], place["row"], place["column"])))


def short_of_one(value: float, digits: int) -> float:
    """So that texts which differ are not rounded to a score of 1."""
    return value if value >= 1 else min(value, 1 - 10**-digits)
