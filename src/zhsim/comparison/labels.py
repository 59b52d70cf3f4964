"""The words that the page, the terminal and the spreadsheet have in common."""

from ..io.documents.blocks import Reason, Role
from ..io.language import N_, ngettext
from ..io.language import gettext as _
from .changes import Change, Comparison, Kind
from .places import Place
from .words import Flag

KIND_LABELS: dict[Kind, str] = {
    "edited": N_("Edited"),
    "added": N_("Added"),
    "removed": N_("Removed"),
    "moved": N_("Moved"),
    "unread": N_("Not read"),
    "renumbered": N_("Renumbered"),
    "layout": N_("Layout"),
}
FLAG_LABELS: dict[Flag, str] = {
    "amount": N_("Amount"),
    "date": N_("Date or period"),
    "number": N_("Number"),
    "negation": N_("Negation"),
    "obligation": N_("Must or may"),
    "party": N_("Party"),
}
REASONS: dict[Reason, str] = {
    "page": N_("This page is only a picture. Check it by eye, or run OCR on it."),
    "font": N_("A font on this page does not say which characters it draws. Check the page by eye."),
    "picture": N_("A picture that the other document does not have in the same form. Check it by eye."),
    "object": N_(
        "A chart or an embedded file that the other document does not have in the same form. Check it by eye."
    ),
}
_PARTS: dict[Role, str] = {
    "header": N_("Page header"),
    "footer": N_("Page footer"),
    "watermark": N_("Watermark"),
    "footnote": N_("Footnote"),
    "text box": N_("Text box"),
}


def verdict(comparison: Comparison) -> str:
    """From the list of changes alone, so that it cannot contradict it."""
    if count := len(stops(comparison)):
        return ngettext("{:,} change", "{:,} changes", count).format(count)
    if comparison.counts["unread"]:
        return _("No change in the words that could be read")
    return _("Only numbering or layout differs") if comparison.changes else _("The words are the same")


def stops(comparison: Comparison) -> list[Change]:
    return [change for change in comparison.changes if change.is_stop]


def kind_label(change: Change) -> str:
    return _("Edited and moved") if change.kind == "edited" and change.is_moved else _(KIND_LABELS[change.kind])


def flags_label(change: Change) -> str:
    return ", ".join(_(FLAG_LABELS[flag]) for flag in change.flags)


def place_label(place: Place | None) -> str:
    if place is None:
        return ""
    page = _("Page {}").format(place["page"]) if place["page"] else ""
    part = _(_PARTS[place["part"]]) if place["part"] in _PARTS else ""
    return " · ".join(filter(None, (page, part, place["clause"], place["row"], place["column"])))


def short_of_one(value: float, digits: int) -> float:
    """So that texts which differ are not rounded to a score of 1."""
    return value if value >= 1 else min(value, 1 - 10**-digits)
