"""Keep a search's verdicts on disk, so that an interrupted search does not pay for them again."""

import hashlib
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rewardlearn.core.task import Trajectory
from rewardlearn.errors import InputError
from rewardlearn.text.context import TextContext
from rewardlearn.text.search.ledger import Verifier

HEADER = b"rewardlearn search journal, format 1\n"
ENTRY = struct.Struct("8s?")
"""A digest of a context and a trajectory, and the verdict."""

RECHECK_EVERY = 50
"""One in so many recorded verdicts is verified again, to notice that the verifier has changed."""


class Journal:
    """A verifier that records its verdicts, and answers from the record where it can.

    The search is deterministic, so after an interruption it asks the same questions again.
    """

    def __init__(self, verify: Verifier, file: BinaryIO) -> None:
        self._verify, self._file, self._replayed = verify, file, 0
        file.seek(0)
        header, entries = file.read(len(HEADER)), file.read()
        whole = len(entries) - len(entries) % ENTRY.size  # the last write may have been cut short
        self._known: dict[bytes, bool] = dict(ENTRY.iter_unpack(entries[:whole]))
        file.truncate(len(header) + whole)
        file.write(HEADER[len(header) :])

    def __call__(self, context: TextContext, trajectory: Trajectory) -> bool:
        """Say whether ``trajectory`` succeeds."""
        question = ascii((context.id, context.text, trajectory)).encode()
        digest = hashlib.blake2b(question, digest_size=8).digest()
        if (verdict := self._known.pop(digest, None)) is None:
            verdict = self._verify(context, trajectory)
            self._file.write(ENTRY.pack(digest, verdict))
            return verdict
        self._replayed += 1
        if self._replayed % RECHECK_EVERY == 0 and self._verify(context, trajectory) != verdict:
            raise InputError(
                f"verify has changed its verdict on {trajectory!r:.200} in context {context.id} "
                "since the search was interrupted. Repeat the command to search afresh."
            )
        return verdict


@contextmanager
def journal_at(path: Path, verify: Verifier) -> Iterator[Journal]:
    """Open or begin the journal at ``path``, and remove it when the block has finished.

    It outlasts an interruption and a crash, such as a verifier's timeout. After an error about the
    verdicts themselves, the user is likely to change the verifier, so it is removed then too.
    """
    if path.exists():
        with path.open("rb") as file:
            if not HEADER.startswith(file.read(len(HEADER))):
                raise InputError(f"{path} is no search journal that this release reads; remove it")
    try:
        with path.open("a+b", buffering=16 * ENTRY.size) as file:
            yield Journal(verify, file)
    except InputError as error:
        if error.__cause__ is None:
            path.unlink(missing_ok=True)
        raise
    path.unlink()
