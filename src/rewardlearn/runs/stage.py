"""The base class of stages. A training method is a list of stages that run in order."""

from abc import ABC, abstractmethod

from rewardlearn.runs.run import Run
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config


class Stage(ABC):
    """One phase of a method, such as fitting the reward or training the policy.

    A stage changes the run's policy, reward or buffers, and the next stage starts from there.

    Attributes:
        explores: Whether the stage may add to the buffers. If so, ``explore`` runs it too.

    Example:
        >>> import rewardlearn
        >>> class Count(Stage):
        ...     def __call__(self, run):
        ...         print(len(run.train), "training contexts")
        >>> run = rewardlearn.train(
        ...     task={"name": "maze", "train": 12, "val": 6, "test": 6},
        ...     method={"name": "mml", "stages": ["count", "train"]},
        ...     stages={"count": Count},
        ...     steps=2,
        ... )
        12 training contexts
    """

    explores: bool = False

    def check(self, config: Config, catalog: Catalog) -> None:  # noqa: B027
        """Raise `InputError` for settings that cannot work, before any data is read."""

    def check_run(self, run: Run) -> None:  # noqa: B027
        """Raise `InputError` for a model or data that cannot work, before any stage runs."""

    def uses_trusted_labels(self, config: Config) -> bool:
        """Say whether the stage reads ``run.trusted``, which is then filled before it begins."""
        return False

    @abstractmethod
    def __call__(self, run: Run) -> None:
        """Do the work. The run is saved afterwards, so a finished stage is never repeated.

        With several processes, each one calls this and all must end in the same state.
        ``run.ranks`` helps them to share work and results.
        """


def build_stages(config: Config, catalog: Catalog) -> list[Stage]:
    """Construct a method's stages, and have each check the settings."""
    stages = [catalog.build("stage", config.stages[label]) for label in config.method.stages]
    for stage in stages:
        stage.check(config, catalog)
    return stages
