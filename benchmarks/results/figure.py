"""Draw the paper's Figure 3: how many successes IML and MAPO find by sampling."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.results import plan
from benchmarks.results.running import Study
from rewardlearn.runs.details import Details
from rewardlearn.runs.folder import RunFolder

TITLES = {"wikisql": "WikiSQL", "wtq": "WikiTableQuestions"}


def draw_figure(study: Study, path: Path) -> None:
    """Plot the runs that have finished; with none, leave the file as it is."""
    figure = Figure((9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(TITLES), sharey=True)
    for axes, (task, title) in zip(panels, TITLES.items(), strict=True):
        axes.set(title=title, xlabel="k", ylim=(0, 1))
        axes.spines[["top", "right"]].set_visible(False)
        for method in ("iml", "mapo"):
            if study.is_done(job := plan.sampling(task, method)):
                shares = Details.read(RunFolder(study.path(job)).details).shares_with_at_least()
                axes.plot(range(1, len(shares) + 1), shares, marker=".", label=method.upper())
                axes.legend(frameon=False)
    panels[0].set_ylabel("Share of training questions\nwith at least k successes")
    if any(axes.lines for axes in panels):
        figure.savefig(path, dpi=110)
