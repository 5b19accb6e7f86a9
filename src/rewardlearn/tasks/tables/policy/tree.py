"""Partial programs as the nodes of a prefix tree, so that a shared prefix is scored once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rewardlearn.core.task import Trajectory
from rewardlearn.tasks.tables.language import Program
from rewardlearn.tasks.tables.question import Question


class Node(NamedTuple):
    """A partial program: ``choice`` made from the node at ``parent`` in the level above."""

    question: int
    program: Program
    state: Any
    parent: int = -1
    choice: int = -1


def roots(questions: Sequence[Question]) -> list[Node]:
    """Make each question's empty program."""
    return [Node(i, (), question.space.start) for i, question in enumerate(questions)]


def child(question: Question, node: Node, parent: int, choice: int) -> Node:
    """Extend ``node``, which stands at ``parent`` in its level. A whole program has no state."""
    space = question.space
    state = None if space.final >> choice & 1 else space.advance(node.state, choice)
    return Node(
        node.question, (*node.program, space.candidates[choice].expression), state, parent, choice
    )


@dataclass(frozen=True)
class Edges:
    """How ``M`` nodes were reached: each one's ``parent``, and its padded candidate ``slot``."""

    parent: Tensor
    slot: Tensor

    @classmethod
    def into(cls, nodes: Sequence[Node], width: int, device: torch.device) -> "Edges":
        """Describe the way into ``nodes``, in a batch with ``width`` candidates a question."""
        slots = [node.question * width + node.choice for node in nodes]
        return cls(_tensor([node.parent for node in nodes], device), _tensor(slots, device))


@dataclass(frozen=True)
class Choices:
    """What may be chosen at ``M`` nodes.

    Attributes:
        slot: ``[M]`` each node's place in a grid of ``depth`` nodes for each question.
        depth: The most nodes that one question has.
        illegal: ``[M, width]`` the candidates that the grammar rules out.
    """

    slot: Tensor
    depth: int
    illegal: Tensor

    @classmethod
    def at(
        cls, questions: Sequence[Question], nodes: Sequence[Node], width: int, device: torch.device
    ) -> "Choices":
        """Ask the grammar what is legal at ``nodes``."""
        counts, ranks, size = [0] * len(questions), [], (width + 7) // 8
        masks = bytearray()
        for node in nodes:
            ranks.append(counts[node.question])
            counts[node.question] += 1
            masks += questions[node.question].space.legal(node.state).to_bytes(size, "little")
        packed = np.frombuffer(masks, np.uint8).reshape(len(nodes), size)
        legal = np.unpackbits(packed, axis=1, count=width, bitorder="little")
        depth = max(counts)
        slots = [node.question * depth + rank for node, rank in zip(nodes, ranks, strict=True)]
        return cls(_tensor(slots, device), depth, torch.from_numpy(legal == 0).to(device))


@dataclass(frozen=True)
class PrefixTree:
    """``count`` programs, as ``S`` steps through a tree whose nodes are numbered level by level.

    Attributes:
        levels: The way into each level below the roots.
        choices: What may be chosen at every node.
        node: ``[S]`` where each step is taken.
        choice: ``[S]`` what it chooses.
        program: ``[S]`` which program it belongs to.
        count: The number of programs.
    """

    levels: Sequence[Edges]
    choices: Choices
    node: Tensor
    choice: Tensor
    program: Tensor
    count: int


def build_tree(
    questions: Sequence[Question],
    programs: Sequence[Sequence[Trajectory]],
    width: int,
    device: torch.device,
) -> PrefixTree:
    """Merge each question's programs, which its grammar must allow, by their prefixes."""
    levels = [
        roots(questions),
        *([] for _ in range(max(map(len, chain(*programs)), default=1) - 1)),
    ]
    steps: list[int] = []
    count = 0
    for root, (question, group) in enumerate(zip(questions, programs, strict=True)):
        positions = question.space.positions()
        known: dict[tuple[int, int, int], int] = {}
        for program in group:
            at = root
            for depth, expression in enumerate(program):
                choice = positions[expression]
                steps += (depth, at, choice, count)
                if depth + 1 < len(program):
                    below = levels[depth + 1]
                    parent, at = at, known.setdefault((depth, at, choice), len(below))
                    if at == len(below):
                        below.append(child(question, levels[depth][parent], parent, choice))
            count += 1
    depths, places, chosen, owners = _tensor(steps, device).view(-1, 4).unbind(1)
    starts = _tensor([0, *accumulate(map(len, levels))], device)
    return PrefixTree(
        [Edges.into(level, width, device) for level in levels[1:]],
        Choices.at(questions, list(chain(*levels)), width, device),
        node=starts[depths] + places,
        choice=chosen,
        program=owners,
        count=count,
    )


def _tensor(values: Sequence[int], device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(values, np.int64)).to(device)
