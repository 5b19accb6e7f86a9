"""Check the fields of one line of a samples file."""

import json
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rewardlearn import InputError

Messages = list[dict[str, Any]]

FIELDS = ("prompt", "completion", "success", "features", "split", "answer")

_VERDICTS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SPLITS = {"train": "train", "test": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "dev"), "val"
)


@dataclass(frozen=True)
class Line:
    """A line's object, read through the user's ``names`` for `FIELDS`. Null counts as missing."""

    record: Mapping[str, Any]
    names: Mapping[str, str]

    def get(self, field: str) -> Any:
        """Give a field as it stands, or None. Python writes a table's empty cell as NaN."""
        if field not in self.names and field in self.names.values():
            return None  # another field has taken its name
        value = self.record.get(self.names.get(field, field))
        return None if isinstance(value, float) and math.isnan(value) else value

    def prompt(self) -> str | Messages:
        """Give the text, or the messages up to any reply that ends them."""
        value = self._required("prompt")
        value = value[:-1] if self._reply() else value
        if (isinstance(value, str) and value.strip()) or _are_messages(value):
            return value  # type: ignore[no-any-return]
        raise self._wrong("prompt", 'text, or a list of {"role": ..., "content": TEXT}')

    def completion(self) -> str:
        """Give the text, which may be that of one assistant message."""
        reply = self._reply()
        value = reply if reply and self.get("completion") is None else self._required("completion")
        if _are_messages(value) and [each["role"] for each in value] == ["assistant"]:
            value = value[0]["content"]
        if not isinstance(value, str):
            raise self._wrong("completion", "text, or a list of one assistant message")
        if reply and reply[0]["content"] != value:
            raise InputError("the prompt ends in an assistant message, which is not the completion")
        return value

    def has_completion(self) -> bool:
        """Say whether the line has one, in its own field or at the end of a conversation."""
        return self.get("completion") is not None or bool(self._reply())

    def _reply(self) -> Messages:
        value = self.get("prompt")
        return value[-1:] if _are_messages(value) and value[-1]["role"] == "assistant" else []

    def success(self) -> bool:
        """Give the verdict, as JSON, a spreadsheet or a reward of 0 or 1 has it."""
        value = self._required("success")
        if isinstance(value, str) and value.strip().lower() in _VERDICTS:
            return _VERDICTS[value.strip().lower()]
        if value not in (0, 1):
            raise self._wrong("success", "true or false")
        return bool(value)

    def features(self) -> dict[str, float]:
        """Give the user's numbers."""
        value = self.get("features")
        if not isinstance(value, dict | None):
            raise self._wrong("features", 'an object of numbers, such as {"judge": 0.8}')
        numbers = {sys.intern(k): v for k, v in (value or {}).items() if v is not None}
        for name, number in numbers.items():
            if not (
                isinstance(number, int | float) and abs(number) < 1e30 and math.isfinite(number)
            ):
                raise InputError(
                    f"the feature {name!r} must be a finite number, not {_shown(number)}"
                )
        return numbers

    def split(self) -> str | None:
        """Give ``train``, ``val`` or ``test``, if the line says."""
        if (value := self.get("split")) is None:
            return None
        if (split := _SPLITS.get(str(value).strip().lower())) is None:
            raise self._wrong("split", "train, val or test")
        return split

    def others(self) -> dict[str, Any]:
        """Give all but the prompt and the completion."""
        own = {self.names.get(field, field) for field in ("prompt", "completion")}
        return {key: value for key, value in self.record.items() if key not in own}

    def _required(self, field: str) -> Any:
        if (value := self.get(field)) is None:
            name, keys = self.names.get(field, field), _shown([*self.record], 120)
            raise InputError(
                f"{name!r} is missing. If one of {keys} holds it, set task.fields.{field}=NAME"
            )
        return value

    def _wrong(self, field: str, wanted: str) -> InputError:
        name = self.names.get(field, field)
        return InputError(f"{name!r} must be {wanted}, not {_shown(self.get(field))}")


def _are_messages(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(each, dict) for each in value)
        and all(isinstance(each.get(key), str) for each in value for key in ("role", "content"))
    )


def _shown(value: Any, most: int = 60) -> str:
    return json.dumps(value)[:most]
