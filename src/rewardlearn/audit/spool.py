"""Keep the samples in a temporary file, so that they can be taken by prompt from any order."""

import hashlib
import pickle
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rewardlearn.audit.examiner import prompt_key
from rewardlearn.errors import InputError
from rewardlearn.progress import progress_bar
from rewardlearn.samples.sample import Sample

Positions = NDArray[np.int64]


class Spool:
    """All samples, with only a few numbers for each in memory. Use it in a ``with`` block.

    A sample is known by its position in the input, and a prompt by its place in `prompt_keys`.

    Attributes:
        prompt_keys: The key of each prompt, in the order of their first samples.
        ids: Each sample's own id, or None.
        models: The model that wrote each sample, or None.
    """

    def __init__(self) -> None:
        # The pickles in this file are our own: it has no name, and ends with the process.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._ends, self._prompts, self._successes = array("q", [0]), array("q"), array("b")
        self._digests, self._databases = bytearray(), dict[int, str]()
        self.prompt_keys: list[str] = []
        self.ids: list[str | int | None] = []
        self.models: list[str | None] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._prompts)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, position: int) -> Sample:
        sample: Sample = pickle.loads(self.pickled(position))
        return sample

    def fill(
        self, samples: Iterable[Sample], check: Callable[[Sample], None] | None = None
    ) -> None:
        """Take all ``samples``. The first accepted one of each prompt must pass ``check``."""
        numbers, checked, models = dict[str, int](), set[int](), dict[str | None, str | None]()
        with progress_bar("read", 0) as bar:
            for sample in samples:
                prompt = numbers.setdefault(prompt_key(sample), len(numbers))
                if check and sample.success and prompt not in checked:
                    checked.add(prompt)
                    try:
                        check(sample)
                    except InputError as error:
                        raise InputError(f"{sample.place}: {error}") from error
                self._append(sample, prompt)
                self.models.append(models.setdefault(sample.model, sample.model))
                bar.update()
        self.prompt_keys = list(numbers)

    def _append(self, sample: Sample, prompt: int) -> None:
        try:
            self._ends.append(self._ends[-1] + self._file.write(pickle.dumps(sample)))
        except OSError as error:
            raise InputError(
                f"cannot keep a copy of the samples in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error
        self._prompts.append(prompt)
        self._successes.append(bool(sample.success))
        self.ids.append(sample.id)
        if sample.database:
            self._databases[prompt] = sample.database
        details = (sample.success, sample.count, sample.features, sample.entry_point, sample.tests)
        content = f"{sample.completion}\0{details}{sample.model}{sample.answer}"
        self._digests += hashlib.blake2b(content.encode(errors="replace"), digest_size=8).digest()

    def pickled(self, position: int) -> bytes:
        """Give a sample in the form in which it is sent to a worker."""
        self._file.seek(self._ends[position])
        return self._file.read(self._ends[position + 1] - self._ends[position])

    @cached_property
    def prompt_of(self) -> Positions:
        """The number of each sample's prompt."""
        return np.array(self._prompts, np.int64)

    @cached_property
    def is_accepted(self) -> NDArray[np.bool_]:
        """Whether each sample passed the verifier."""
        return np.array(self._successes, bool)

    @cached_property
    def _by_prompt(self) -> tuple[Positions, Positions]:
        starts = np.concatenate([[0], np.cumsum(np.bincount(self.prompt_of))])
        return np.argsort(self.prompt_of, kind="stable"), starts

    def samples_of(self, prompt: int) -> Positions:
        """Give the positions of a prompt's samples."""
        order, starts = self._by_prompt
        return order[starts[prompt] : starts[prompt + 1]]

    def accepted_of(self, prompt: int) -> Positions:
        """Give the positions of a prompt's accepted samples."""
        positions = self.samples_of(prompt)
        return positions[self.is_accepted[positions]]

    def digests(self, salt: str) -> Iterator[str]:
        """Digest each prompt's samples together with ``salt``, wherever in the input they are."""
        own = np.frombuffer(self._digests, np.uint64)
        for prompt, key in enumerate(self.prompt_keys):
            version = ""
            if (database := self._databases.get(prompt)) and Path(database).is_file():
                version = str(Path(database).stat().st_mtime_ns)
            content = f"{salt} {key} {version}".encode() + own[self.samples_of(prompt)].tobytes()
            yield hashlib.blake2b(content, digest_size=12).hexdigest()
