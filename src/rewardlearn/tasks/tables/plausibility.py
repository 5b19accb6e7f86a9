"""A rough guess at which expressions a question asks for.

It decides only what a bounded search looks at and keeps. The policy, the reward and the
objectives never see it, and every method trains on the same buffers.
"""

from collections.abc import Mapping, Sequence

from rewardlearn.tasks.tables.cues import CUES, cue_positions
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.space import Candidate
from rewardlearn.tasks.tables.text import is_content_word

NEAR = 5


def plausibilities(question: Question) -> list[float]:
    """Score each of the question's candidates; a program scores the sum of its expressions."""
    cues = cue_positions(question.tokens)
    return [
        (_condition if candidate.entity else _readout)(question, candidate, cues)
        for candidate in question.space.candidates
    ]


def _condition(
    question: Question, candidate: Candidate, cues: Mapping[str, Sequence[int]]
) -> float:
    (operator, column, _), entity, span = candidate
    assert entity
    assert span
    words = sum(map(is_content_word, question.tokens[span.start : span.end]))
    score = min(words, 4) if words else -1.0
    if (offset := question.header_offset(span, column)) is not None:
        score += 1.5 if abs(offset) <= NEAR else 0.5
    elif entity.kind == "number":
        score -= 1.0
    if operator in CUES:
        gaps = [abs(position - span.start) for position in cues.get(operator, ())]
        return score + (-3.0 if not gaps else 1.0 if min(gaps) <= NEAR else -1.0)
    return score + (0.5 if column in entity.columns else -1.0)


def _readout(question: Question, candidate: Candidate, cues: Mapping[str, Sequence[int]]) -> float:
    operator, column, _ = candidate.expression
    named = question.column_weights[column] / max(len(question.table.columns[column].stems), 1)
    return 2 * named + (0.0 if operator not in CUES else 0.5 if operator in cues else -0.5)
