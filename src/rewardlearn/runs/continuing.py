"""Make a command that continues a run use the defaults that the run began under."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config, parse_config
from rewardlearn.settings.former_defaults import RELEASES
from rewardlearn.settings.settings import as_continued_by, resolve
from rewardlearn.storage.folder import RunFolder


def resolve_for_run_dir(settings: Mapping[str, Any], catalog: Catalog) -> Config:
    """Resolve ``settings`` under the defaults of the run that they continue, or else today's.

    Only the defaults are taken over. Whether the command's own settings agree with the stored
    run is checked later, against its checkpoint.
    """
    run_dir = settings.get("run_dir")
    if run_dir is None:
        return _requeued_run(settings, catalog) or resolve(settings, catalog)
    stored = _stored_config(Path(str(run_dir)).expanduser())
    release = stored.defaults_of if stored else RELEASES[-1]
    return resolve({"defaults_of": release, **settings}, catalog)


def _requeued_run(settings: Mapping[str, Any], catalog: Catalog) -> Config | None:
    """Find the run that this SLURM job began under an earlier release, if there is one.

    Its folder is named by a hash of that release's config, which today's config does not give.
    """
    job = os.environ.get("SLURM_JOB_ID")
    for folder in sorted(Path("runs").glob(f"*-job{job}-*")) if job else []:
        stored = _stored_config(folder)
        if stored and (release := stored.defaults_of) != RELEASES[-1]:
            config = resolve({"defaults_of": release, **settings, "run_dir": folder}, catalog)
            ignored = {"run_dir", "trainer"}  # the job itself decides the devices
            before = as_continued_by(stored, config, catalog)
            if before.model_dump(exclude=ignored) == config.model_dump(exclude=ignored):
                return config
    return None


def _stored_config(path: Path) -> Config | None:
    """Read the settings of a run that can be continued, which is quicker than its checkpoint."""
    folder = RunFolder(path)
    with suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
        stored = yaml.safe_load(folder.config.read_bytes())
        if isinstance(stored, dict) and folder.last.exists():
            return parse_config(stored)
    return None
