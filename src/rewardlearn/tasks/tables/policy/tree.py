"""Partial programs as the nodes of a prefix tree, so that a shared prefix is scored once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rewardlearn.core.task import Trajectory
from rewardlearn.tasks.tables.policy.spelling import Spelling
from rewardlearn.tasks.tables.search import Path


class Node(NamedTuple):
    """A partial program, whose last symbol was chosen at ``parent`` in the level above."""

    question: int
    path: Path
    state: Any
    parent: int = -1


def roots(spellings: Sequence[Spelling]) -> list[Node]:
    """Make each question's empty program."""
    return [Node(i, (), spelling.start) for i, spelling in enumerate(spellings)]


def child(spelling: Spelling, node: Node, parent: int, symbol: int) -> Node:
    """Extend ``node``, which stands at ``parent`` in its level. A whole program has no state."""
    return Node(node.question, (*node.path, symbol), spelling.advance(node.state, symbol), parent)


@dataclass(frozen=True)
class Choices:
    """What may be chosen at ``M`` nodes.

    Attributes:
        slot: ``[M]`` each node's place in a grid of ``depth`` nodes for each question.
        depth: The most nodes that one question has.
        outcome: ``[M, width]`` what each symbol would give.
        illegal: ``[M, width]`` the symbols that the grammar rules out.
    """

    slot: Tensor
    depth: int
    outcome: Tensor
    illegal: Tensor

    @classmethod
    def at(
        cls, spellings: Sequence[Spelling], nodes: Sequence[Node], width: int, device: torch.device
    ) -> "Choices":
        """Ask the grammar what is legal at ``nodes``."""
        counts, ranks, rows = [0] * len(spellings), [], bytearray()
        for node in nodes:
            ranks.append(counts[node.question])
            counts[node.question] += 1
            rows += spellings[node.question].outcomes(node.state).ljust(width, b"\0")
        outcome = torch.frombuffer(rows, dtype=torch.uint8).view(len(nodes), width).to(device)
        depth = max(counts)
        slots = [node.question * depth + rank for node, rank in zip(nodes, ranks, strict=True)]
        return cls(_tensor(slots, device), depth, outcome.long(), outcome == 0)


@dataclass(frozen=True)
class Edges:
    """How ``M`` nodes were reached.

    Attributes:
        question: ``[M]`` the question of each.
        parent: ``[M]`` where each comes from, in the level above.
        symbol: ``[M]`` the symbol that was chosen there.
        outcome: ``[M]`` what it gave.
    """

    question: Tensor
    parent: Tensor
    symbol: Tensor
    outcome: Tensor

    @classmethod
    def into(cls, nodes: Sequence[Node], above: Tensor) -> "Edges":
        """Describe the way into ``nodes``, given the ``[parents, width]`` outcomes above them."""
        flat = [number for node in nodes for number in (node.question, node.parent, node.path[-1])]
        question, parent, symbol = _tensor(flat, above.device).view(-1, 3).unbind(1)
        return cls(question, parent, symbol, above[parent, symbol])


@dataclass(frozen=True)
class PrefixTree:
    """``count`` programs, as ``S`` steps through a tree whose nodes are numbered level by level.

    Attributes:
        levels: The way into each level below the roots.
        choices: What may be chosen at every node.
        node: ``[S]`` where each step is taken.
        symbol: ``[S]`` what it chooses.
        program: ``[S]`` which program it belongs to.
        count: The number of programs.
    """

    levels: Sequence[Edges]
    choices: Choices
    node: Tensor
    symbol: Tensor
    program: Tensor
    count: int


def build_tree(
    spellings: Sequence[Spelling],
    programs: Sequence[Sequence[Trajectory]],
    width: int,
    device: torch.device,
) -> PrefixTree:
    """Merge each question's programs, which its grammar must allow, by their prefixes."""
    levels, steps, count = [roots(spellings)], list[int](), 0
    for root, (spelling, group) in enumerate(zip(spellings, programs, strict=True)):
        known: dict[tuple[int, int, int], int] = {}
        for path in spelling.paths(group):
            levels += [[] for _ in range(len(path) - len(levels))]
            at = root
            for depth, symbol in enumerate(path):
                steps += (depth, at, symbol, count)
                if depth + 1 < len(path):
                    below = levels[depth + 1]
                    parent, at = at, known.setdefault((depth, at, symbol), len(below))
                    if at == len(below):
                        below.append(child(spelling, levels[depth][parent], parent, symbol))
            count += 1
    depths, places, symbols, owners = _tensor(steps, device).view(-1, 4).unbind(1)
    starts = [0, *accumulate(map(len, levels))]
    choices = Choices.at(spellings, list(chain(*levels)), width, device)
    return PrefixTree(
        [
            Edges.into(level, choices.outcome[at:])
            for at, level in zip(starts, levels[1:], strict=False)
        ],
        choices,
        node=_tensor(starts, device)[depths] + places,
        symbol=symbols,
        program=owners,
        count=count,
    )


def _tensor(values: Sequence[int], device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(values, np.int64)).to(device)
