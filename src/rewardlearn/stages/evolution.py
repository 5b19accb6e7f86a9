"""The stage that learns the reward by evolution strategies, after ES-MAML (Song et al., 2019)."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor

from rewardlearn.core.learning.evolution import es_gradient
from rewardlearn.core.learning.parameters import FlatParameters, take_step
from rewardlearn.errors import check_range
from rewardlearn.progress import progress_bar
from rewardlearn.runs.run import Run
from rewardlearn.settings.recipes import reward_optimizer_of
from rewardlearn.stages.trial import Trial, TrialStage


class EvolutionStage(TrialStage):
    """Learn the reward by perturbing it and seeing how well a short training then does.

    This needs no derivative. All trials of one iteration use the same seed, so they differ only in
    the reward.

    Args:
        iterations: The number of updates of the reward.
        pairs: The number of perturbations for each update. Each is both added and subtracted.
        sigma: Their standard deviation, for each parameter.
        lr: The reward's learning rate.
        steps: The number of updates of the policy in one trial.
        metric: ``accuracy``, ``prob``, ``log_prob``, ``gold_match`` or ``module:function``.
        contexts: The most validation contexts to measure on.
    """

    def __init__(
        self,
        iterations: int = 8,
        pairs: int = 8,
        sigma: float = 0.5,
        lr: float = 0.2,
        steps: int = 100,
        metric: str = "prob",
        contexts: int = 1000,
    ) -> None:
        super().__init__(metric, contexts)
        for name, count in {"iterations": iterations, "pairs": pairs, "steps": steps}.items():
            check_range(name, count, 1)
        check_range("sigma", sigma, 1e-6)
        check_range("lr", lr, 0)
        self.iterations, self.pairs, self.sigma = iterations, pairs, sigma
        self.lr, self.steps = lr, steps

    def __call__(self, run: Run) -> None:
        reward, progress = run.model.reward, run.progress
        assert reward
        trial = Trial(run, self.steps, self.metric, self.contexts)
        optimizer = reward_optimizer_of(run.config, run.catalog, reward, self.lr, self.iterations)
        for state in progress.optimizers:
            optimizer.load_state_dict(state)

        def measure(seed: int, points: Tensor) -> Sequence[float]:
            values = run.ranks.map(lambda own: [trial(each, seed) for each in own], points.tolist())
            progress.notes[run.stage] = {f"mean {self.metric}": sum(values) / len(values)}
            return values

        with progress_bar(run.stage, self.iterations, initial=progress.step) as bar:
            while progress.step < self.iterations:
                seed, centre = run.seed(progress.step), FlatParameters(reward).vector()
                rise = es_gradient(partial(measure, seed), centre, self.sigma, self.pairs, seed)
                take_step(optimizer, reward, -rise)
                progress.step, progress.optimizers = progress.step + 1, [optimizer.state_dict()]
                run.save()
                bar.set_postfix(progress.notes[run.stage], refresh=False)
                bar.update()
