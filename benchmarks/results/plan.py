"""The runs behind ``docs/results.md``, each as the overrides of a ``rewardlearn train``."""

from collections.abc import Sequence
from dataclasses import dataclass

SEEDS = {"maze": 5, "wikisql": 3, "wtq": 3}
METHODS = ("iml", "mml", "hard_em", "mapo", "mapox", "frozen", "merl", "borl", "oracle")
BASELINE = "mapo"
TABLE_TASKS = ("wikisql", "wtq")


@dataclass(frozen=True)
class Job:
    """One run. ``sources`` maps a key, such as ``init_from``, to the run that it names."""

    task: str
    name: str
    overrides: str
    seed: int = 0
    sources: tuple[tuple[str, "Job"], ...] = ()

    @property
    def folder(self) -> str:
        """Where it is saved, under the study's folder."""
        return f"{self.task}/{self.name}-{self.seed}"


@dataclass(frozen=True)
class Vote:
    """A ``rewardlearn evaluate`` of several runs."""

    folder: str
    voters: Sequence[Job]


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


def meta_alone() -> list[list[Job]]:
    """Give the maze's runs with no contrastive start, where the instruction is a shortest walk."""
    arms = {f"shortest-{m}": f"task.instruction=shortest method={m}" for m in (BASELINE, "mml")}
    arms["restart"] = "experiment=maze_restart"
    return [[Job("maze", *arm, seed) for seed in range(SEEDS["maze"])] for arm in arms.items()]


def sampling(task: str, method: str) -> Job:
    """Give a run whose successes all come from sampling."""
    overrides = f"method={method} exploration.start=sample exploration.grow=true"
    return Job(task, f"sampling-{method}", overrides + " objective.samples=1" * (method == "mapo"))


def ablations() -> dict[str, list[Job]]:
    """Give each ablation's run on each of `TABLE_TASKS`."""

    def on_both(name: str, overrides: str) -> list[Job]:
        return [Job(task, name, overrides) for task in TABLE_TASKS]

    def with_cues(task: str, cues: str) -> Job:
        return Job(task, cues, f"method=merl features=[table_coverage,{cues}]")

    merl = {task: method_job(task, "merl", 0) for task in TABLE_TASKS}
    paper = "contrastive=false weighting=linear reward.init=1 meta.loss=prob"
    return {
        "No reward": on_both(BASELINE, f"method={BASELINE}"),
        "The paper's MeRL alone": on_both(
            "paper", f"method=merl {paper} features=[table_coverage]"
        ),
        "The contrastive start alone": on_both("frozen", "method=frozen"),
        "Both, with listed cue words": [with_cues("wikisql", "table_cues"), merl["wtq"]],
        "Both, with learned cue words": [merl["wikisql"], with_cues("wtq", "table_learned_cues")],
        "No reward, and sampling": [sampling(task, BASELINE) for task in TABLE_TASKS],
        "No reward, and the paper's policy": on_both("nsm", f"method={BASELINE} policy=nsm"),
    }


def ensemble() -> Vote:
    """Give the vote of one run on each of WikiTableQuestions' five splits."""
    others = [Job("wtq", f"split{n}", f"method=mapo task.split={n}", n - 1) for n in range(2, 6)]
    return Vote("wtq/ensemble", [method_job("wtq", "mapo", 0), *others])


def jobs() -> list[Job | Vote]:
    """List all that is to be run. One task's runs stand together, so as to share its data."""
    runs = [job for task in SEEDS for arm in comparison(task).values() for job in arm]
    runs += [job for arm in [*meta_alone(), *ablations().values()] for job in arm]
    runs += [sampling(task, "iml") for task in TABLE_TASKS]
    runs.sort(key=lambda job: list(SEEDS).index(job.task))
    return [*dict.fromkeys([*runs, *ensemble().voters]), ensemble()]
