"""Prints the figures of an evaluation."""

import json
from typing import Any

import typer


def print_figures(figures: dict[str, Any], as_json: bool) -> None:
    from ..model_cards.results import figure_rows

    if as_json:
        typer.echo(json.dumps(figures))
        return
    counted = "pairs" if "pairs" in figures else "documents"
    typer.echo(f"{counted.title():<18}{figures[counted]:,}")
    if "threshold" in figures:
        typer.echo(f"{'Threshold':<18}{figures['threshold']:.4f}")
    for title, value, interval in figure_rows(figures):
        typer.echo(f"{title:<18}{value}" + f"  (95%: {interval})" * bool(interval))
    if counts := figures.get("confusion_matrix"):
        typer.echo(f"\n{'':<10}{'Called similar':>16}{'Called different':>18}")
        typer.echo(f"{'Similar':<10}{counts['tp']:>16,}{counts['fn']:>18,}")
        typer.echo(f"{'Different':<10}{counts['fp']:>16,}{counts['tn']:>18,}")
