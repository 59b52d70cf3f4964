"""`zhsim audit`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import zhsim

from ..io.language import gettext as _
from ..io.tables.grid import ReadOptions
from .console import one_line, print_json
from .options import AsJson, IndexFolder, Moved, reads_tables

if TYPE_CHECKING:
    from ..search.auditing import Audit, EntryWording

_SHOWN, _SHOWN_QUERIES = 30, 5


@reads_tables
def audit(
    index: IndexFolder,
    unanswered: Annotated[
        str | None, typer.Option(metavar="QUERIES", help="A log of queries. Those with no match are shown in clusters.")
    ] = None,
    as_json: AsJson = False,
    model: Moved = None,
    reranker: Moved = None,
    *,
    reading: ReadOptions,
) -> None:
    """Find what to mend in an FAQ: conflicting answers, misplaced wordings, and what users ask that it lacks."""
    result = zhsim.audit(index, unanswered, model=model, reranker=reranker, **reading)
    if as_json:
        return print_json(result)
    for title, items in _sections(result, unanswered is not None):
        typer.echo(f"{title}: {len(items):,}")
        for lines in items[:_SHOWN]:
            typer.echo("  " + "\n    ".join(map(one_line, lines)))
        if len(items) > _SHOWN:
            typer.echo("  " + _("{:,} more are in the output of --json.").format(len(items) - _SHOWN))


def _sections(result: Audit, has_log: bool) -> Iterator[tuple[str, list[list[str]]]]:
    def named(side: EntryWording) -> str:
        entry = f" ({side['entry']})" * (side["entry"] != side["wording"])
        return f"#{side['row']} {side['wording']}{entry}"

    conflicts = [[clash["first"], clash["second"]] for clash in result["conflicts"]]
    yield (
        _("Near-identical questions with different answers"),
        [[f"{named(side)} → {side['answer']}" for side in sides] for sides in conflicts],
    )
    yield (
        _("Wordings that lie nearer to another entry"),
        [[named(clash["first"]), f"≈ {named(clash['second'])}"] for clash in result["misplaced"]],
    )
    yield _("Entries with one wording only"), [[named(entry)] for entry in result["single"]]
    if has_log:
        nearest = _("nearest: #{nearest_row} {nearest} ({nearest_score:.2f})")
        gaps = result["unanswered"]
        yield (
            _("Clusters of unanswered queries"),
            [
                [f"{gap['count']:,} × {' | '.join(gap['queries'][:_SHOWN_QUERIES])}", nearest.format(**gap)]
                for gap in gaps
            ],
        )
