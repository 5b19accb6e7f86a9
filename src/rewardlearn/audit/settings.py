"""How samples are read, judged and examined. An audit stores this, for its reward to do alike."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict

BUILT_IN_SIGNALS = ("agreement", "similarity", "votes", "wording", "features")
RENAME_HINT = "--field {}=KEY"
VERIFIER_SECONDS = 10.0

Language = Literal["sql", "python"]


class Settings(BaseModel):
    """The choices that an audit's scores depend on.

    Attributes:
        execute: The language in which the samples are run, or None if they are not run.
        signals: The names of the signals.
        fields: The user's keys for any of a sample's fields.
        verifier: The name of the verifier that judges samples which have no verdict.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    execute: Language | None = None
    signals: tuple[str, ...] = BUILT_IN_SIGNALS
    fields: Mapping[str, str] = {}
    verifier: str | None = None
