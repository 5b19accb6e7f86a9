"""Send logs to standard error, and keep results printable on any console."""

import io
import logging
import re
import sys

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def without_controls(message: str) -> str:
    """Spell out the control codes that a user's text has brought into a message."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], message)


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return without_controls(super().format(record))


def set_up_output() -> None:
    """Prepare this process's streams for a command."""
    logger = logging.getLogger("rewardlearn")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.handlers[0].setFormatter(_SafeFormatter())
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that has no arrows must not crash
        sys.stdout.reconfigure(errors="backslashreplace")
