"""Turn questions into the tensors that the network reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rewardlearn.tasks.tables.language import OPERATORS
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.space import Candidate
from rewardlearn.tasks.tables.table import Column

PADDING, UNKNOWN, NUMBER, YEAR = range(4)
RESERVED_WORDS = 4
HEADER_WORDS = 6
TOKEN_FACTS, COLUMN_FACTS, RELATIONS = 5, 8, 2

# A candidate has one code out of each of these ranges; together they make a many-hot vector.
_OFFSET_REACH = 6
_CODE_RANGES = {
    "operator": len(OPERATORS),
    "header offset": 2 * _OFFSET_REACH + 2,
    "value in column": 4,
    "mention length": 5,
    "inside a longer mention": 3,
}
_CODE_STARTS = np.cumsum([0, *_CODE_RANGES.values()])
CODES = int(_CODE_STARTS[-1])
_OPERATOR_CODES = {name: code for code, name in enumerate(OPERATORS)}


@dataclass(frozen=True, slots=True)
class EncodedQuestion:
    """A question with ``T`` tokens, ``C`` columns and ``A`` candidates.

    Attributes:
        words: ``[T]`` word ids.
        token_facts: ``[T, TOKEN_FACTS]``.
        headers: ``[C, HEADER_WORDS]`` word ids.
        column_facts: ``[C, COLUMN_FACTS]``.
        relations: ``[C, T]`` bit 0: the token is in the header; bit 1: in one of the cells.
        candidates: ``[A, 8]`` the column, the mention's first and last token or -1, then the codes.
    """

    words: NDArray[np.int32]
    token_facts: NDArray[np.bool_]
    headers: NDArray[np.int32]
    column_facts: NDArray[np.float16]
    relations: NDArray[np.uint8]
    candidates: NDArray[np.int16]


@dataclass(frozen=True)
class QuestionBatch:
    """``B`` encoded questions. Tokens and columns are padded; the ``K`` candidates are flat.

    Attributes:
        words: ``[B, T]``.
        token_facts: ``[B, T, TOKEN_FACTS]``.
        headers: ``[B, C, HEADER_WORDS]``.
        column_facts: ``[B, C, COLUMN_FACTS]``.
        relations: ``[B, C, T, RELATIONS]``.
        codes: ``[K, CODES]`` many-hot.
        column: ``[K]`` each candidate's place among the ``B * C`` columns.
        slot: ``[K]`` its place among ``B * width`` padded candidates.
        with_mention: ``[J]`` the candidates that have a mention.
        mention: ``[2 * J]`` the first and last token of each, among the ``B * T``.
        width: The most candidates that a question has.
    """

    words: Tensor
    token_facts: Tensor
    headers: Tensor
    column_facts: Tensor
    relations: Tensor
    codes: Tensor
    column: Tensor
    slot: Tensor
    with_mention: Tensor
    mention: Tensor
    width: int


def encode_question(question: Question, word_ids: Mapping[str, int]) -> EncodedQuestion:
    """Encode one question. It depends on no parameters, so it can be kept."""
    tokens, columns = question.tokens, question.table.columns
    relations = np.zeros((len(columns), len(tokens)), np.uint8)
    facts = np.zeros((len(tokens), TOKEN_FACTS), np.bool_)
    for column, positions in enumerate(question.column_words):
        for position in positions:
            relations[column, position] = 1
            facts[position, 0] = True
            facts[position, 1] |= question.column_weights[column] == len(columns[column].stems)
    for entity in question.entities:
        for start, end in entity.mentions:
            facts[start:end, 2 if entity.kind == "number" else 3] = True
            facts[start, 4] = True
            for column in entity.columns:
                relations[column, start:end] |= 2
    headers = [[_word_id(t, word_ids) for t in column.tokens[:HEADER_WORDS]] for column in columns]
    return EncodedQuestion(
        words=np.array([_word_id(token, word_ids) for token in tokens], np.int32),
        token_facts=facts,
        headers=np.array(
            [ids + [PADDING] * (HEADER_WORDS - len(ids)) for ids in headers], np.int32
        ),
        column_facts=np.array(
            [_column_facts(question, i, c) for i, c in enumerate(columns)], np.float16
        ),
        relations=relations,
        candidates=np.array([_candidate(question, c) for c in question.space.candidates], np.int16),
    )


def _word_id(token: str, word_ids: Mapping[str, int]) -> int:
    if token[0].isdecimal():
        return YEAR if len(token) == 4 and "1700" <= token < "2100" else NUMBER
    return word_ids.get(token, UNKNOWN)


def _column_facts(question: Question, index: int, column: Column) -> tuple[float, ...]:
    weight, words = question.column_weights[index], max(len(column.stems), 1)
    return (
        column.kind == "number",
        index == 0,
        weight > 0,
        weight / words,
        weight == max(question.column_weights) > 0,
        f" {' '.join(column.tokens)} " in f" {' '.join(question.tokens)} ",
        any(index in entity.columns for entity in question.entities),
        column.distinct_share,
    )


def _candidate(question: Question, candidate: Candidate) -> tuple[int, ...]:
    (operator, column, _), entity, span = candidate
    if not entity or not span:
        return column, -1, -1, _OPERATOR_CODES[operator], 0, 0, 0, 0
    offset = question.header_offset(span, column)
    inside = any(
        other.length > entity.length and any(not span.bits & ~s.bits for s in other.mentions)
        for other in question.entities
    )
    return (
        column,
        span.start,
        span.end - 1,
        _OPERATOR_CODES[operator],
        0
        if offset is None
        else max(-_OFFSET_REACH, min(offset, _OFFSET_REACH)) + _OFFSET_REACH + 1,
        1 if column not in entity.columns else 2 if len(entity.columns) == 1 else 3,
        min(entity.length, 4),
        1 + inside,
    )


def collate_questions(questions: Sequence[EncodedQuestion], like: Tensor) -> QuestionBatch:
    """Batch encoded questions on the device of ``like``, with its type for the real numbers."""
    relations = _pad([question.relations for question in questions])
    _, columns, tokens = relations.shape
    counts = np.array([len(question.candidates) for question in questions])
    candidates = np.concatenate([question.candidates for question in questions]).astype(np.int64)
    owner = np.repeat(np.arange(len(questions)), counts)
    codes = np.zeros((len(candidates), CODES), np.float32)
    np.put_along_axis(codes, candidates[:, 3:] + _CODE_STARTS[:-1], 1, axis=1)
    with_mention = np.flatnonzero(candidates[:, 1] >= 0)

    def real(array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(like)

    def whole(array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(like.device, torch.long)

    return QuestionBatch(
        words=whole(_pad([question.words for question in questions])),
        token_facts=real(_pad([question.token_facts for question in questions])),
        headers=whole(_pad([question.headers for question in questions])),
        column_facts=real(_pad([question.column_facts for question in questions])),
        relations=real(np.stack([relations & 1, relations >> 1], axis=-1)),
        codes=real(codes),
        column=whole(owner * columns + candidates[:, 0]),
        slot=whole(
            owner * counts.max() + np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
        ),
        with_mention=whole(with_mention),
        mention=whole((owner[:, None] * tokens + candidates[:, 1:3])[with_mention].ravel()),
        width=int(counts.max()),
    )


def _pad(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    shape = map(max, zip(*(array.shape for array in arrays), strict=True))
    padded = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for target, array in zip(padded, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return padded
