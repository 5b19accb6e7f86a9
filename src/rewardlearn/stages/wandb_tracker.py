"""``logger=wandb``: one wandb run for each job, whatever its stages and ranks."""

import logging
import netrc
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from rewardlearn.errors import InputError
from rewardlearn.files.atomic import write_atomically
from rewardlearn.settings.config import Config
from rewardlearn.storage.details import RankedBuffer
from rewardlearn.storage.folder import RunFolder
from rewardlearn.storage.tracking import Row, Tracker, total_updates
from rewardlearn.storage.trials import TrialRecord

INIT_SECONDS = 30

log = logging.getLogger(__name__)


class WandbTracker(Tracker):
    """Reports to a wandb run that `tracking_with_wandb` has started."""

    def __init__(self, wandb: Any, run: Any, folder: RunFolder) -> None:
        self._wandb, self._run, self._folder = wandb, run, folder
        for section in ("train", "skipped", "val", "buffers", "reward"):
            run.define_metric(f"{section}/*", step_metric="updates")
        run.define_metric("trial/*", step_metric="trial/number")

    def log_row(self, history: Sequence[Row]) -> None:
        self._run.log({**history[-1], "updates": total_updates(history)[-1]})

    def log_trial(self, trial: TrialRecord) -> None:
        row = {"number": trial.number, "origin": trial.origin, "seconds": trial.seconds}
        row |= {"error": trial.error} if trial.value is None else {"value": trial.value}
        row |= {f"weights/{name}": weight for name, weight in trial.weights.items()}
        self._run.log({f"trial/{key}": value for key, value in row.items()})

    def log_results(self, results: Mapping[str, Any], buffers: Sequence[RankedBuffer]) -> None:
        columns = ["context", "trajectory", "score", "probability", "influence", "gold"]
        rows = [
            [buffer.context, each.text, each.score, each.probability, each.influence, each.gold]
            for buffer in buffers
            for each in buffer.trajectories
        ]
        self._run.log({"ranked_trajectories": self._wandb.Table(columns=columns, data=rows)})
        for split, section in [("val", "best_val"), ("test", "test")]:
            self._run.summary.update({f"{section}/{k}": v for k, v in results[split].items()})
        artifact = self._wandb.Artifact(f"checkpoint-{self._run.id}", type="model")
        artifact.add_file(str(self._folder.best))
        self._run.log_artifact(artifact, aliases=["best"])


@contextmanager
def tracking_with_wandb(config: Config, folder: RunFolder) -> Iterator[Tracker]:
    """Start or continue the folder's wandb run, and end it as failed if the block raises."""
    home = folder.path / "wandb"
    environment = {"WANDB_DATA_DIR": str(home / "data"), "WANDB_CACHE_DIR": str(home / "cache")}
    environment["WANDB_ERROR_REPORTING"] = "false"
    with mock.patch.dict(os.environ, environment | dict(os.environ)):
        import wandb

        exit_code = 1
        try:
            # wandb's own settings hold WANDB_MODE, and what `wandb offline` wrote.
            mode = config.logger.mode or wandb.setup().settings.mode
            if mode == "online" and not _has_login():
                log.warning("wandb has no login, so it logs offline, in %s", home)
                mode = "offline"
            run = _start(wandb, config, folder, mode)
            yield WandbTracker(wandb, run, folder)
            exit_code = 0
        finally:
            # Without this, the jobs of a sweep would share one run and one folder.
            wandb.teardown(exit_code)


def _start(wandb: Any, config: Config, folder: RunFolder, mode: str) -> Any:
    path = folder.path / "wandb" / "run-id.txt"
    if not path.is_file():
        write_atomically(path, secrets.token_hex(6))
    try:
        return wandb.init(
            id=path.read_text(encoding="utf-8").strip(),
            resume="allow" if mode == "online" else None,
            mode=mode,
            dir=folder.path,
            name=folder.path.name,
            project=config.logger.project or os.environ.get("WANDB_PROJECT") or "rewardlearn",
            entity=config.logger.entity,
            group=config.logger.group,
            job_type=config.method.name[:64],
            config=config.model_dump(),
            allow_val_change=True,
            settings=wandb.Settings(console="off", quiet=True, init_timeout=INIT_SECONDS),
        )
    except wandb.Error as error:
        if mode != "online":
            raise InputError(f"wandb cannot start: {error}") from error
        log.warning("wandb cannot start online (%s), so it logs offline", str(error)[:200])
        wandb.teardown()
        return _start(wandb, config, folder, "offline")


def _has_login() -> bool:
    """Look where wandb does. Asking wandb itself could end at a prompt."""
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    named = os.environ.get("NETRC")
    for path in [named] if named else ["~/.netrc", "~/_netrc"]:
        with suppress(OSError, netrc.NetrcParseError):
            if host in netrc.netrc(Path(path).expanduser()).hosts:
                return True
    return False
