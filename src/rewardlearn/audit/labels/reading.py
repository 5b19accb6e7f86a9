"""Give each sample an id, and read the user's labels for some of those ids."""

import logging
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewardlearn.audit.spool import Spool
from rewardlearn.errors import InputError
from rewardlearn.samples.formats import read_rows

Id = str | int

_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

log = logging.getLogger(__name__)


def sample_ids(spool: Spool) -> Sequence[Id]:
    """Give each sample's own id, or else its position. If any id repeats, all use positions."""
    ids = [position if own is None else own for position, own in enumerate(spool.ids)]
    if len(set(map(str, ids))) == len(ids):
        return ids
    log.warning(
        "Several samples share an id, so every sample is named by its position, from 0. If "
        "another key tells them apart, add --field id=KEY."
    )
    return range(len(ids))


def read_labels(
    paths: Sequence[Path], ids: Sequence[Id], is_accepted: NDArray[np.bool_]
) -> dict[int, bool]:
    """Read lines of ``id`` and ``lucky``, and say by position whether each sample is lucky.

    A line whose ``lucky`` is null has not been labelled yet, and is skipped.
    """
    positions = {str(each): position for position, each in enumerate(ids)}
    labels: dict[int, bool] = {}
    rejected = 0
    for place, row in chain.from_iterable(map(read_rows, paths)):
        for key in sorted({"id", "lucky"} - row.keys()):
            raise InputError(
                f'{place}: {key!r} is missing; a label is {{"id": ..., "lucky": true}}'
            )
        if (lucky := _truth(row["lucky"], place)) is None:
            continue
        if (position := positions.get(str(row["id"]))) is None:
            raise InputError(
                f"{place}: no sample has the id {row['id']!r:.80}. Use the ids that scores.jsonl "
                f"and to_label.jsonl give, such as {ids[0]!r:.80}."
            )
        if not is_accepted[position]:
            rejected += 1
        elif labels.setdefault(position, lucky) != lucky:
            raise InputError(f"{place}: an earlier line gives {row['id']!r:.80} the other label")
    if rejected:
        log.warning("Ignoring %d labels of rejected samples: only a success can be lucky", rejected)
    if not labels:
        raise InputError(f"{paths[0]} labels no accepted sample: set `lucky` to true or false")
    return dict(sorted(labels.items()))


def _truth(value: Any, place: str) -> bool | None:
    word = str(value).strip().lower().removesuffix(".0")
    if value is None or word in ("", "nan"):
        return None
    if word not in _WORDS:
        raise InputError(f"{place}: 'lucky' must be true, false or null, not {value!r:.60}")
    return _WORDS[word]
