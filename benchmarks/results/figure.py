"""Draw the paper's Figure 3: how many successes IML and MAPO find by sampling."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.results import plan
from benchmarks.results.running import Study
from rewardlearn.storage.details import Details
from rewardlearn.storage.folder import RunFolder

TITLES = {"wikisql": "WikiSQL", "wtq": "WikiTableQuestions"}
METHODS = ("iml", "mapo")


def draw_figure(study: Study, path: Path) -> bool:
    """Write the figure if all of its runs have finished, and say whether they have."""
    if not all(study.is_done(plan.sampling(task, m)) for task in TITLES for m in METHODS):
        return False
    figure = Figure((9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(TITLES), sharey=True)
    for axes, (task, title) in zip(panels, TITLES.items(), strict=True):
        axes.set(title=title, xlabel="k", ylim=(0, 1))
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.spines[["top", "right"]].set_visible(False)
        for method in METHODS:
            folder = RunFolder(study.path(plan.sampling(task, method)))
            shares = Details.read(folder.details).shares_with_at_least()
            axes.plot(range(1, len(shares) + 1), shares, marker=".", label=method.upper())
        axes.legend(frameon=False)
    panels[0].set_ylabel("Share of training questions\nwith at least k successes")
    figure.savefig(path, dpi=110)
    return True
