"""The runs behind ``docs/results.md``, each as the overrides of a ``rewardlearn train``."""

from collections.abc import Sequence
from dataclasses import dataclass

SEEDS = {"maze": 5, "wikisql": 3, "wtq": 3}
DEFAULT, ALIGNMENT, FIRST = "method=merl", "features=[alignment]", "method=first"
CURRENT = {
    ("maze", FIRST): 5,
    ("maze", DEFAULT): 5,
    ("maze", ALIGNMENT): 5,
    ("wikisql", FIRST): 1,
    ("wikisql", DEFAULT): 1,
    ("wikisql", ALIGNMENT): 3,
    ("wtq", FIRST): 1,
    ("wtq", "method=mapo"): 1,
    ("wtq", DEFAULT): 3,
    ("scan", DEFAULT): 3,
}
"""The number of seeds for each task and override that is run under today's defaults."""

METHODS = ("iml", "mml", "hard_em", "mapo", "mapox", "frozen", "merl", "borl", "oracle")
BASELINE = "mapo"
TRUSTED_COUNTS, TRUSTED_METHODS = (0, 20, 60, 200), ("merl", "direct", "mixed")
TRUSTED_SEEDS = 3
TABLE_TASKS = ("wikisql", "wtq")
OTHER_CUES = {"wikisql": ("listed", "table_cues"), "wtq": ("learned", "table_learned_cues")}
"""The cue words that are not a task's default."""


@dataclass(frozen=True)
class Job:
    """One run. ``sources`` maps a key, such as ``init_from``, to the run that it names.

    ``defaults_of`` is the release whose defaults the published figure was measured under.
    """

    task: str
    name: str
    overrides: str
    seed: int = 0
    sources: tuple[tuple[str, "Job"], ...] = ()
    defaults_of: str = "0.1.0"

    @property
    def folder(self) -> str:
        """Where it is saved, under the study's folder."""
        return f"{self.task}/{self.name}-{self.seed}"

    @property
    def needs(self) -> Sequence["Job"]:
        """The runs that must finish first."""
        return [source for _, source in self.sources]


@dataclass(frozen=True)
class Vote:
    """A ``rewardlearn evaluate`` of the runs that it ``needs``."""

    folder: str
    needs: Sequence[Job]


def method_job(task: str, method: str, seed: int) -> Job:
    """Give a method's run, with the task's defaults."""
    if method == "borl":
        return _borl(task, seed)
    shortened = " stages.cover.steps=400" if method == "mapox" and task in TABLE_TASKS else ""
    return Job(task, method, f"method={method}{shortened}", seed)


def _borl(task: str, seed: int) -> Job:
    """Seed 0 searches, and the others take its reward. On tables, all refine ``mapo``'s policy."""
    if task == "maze":
        search, rerun = Job(task, "borl", "method=borl"), "method=borl method.stages=[train]"
        return Job(task, "borl", rerun, seed, (("reward_from", search),)) if seed else search
    start = ("init_from", method_job(task, BASELINE, seed))
    if not seed:
        return Job(
            task, "borl", "method=borl method.stages=[contrastive,search,refine]", 0, (start,)
        )
    sources = start, ("reward_from", _borl(task, 0))
    return Job(task, "borl", "method=borl method.stages=[refine]", seed, sources)


def comparison(task: str) -> dict[str, list[Job]]:
    """Give every method's runs. WikiTableQuestions has no gold, and so no oracle."""
    methods = [method for method in METHODS if (task, method) != ("wtq", "oracle")]
    return {m: [method_job(task, m, seed) for seed in range(SEEDS[task])] for m in methods}


def current(task: str, override: str) -> list[Job]:
    """Give the runs under today's defaults, which choose the reward's strength."""
    name = f"current-{override.partition('=')[2].strip('[]')}"
    seeds = range(CURRENT.get((task, override), 0))
    return [Job(task, name, override, seed, defaults_of="0.2.0") for seed in seeds]


def meta_alone() -> list[list[Job]]:
    """Give the maze's runs with no contrastive start, where the instruction is a shortest walk."""
    arms = {f"shortest-{m}": f"task.instruction=shortest method={m}" for m in (BASELINE, "mml")}
    arms["restart"] = "experiment=maze_restart"
    return [[Job("maze", *arm, seed) for seed in range(SEEDS["maze"])] for arm in arms.items()]


def trusted_default() -> list[Job]:
    """Give the default maze's runs in which the meta-gradient starts from zero, with labels."""
    overrides, seeds = "contrastive=false meta.trusted=60", range(SEEDS["maze"])
    return [Job("maze", "trusted-default", overrides, seed, defaults_of="0.2.0") for seed in seeds]


def trusted(method: str, count: int) -> list[Job]:
    """Give the maze's runs with ``count`` trusted contexts. With none, a control is ``frozen``."""
    method = method if count or method == "merl" else "frozen"
    # The meta step's settings are spelled out so that the runs with no labels have them too.
    shared = f"contrastive=false task.val={max(TRUSTED_COUNTS)} meta.lr=0.03 meta.every=1"
    name, overrides = f"trusted-{method}{count}", f"{shared} method={method} meta.trusted={count}"
    return [
        Job("maze", name, overrides, seed, defaults_of="0.2.0") for seed in range(TRUSTED_SEEDS)
    ]


def sampling(task: str, method: str) -> Job:
    """Give a run whose successes all come from sampling."""
    overrides = f"method={method} exploration.start=sample exploration.grow=true"
    return Job(task, f"sampling-{method}", overrides + " objective.samples=1" * (method == "mapo"))


def ablations(task: str) -> dict[str, Job]:
    """Give a table task's ablations, some of which are runs of the comparison."""
    mapo, frozen, merl = (method_job(task, method, 0) for method in (BASELINE, "frozen", "merl"))
    kind, cues = OTHER_CUES[task]
    paper = "contrastive=false weighting=linear reward.init=1 meta.loss=prob"
    return {
        "No reward": mapo,
        "The paper's MeRL": Job(task, "paper", f"method=merl {paper} features=[table_coverage]"),
        "The meta-gradient alone": Job(task, "meta", "method=merl contrastive=false"),
        "The contrastive start alone": frozen,
        "Both": merl,
        "Both, with no cue words": Job(task, "no_cues", "method=merl features=[table_coverage]"),
        f"Both, with {kind} cue words": Job(
            task, cues, f"method=merl features=[table_coverage,{cues}]"
        ),
        "No reward, and sampling": sampling(task, BASELINE),
        "No reward, and the paper's policy": Job(task, "nsm", f"method={BASELINE} policy=nsm"),
    }


def ensemble() -> Vote:
    """Give the vote of one run on each of WikiTableQuestions' five splits."""
    others = [Job("wtq", f"split{n}", f"method=mapo task.split={n}", n - 1) for n in range(2, 6)]
    return Vote("wtq/ensemble", [method_job("wtq", "mapo", 0), *others])


def jobs() -> list[Job | Vote]:
    """List all that is to be run. One task's runs stand together, so as to share its data."""
    runs = [job for task in SEEDS for arm in comparison(task).values() for job in arm]
    runs += [job for arm in meta_alone() for job in arm]
    runs += [job for task in TABLE_TASKS for job in ablations(task).values()]
    runs += [sampling(task, "iml") for task in TABLE_TASKS]
    runs += [job for arm in CURRENT for job in current(*arm)]
    runs += trusted_default()
    runs += [
        job for n in TRUSTED_COUNTS for method in TRUSTED_METHODS for job in trusted(method, n)
    ]
    runs.sort(key=lambda job: [*SEEDS, "scan"].index(job.task))
    return [*dict.fromkeys([*runs, *ensemble().needs]), ensemble()]
