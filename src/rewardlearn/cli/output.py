"""Send logs to standard error, and keep results printable on any console."""

import io
import logging
import sys


def set_up_output() -> None:
    """Prepare this process's streams for a command."""
    logger = logging.getLogger("rewardlearn")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that has no arrows must not crash
        sys.stdout.reconfigure(errors="backslashreplace")
