"""Find out whether a task's texts need a larger grammar than the plain one, and fit to that.

A larger one costs time, and gives a model more ways to explain a lucky success. So the plain model
is fitted first, and its grammar grows only on evidence. Nothing here knows what any word means.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from rewardlearn.text.alignment import fitting
from rewardlearn.text.alignment.cases import Case, Fit
from rewardlearn.text.alignment.cues import find_cues
from rewardlearn.text.alignment.disorder import with_swaps
from rewardlearn.text.alignment.fitting import Schedule
from rewardlearn.text.alignment.grammar import Grammar, actions_in, kept_whole
from rewardlearn.text.alignment.model import REACH, AlignmentModel, Design
from rewardlearn.text.alignment.padding.margins import Margins, sides_with_filler
from rewardlearn.text.alignment.pairs import Lexicon, frequent
from rewardlearn.text.alignment.repeats import phrases_of
from rewardlearn.text.alignment.swaps import MARKS

TRIAL_CONTEXTS = 500
"""The most contexts on which a larger grammar is tried."""

FOLDED_CONTRAST = 0.5
"""Where all successes and failures have the right count, only the likelihood can teach it."""

LEFT_TO_GAIN = 0.1
"""Blocks are not tried if the successes' share already falls short by fewer nats than this."""

HANDICAP = 1.25
"""The trial of arguments has had fewer steps, so its loss may be so many times the plain one's."""

MARGIN_STEPS, MARGIN_HASTE = 20, 3
"""The margins' own first steps, and what the learning rate is multiplied by in those."""

RIGID_FILLER, RIGID_STAY = -2.0, 1.0
"""A rigid folded model's logit of filler, and what it adds to the logit of staying on a block."""


def fit_plain(
    cases: Sequence[Case],
    schedule: Schedule,
    token_cost: float | None,
    rng: np.random.Generator,
    *,
    tries_margins: bool = False,
) -> Fit:
    """Fit the model that reads each trajectory as it stands."""
    grammar = Grammar(whole=kept_whole(actions_in(each.texts for each in cases)))
    tokens = (chain.from_iterable(map(grammar.tokens, each.texts)) for each in cases)
    lexicon = Lexicon.of([each.words for each in cases], tokens)
    contrasts = [each.contrast(grammar, lexicon) for each in cases]
    design = Design(token_cost)
    if tries_margins:
        blank = Fit(grammar, fitting.unfitted(lexicon, design), cases, contrasts)
        design = _with_margins(blank, schedule, rng)
    model = fitting.fit_alignment(lexicon, contrasts, schedule, design, rng)
    return Fit(grammar, model, cases, contrasts)


def grow(plain: Fit, schedule: Schedule, rng: np.random.Generator) -> Fit:
    """Fit again under a larger grammar, if the ``plain`` fit shows that the texts need one."""
    trial = _with_arguments(plain.first(TRIAL_CONTEXTS), schedule, rng)
    if _may_count(trial):
        folded = _fit_folded(trial, plain.cases, schedule, rng)
        if folded.log_success > trial.log_success:
            return folded
    grammar = with_swaps(trial)
    if grammar == plain.grammar:
        return plain
    return _freely(_extended(trial.model, grammar, plain.cases), schedule.share(2 / 3), rng)


def _with_margins(blank: Fit, schedule: Schedule, rng: np.random.Generator) -> Design:
    """Add margins if the texts need any. They learn first, or tokens would take their words."""
    lexicon, design, cases = blank.model.lexicon, blank.model.design, blank.cases
    successes = [list(map(blank.grammar.tokens, each.texts[: each.successes])) for each in cases]
    if not (sides := sides_with_filler([each.words for each in cases], successes)):
        return design
    margins = blank.model.margins = Margins(lexicon, sides)
    first = Schedule(min(MARGIN_STEPS, schedule.steps), MARGIN_HASTE * schedule.lr, contrast=0.0)
    fitting.descend(blank.model, margins.parameters(), blank.contrasts, first, rng)
    return replace(design, margins=margins)


def _with_arguments(plain: Fit, schedule: Schedule, rng: np.random.Generator) -> Fit:
    """Try joining the actions that never come first to the one before, as `[0-9] {3}` would be.

    A text may then name the two in either order, as in "three digits". That is not tried if every
    trajectory would become one block, which could write any of the words with any of its actions.
    """
    firsts = {piece for case in plain.cases for text in case.texts for piece in text.split()[:1]}
    bound = frozenset(actions_in(each.texts for each in plain.cases) - firsts)
    later = actions_in([text.partition(" ")[2] for text in case.texts] for case in plain.cases)
    if not bound or later <= bound or plain.log_success > -LEFT_TO_GAIN:
        return plain
    trial = _extended(plain.model, replace(plain.grammar, bound=bound), plain.cases)
    trial = _freely(trial, schedule.share(1 / 3), rng)
    return trial if trial.log_success > HANDICAP * plain.log_success else plain


def _may_count(fit: Fit) -> bool:
    """Say whether some word goes with repeats in the best successes, and much is left to gain."""
    counts = [{each.times for each in folding} for folding in fit.best_foldings()]
    marked = [[times in each for each in counts] for times in set().union(*counts) - {1}]
    marked.append([max(each) > 1 for each in counts])
    contexts, vocabulary = [each.words for each in fit.cases], fit.model.lexicon.words
    has_cue = any(find_cues(contexts, each, vocabulary) for each in marked)
    return has_cue and fit.log_success < -LEFT_TO_GAIN


def _fit_folded(
    trial: Fit, cases: Sequence[Case], schedule: Schedule, rng: np.random.Generator
) -> Fit:
    """Learn the counts, then the phrases and the swaps, and only then let everything move.

    It starts afresh, since much of what a model without counts learns makes up for their lack.
    """
    schedule = replace(schedule.share(1 / 4), guards_cues=True)
    gentle = replace(schedule, contrast=min(schedule.contrast, FOLDED_CONTRAST))
    fresh = AlignmentModel(trial.model.lexicon, trial.model.design)
    fit = _rigidly(_extended(fresh, replace(trial.grammar, folds=True), trial.cases), gentle, rng)
    grammar = replace(fit.grammar, phrases=phrases_of(fit.best_foldings()))
    fit = _rigidly(_extended(fit.model, grammar, trial.cases), gentle.share(0.4), rng)
    fit = _rigidly(_extended(fit.model, with_swaps(fit), cases), gentle, rng)
    for each in (gentle, schedule):
        fit = _freely(fit, replace(each, lr=each.lr / 2), rng)
    return fit


def _extended(old: AlignmentModel, grammar: Grammar, cases: Sequence[Case]) -> Fit:
    """Start a model for a larger grammar from the ``old`` one's table, and read ``cases`` by it.

    The old model's other parameters have learned to make up for what its grammar lacked.
    """
    used = (grammar.encode(old.lexicon, c.words, c.texts).spellings for c in cases[:TRIAL_CONTEXTS])
    model = old.extended(frequent(used), fitting.LOOSENING, only_meanings=True)
    model.let_write(MARKS.values(), grammar.cues)
    return Fit(grammar, model, cases, [each.contrast(grammar, model.lexicon) for each in cases])


def _rigidly(fit: Fit, schedule: Schedule, rng: np.random.Generator) -> Fit:
    """Fit only what the words mean. A free pointer would have one block write all of them."""
    model = fit.model
    model.filler.data.fill_(RIGID_FILLER)
    model.jumps.data[REACH] += RIGID_STAY
    meanings = [model.table, model.base_words, model.shared_traits]
    fitting.descend(model, meanings, fit.contrasts, replace(schedule, guards_cues=False), rng)
    return replace(fit)


def _freely(fit: Fit, schedule: Schedule, rng: np.random.Generator) -> Fit:
    """Fit every parameter. The result is a new record, since the old one has cached its scores."""
    fitting.descend(fit.model, fit.model.parameters(), fit.contrasts, schedule, rng)
    return replace(fit)
