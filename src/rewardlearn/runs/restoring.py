"""Rebuild a whole run, buffers and all, from a checkpoint."""

import zlib
from pathlib import Path

from rewardlearn.errors import InputError
from rewardlearn.files.jsonl import parse_jsonl
from rewardlearn.runs.buffer_file import buffer_reader
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.checkpoint import Checkpoint
from rewardlearn.runs.config import Config
from rewardlearn.runs.folder import RunFolder
from rewardlearn.runs.model import Model, build_task
from rewardlearn.runs.run import Run
from rewardlearn.runs.splits import empty_buffers


def restore_run(
    checkpoint: Checkpoint, config: Config, catalog: Catalog, folder: RunFolder, source: Path
) -> Run:
    """Pick up where ``checkpoint``, which was read from ``source``, left off."""
    task = build_task(config, catalog)
    for split, fingerprint in checkpoint.fingerprints.items():
        if task.fingerprint(split) != fingerprint:
            raise InputError(
                f"{folder.path} holds a run on another {split} split. Choose another run_dir; to "
                "go on from its weights, add init_from."
            )
    model = Model.restore(config, catalog, checkpoint.model, source)
    train, val = empty_buffers(config, task, model)
    try:
        lines = zlib.decompress(checkpoint.buffers).decode().split("\n")
    except zlib.error as error:
        raise InputError(f"{source} is damaged: its buffers cannot be read") from error
    read = buffer_reader(task, [train, val], verify=False)
    list(parse_jsonl(lines, f"the buffers in {source}", read))
    initial, progress = checkpoint.initial_policy, checkpoint.progress
    return Run(config, catalog, folder, task, model, train, val, initial, progress)
