"""A learned score as a reward function that TRL and verl can call."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rewardlearn.audit.examiner import Examiner, prompt_key, text_key
from rewardlearn.audit.settings import RENAME_HINT, VERIFIER_SECONDS, Settings
from rewardlearn.audit.store import open_store
from rewardlearn.errors import InputError
from rewardlearn.samples.sample import Sample, sample_from_record
from rewardlearn.samples.verifiers import load_verifier, needs_answer

Scorer = Callable[[Sequence[Sample], Mapping[str, Sequence[float]]], ArrayLike]
"""Gives a score to each accepted sample of one prompt, from those samples and their signals."""

_VERL_PROMPT_KEYS = ("prompt", "question", "index")

log = logging.getLogger(__name__)


class SampleReward:
    """Rewards a rejected completion with 0, and an accepted one with between 1 and 2.

    `load_reward` makes one. A completion is compared with the others of its prompt in the same
    call, so pass all of a prompt's completions together, as ``GRPOTrainer`` does on one device.

    Whether a completion is accepted is decided by the first of these that applies: the verifier;
    the column ``tests``, if the samples are run as Python; and otherwise it is accepted unless
    the column ``success`` or the audited file rejects it.

    Args:
        scorer: Turns signals into scores.
        settings: The signals, the names of the columns, and the verifier.
        folder: What a relative path in the column ``database`` is relative to.
        findings: The audit's store, which knows the verdicts of its file.
        sandbox: Whether Python samples run under bubblewrap.

    Example:
        >>> settings = Settings(verifier="final_number")
        >>> reward = SampleReward(lambda _, signals: signals["similarity"], settings, Path())
        >>> completions = ["6 * 7 = 42", "6 * 7 is 42", "Maybe 42", "13"]
        >>> rewards = reward(prompts=["6 times 7?"] * 4, completions=completions, answer=[42] * 4)
        >>> [round(each, 2) for each in rewards]
        [1.58, 1.58, 1.53, 0.0]
    """

    __name__ = "rewardlearn"  # TRL logs a reward under this name

    def __init__(
        self,
        scorer: Scorer,
        settings: Settings,
        folder: Path,
        findings: Path | None = None,
        sandbox: bool = True,
    ) -> None:
        self._scorer, self._examiner = scorer, Examiner(settings, sandbox)
        self._folder, self._findings = folder, findings
        own = ("prompt", "completion", "id", "split")
        self._names = {field: key for field, key in settings.fields.items() if field not in own}
        self._verifier = (
            load_verifier(settings.verifier, VERIFIER_SECONDS) if settings.verifier else None
        )
        self._has_warned = False

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any
    ) -> list[float]:
        """Reward each completion. Prompts and completions are texts, or lists of chat messages."""
        if len(prompts) != len(completions):
            raise InputError(f"there are {len(prompts)} prompts for {len(completions)} completions")
        # A trainer also passes things that are not columns, such as its state.
        columns = {
            name: values
            for name, values in columns.items()
            if isinstance(values, list | tuple | np.ndarray) and len(values) == len(prompts)
        }
        is_trainer = "completion_ids" in columns
        # A trainer's columns belong to the prompt, so these would describe some older completion.
        for field in (
            ("count", "features", *["success"] * bool(self._verifier)) if is_trainer else ()
        ):
            columns.pop(self._names.get(field, field), None)
        by_prompt = defaultdict(list)
        for i, (prompt, completion) in enumerate(zip(prompts, completions, strict=True)):
            row = {name: values[i] for name, values in columns.items()}
            row |= {"prompt": prompt, "completion": completion}
            sample = sample_from_record(row, self._names, self._folder, rename_hint=RENAME_HINT)
            sample.position, sample.place = i, f"completion {i}"
            by_prompt[prompt_key(sample)].append(sample)
        rewards = np.zeros(len(prompts))
        for unjudged in by_prompt.values():
            if is_trainer and len({each.success for each in unjudged}) == 1:
                unjudged = [replace(each, success=None) for each in unjudged]
            verdicts = zip(unjudged, self._verdicts(unjudged), strict=True)
            samples = [replace(sample, success=verdict) for sample, verdict in verdicts]
            if accepted := [sample for sample in samples if sample.success]:
                signals = self._examiner(samples).signals
                # An audit gives a sample that cannot be run the benefit of the doubt. A policy
                # would learn to use that.
                has_run = ~np.isnan(signals.get("failures", 0.0))
                scores = np.where(has_run, self._scorer(accepted, signals), -np.inf)
                rewards[[each.position for each in accepted]] = 1.5 + np.tanh(scores / 2) / 2
        return list(rewards.tolist())

    def for_verl(
        self,
        data_sources: Sequence[Any],
        solution_strs: Sequence[str],
        ground_truths: Sequence[Any],
        extra_infos: Sequence[Mapping[str, Any] | None],
        **_: Any,
    ) -> list[float]:
        """Take the arguments that verl's batch reward manager passes to ``compute_score``.

        verl does not pass the prompt, so ``extra_info`` must name it, under ``prompt``,
        ``question`` or ``index``. Its keys are the columns, and the ground truth is ``answer``.
        """
        infos, prompts = [dict(each or {}) for each in extra_infos], []
        for info in infos:
            key = next((key for key in _VERL_PROMPT_KEYS if info.get(key) is not None), None)
            if key is None:
                raise InputError(
                    "the reward compares the completions of one prompt, so each extra_info needs "
                    f"one of the keys {', '.join(_VERL_PROMPT_KEYS)}"
                )
            prompts.append(str(info[key]) if key == "index" else info[key])
        names = {name for info in infos for name in info} - {"prompts", "completions"}
        columns = {name: [info.get(name) for info in infos] for name in names}
        columns[self._names.get("answer", "answer")] = list(ground_truths)
        return self(prompts, solution_strs, **columns)

    def _verdicts(self, samples: Sequence[Sample]) -> list[bool]:
        verifier, executor = self._verifier, self._examiner.executor
        if verifier and not (needs_answer(verifier) and samples[0].answer is None):
            return [bool(verifier(each.prompt, each.completion, each.answer)) for each in samples]
        if executor and (passes := executor.verify(samples)) is not None:
            return passes
        if any(each.success is None for each in samples) and not self._has_warned:
            self._has_warned = True
            log.warning(
                "The reward cannot tell whether a new completion is right, and counts each as "
                "accepted. Pass load_reward a verifier, with the column %r in the data, or "
                "train with your own reward of 0 or 1 beside it.",
                self._names.get("answer", "answer"),
            )
        rejected = set()
        if self._findings:
            with open_store(self._findings) as store:
                rejected = store.rejected(prompt_key(samples[0]))
        return [
            each.success is not False and text_key(each.completion) not in rejected
            for each in samples
        ]
