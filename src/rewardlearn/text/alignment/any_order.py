"""Fit the alignment to texts that name the actions in no fixed order, or leave some unsaid.

An order for a coffee may give its size, its milk and its kind in any order, while the till wants
them in one. A fit that starts with a rigid pointer then ties words to the wrong actions, and never
recovers. This one starts with a pointer that has no order at all.
"""

from dataclasses import replace

import numpy as np

from rewardlearn.text.alignment import fitting
from rewardlearn.text.alignment.cases import Fit
from rewardlearn.text.alignment.fitting import Schedule
from rewardlearn.text.alignment.model import ORDERLINESS, REACH, AlignmentModel, Design
from rewardlearn.text.alignment.pairs import Lexicon
from rewardlearn.text.tokens import tokenize

FAINT_ORDER = 0.15
"""The pointer's orderliness once words have meanings. Among equals, the text's order then wins."""

MEANINGS_SHARE, REST_SHARE = 0.27, 0.6
"""The shares of the steps that learn only what words mean, and that follow those."""

ALIKE_SHARES = (0.2, 0.0, 0.2)
"""For each attempt, the share of the steps in which all tokens still have the same traits.

A token with traits of its own can fall silent, and leave its words to another. Some texts do leave
actions unsaid, but otherwise that is a trap. So some attempts put it off, and one does not.
"""


def in_any_order(plain: Fit, best: Fit, schedule: Schedule, rng: np.random.Generator) -> Fit:
    """Return the better of ``best`` and a fit that assumes no order, by the successes' share.

    Args:
        plain: The fit under the plain grammar, whose encoded cases are used again.
        best: The best fit so far.
        schedule: The settings of a whole fit.
        rng: For the batches.
    """
    fits = [best]
    for share in ALIKE_SHARES:
        fits.append(_attempt(plain, replace(schedule, guards_cues=True), share, rng))
        if best.beats(fits[-1]):
            break
    winner = max(fits, key=lambda each: each.log_success)
    if winner is best:
        return best
    # The fit may have worn the faint order away, and chance would then rank reordered successes.
    winner.model.jumps.data[REACH + 1] += FAINT_ORDER * ORDERLINESS
    return replace(winner)  # a new record, since the old one has cached its scores


def _attempt(plain: Fit, schedule: Schedule, alike_share: float, rng: np.random.Generator) -> Fit:
    """Learn what the words mean, then how the pointer moves, and last each token's own traits."""
    model, contrasts = _without_order(plain.model.lexicon, plain.model.design), plain.contrasts
    fitting.descend(model, model.word_parameters(), contrasts, schedule.share(MEANINGS_SHARE), rng)
    model = model.extended((), FAINT_ORDER)
    shared = [each for each in model.parameters() if each not in {model.traits, model.filler_cues}]
    fitting.descend(model, shared, contrasts, schedule.share(alike_share), rng)
    rest = schedule.share(REST_SHARE - alike_share)
    fitting.descend(model, model.parameters(), contrasts, rest, rng)
    return replace(plain, model=model)


def _without_order(lexicon: Lexicon, design: Design) -> AlignmentModel:
    """Make the first model. Its table also has the words that tokens spell, lest copying fade."""
    model = fitting.unfitted(lexicon, design).extended((), orderliness=0)
    for token in lexicon.tokens:
        model.let_write([token], [word for word in tokenize(token) if word in lexicon.words])
    return model
