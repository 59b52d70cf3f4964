"""Draws docs/sizes.svg from the table of sizes in docs/timings.md.

python benchmarks/plot_sizes.py
"""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
# The family, the size, the accuracy, the stored bytes, and the pairs a second in bulk.
ROW = re.compile(r"^\| (ERAMM|Cross-encoder) \| (\d+ × \d+) \|[^|]*\| ([\d.]+)%[^|]*\|[^|]*\| ([\d,]+)", re.MULTILINE)

if __name__ == "__main__":
    rows = ROW.findall((DOCS / "timings.md").read_text("utf-8"))
    figure = Figure((7, 4), layout="constrained")
    axes = figure.add_subplot(
        xscale="log", xlabel="Pairs a second, in bulk and in int8", ylabel="LCQMC test accuracy, %"
    )
    for family, marker, offset in (("ERAMM", "o", -14), ("Cross-encoder", "s", 7)):
        points = {
            size: (int(rate.replace(",", "")), float(score)) for name, size, score, rate in rows if name == family
        }
        axes.scatter(*zip(*points.values(), strict=True), marker=marker, label=family)
        for size, point in points.items():
            axes.annotate(size, point, (0, offset), textcoords="offset points", ha="center", fontsize=8)
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "zhsim"}):
        figure.savefig(DOCS / "sizes.svg", metadata={"Date": None})
