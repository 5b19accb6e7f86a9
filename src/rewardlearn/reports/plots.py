"""The report's charts, each as the text of an SVG picture."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import accumulate, product
from typing import Any, Concatenate, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rewardlearn.progress import printable
from rewardlearn.reports.loading import StoredRun
from rewardlearn.storage.tracking import total_updates

P = ParamSpec("P")
Groups = Mapping[str, Sequence[StoredRun]]
"""Runs by label. Those of one label share a colour."""

MAX_WEIGHTS = 24

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rewardlearn",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "legend.frameon": False,
    "lines.markersize": 3,
}


def _chart(draw: Callable[Concatenate[Axes, P], bool]) -> Callable[P, str | None]:
    """Turn a function that draws on axes, and says whether it had anything, into a chart."""

    @wraps(draw)
    def chart(*args: P.args, **kwargs: P.kwargs) -> str | None:
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
            figure, text = Figure((5.2, 3.7), layout="constrained"), io.StringIO()
            if not draw(figure.add_subplot(), *args, **kwargs):
                return None
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()

    return chart


def _label(text: str) -> str:
    return printable(text if len(text) <= 40 else f"{text[:39]}…")


def _lines(
    axes: Axes, groups: Groups, line: Callable[[StoredRun], tuple[Any, Any]], **style: Any
) -> bool:
    handles = {}
    for colour, (label, runs) in enumerate(groups.items()):
        for x, y in map(line, runs):
            if len(x):
                alpha = 1 if len(runs) == 1 else 0.6
                (handles[label],) = axes.plot(x, y, color=f"C{colour}", alpha=alpha, **style)
    if len(groups) > 1 and handles:
        axes.legend(list(handles.values()), list(map(_label, handles)))
    axes.grid(alpha=0.25)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=7))
    return bool(handles)


@_chart
def curves(axes: Axes, groups: Groups, key: str, title: str) -> bool:
    """Plot one column of ``metrics.csv``. Each run has a line, with a gap between stages."""

    def line(run: StoredRun) -> tuple[list[float], list[float]]:
        x: list[float] = []
        y: list[float] = []
        for i, (updates, row) in enumerate(
            zip(total_updates(run.history), run.history, strict=True)
        ):
            if key in row:
                gap = [np.nan] * (row["stage"] != run.history[max(i - 1, 0)]["stage"])
                x, y = [*x, *gap, updates], [*y, *gap, float(row[key])]
        return x, y

    axes.set(title=title, xlabel="policy updates")
    return _lines(axes, groups, line, marker="o")


@_chart
def buffer_sizes(axes: Axes, groups: Groups) -> bool:
    """Plot the share of contexts with at least ``k`` successes, as the paper's Figure 3 does."""

    def line(run: StoredRun) -> tuple[Any, Any]:
        shares = run.details.shares_with_at_least() if run.details else []
        return range(1, len(shares) + 1), shares

    axes.set(title="Share of contexts with at least k successes", xlabel="k", ylim=(0, 1.03))
    return _lines(axes, groups, line, marker="o")


@_chart
def best_so_far(axes: Axes, groups: Groups) -> bool:
    """Plot each trial of a search as a dot, and the best until then as a line."""

    def dots(run: StoredRun) -> tuple[list[int], list[float]]:
        trials = [t for t in run.trials if t.rerun_of is None]
        ended = [(i, t.value) for i, t in enumerate(trials) if t.value is not None]
        return [i for i, _ in ended], [value for _, value in ended]

    def line(run: StoredRun) -> tuple[list[int], list[float]]:
        numbers, values = dots(run)
        return numbers, list(accumulate(values, max))

    metrics = {t.metric for runs in groups.values() for run in runs for t in run.trials[:1]}
    axes.set(
        title="Trials, and the best so far",
        xlabel="trial",
        ylabel=_label(", ".join(sorted(metrics))),
    )
    _lines(axes, groups, dots, linestyle="", marker=".")
    return _lines(axes, groups, line, drawstyle="steps-post")


@_chart
def weights_over_time(axes: Axes, run: StoredRun) -> bool:
    """Show the largest weights at each validation, as a heat map."""
    last = run.history[-1] if run.history else {}
    keys = [key for key in last if key.startswith("reward/")]
    largest = sorted(keys, key=lambda key: -abs(float(last[key])))[:MAX_WEIGHTS]
    if not (keys := [key for key in keys if key in largest]):
        return False
    _heat_map(
        axes, np.array([[row.get(key, np.nan) for row in run.history] for key in keys], float)
    )
    every = -(-len(run.history) // 7)
    updates = total_updates(run.history)[::every]
    axes.set_xticks(range(0, len(run.history), every), map(str, updates))
    axes.set_yticks(range(len(keys)), [_label(key.removeprefix("reward/")) for key in keys], size=8)
    axes.set(title="Reward weights over time", xlabel="policy updates")
    return True


@_chart
def weight_grid(axes: Axes, weights: Mapping[str, float]) -> bool:
    """Show weights as a grid, if there is one for every pair of two lists, as in the maze."""
    pairs = [name.split() for name in weights if name.count(" ") == 1 and "(" not in name]
    rows, columns = (
        list(dict.fromkeys(pair[i] for pair in pairs if len(pair) == 2)) for i in (0, 1)
    )
    names = [f"{row} {column}" for row, column in product(rows, columns)]
    if not (1 < len(rows) <= 12 and 1 < len(columns) <= 12 and set(names) <= weights.keys()):
        return False
    grid = np.array([weights[name] for name in names]).reshape(len(rows), -1)
    _heat_map(axes, grid)
    for (row, column), weight in np.ndenumerate(grid):
        colour = "white" if abs(weight) > 0.6 * abs(grid).max() else "black"
        axes.text(column, row, f"{weight:+.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(columns)), map(_label, columns), size=12)
    axes.set_yticks(range(len(rows)), map(_label, rows))
    axes.set(title="Final weights, pair by pair")
    return True


def _heat_map(axes: Axes, grid: Any) -> None:
    reach = float(np.nanmax(abs(grid))) or 1.0
    image = axes.imshow(
        grid, "RdBu", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest"
    )
    axes.figure.colorbar(image, ax=axes)
