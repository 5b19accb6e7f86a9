"""Buffers as JSON Lines: a header, then a line for each context that has a success."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rewardlearn.core.buffers import Buffer, Buffers
from rewardlearn.core.task import Task
from rewardlearn.errors import InputError
from rewardlearn.files.jsonl import Record, require

FORMAT = 1


class BufferWriter:
    """Serialises buffers, and on later calls only those that have changed.

    Args:
        task: If given, each context and trajectory is also written as text, for people.
    """

    def __init__(self, task: Task[Any] | None = None) -> None:
        self._task = task
        self._lines: dict[str, tuple[int, bytes]] = {}

    def __call__(self, buffers: Iterable[Buffer]) -> bytes:
        header = _line({"format": FORMAT})
        return header + b"".join(self._cached_line(buffer) for buffer in buffers if buffer)

    def _cached_line(self, buffer: Buffer) -> bytes:
        revision, line = self._lines.get(buffer.context.id, (-1, b""))
        if revision != buffer.revision:
            line = _line(self._record(buffer))
            self._lines[buffer.context.id] = buffer.revision, line
        return line

    def _record(self, buffer: Buffer) -> Record:
        record: Record = {"id": buffer.context.id}
        if self._task:
            record["context"] = self._task.describe_context(buffer.context)
            record["text"] = [self._task.describe(buffer.context, t) for t in buffer.trajectories]
        return record | {"trajectories": buffer.trajectories, "origins": buffer.origins}


def _line(record: Record) -> bytes:
    try:
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    except TypeError as error:
        raise InputError(
            f"context {record['id']}: a trajectory must be a tuple of Python numbers, strings "
            f"and tuples ({error})"
        ) from error
    return text.encode(errors="backslashreplace") + b"\n"


def buffer_reader(
    task: Task[Any], splits: Sequence[Buffers], *, verify: bool
) -> Callable[[Record], None]:
    """Make the function that adds one line of a buffers file to the buffer that it belongs in."""
    known = {context.id for split in ("train", "val") for context in task.contexts(split)}

    def read(record: Record) -> None:
        if "format" in record:
            if require(record, "format", int) > FORMAT:
                raise InputError(f"format {record['format']} is newer than this release reads")
            return
        context_id, stored = require(record, "id", str), require(record, "trajectories", list)
        origins = record.get("origins", ["file"] * len(stored))
        if not isinstance(origins, list) or len(origins) != len(stored):
            raise InputError("'origins' must have one item for each trajectory, or be left out")
        if context_id not in known:
            raise InputError(f"the task has no training or validation context {context_id!r}")
        for buffer in (b for split in splits if (b := split.find(context_id)) is not None):
            for actions, origin in zip(stored, origins, strict=True):
                if not isinstance(actions, list):
                    raise InputError("each trajectory must be a list of actions")
                trajectory = task.restore(actions)
                if verify and not task.verify(buffer.context, trajectory):
                    raise InputError(
                        f"{json.dumps(actions)[:100]} is no success in context {context_id}. "
                        "Were the buffers made with other data, task settings or seed?"
                    )
                buffer.add(trajectory, str(origin))

    return read
