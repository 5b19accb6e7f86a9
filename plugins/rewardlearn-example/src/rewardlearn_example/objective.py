"""An objective: a weight for each trajectory."""

from torch import Tensor

from rewardlearn import Batch, Objective


class Tempered(Objective):
    """Weigh a buffer by ``p ** beta``, from IML at 0 to MML at 1 (Guu et al., 2017).

    Args:
        beta: The exponent. On the command line this is ``objective.beta=0.5``.
    """

    weightings = (*Objective.weightings, "posterior")

    def __init__(self, beta: float = 0.5) -> None:
        if beta < 0:
            raise ValueError(f"beta must not be negative, not {beta}")
        self.beta = beta

    def __call__(self, log_prob: Tensor, score: Tensor, batch: Batch) -> Tensor:
        # These two helpers bring in the reward's score, whichever weighting the run has chosen.
        return self.posterior(self.beta * log_prob, score, batch) * self.multiplier(score, batch)
