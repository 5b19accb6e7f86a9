"""Draw completions from an OpenAI-compatible server, such as vLLM's or llama.cpp's.

OpenAI's own client is not used. It has deprecated the endpoint that takes token ids, and it adds
headers from the environment that are meant for OpenAI alone.
"""

import json
import logging
import multiprocessing
import os
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from urllib.parse import urlsplit

import urllib3

from rewardlearn import InputError, TrainingError

# The address stays out of the config, as the key does. A run that someone else has written can
# therefore not choose where the key goes.
URL_VARIABLE, KEY_VARIABLE = "REWARDLEARN_SERVER_URL", "REWARDLEARN_SERVER_KEY"

REQUESTS_AT_ONCE = 16
BACKOFF_SECONDS = 2.0
"""The first retry comes at once, and later ones after 2, 4, 8 and more times this long."""

_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)

_PLAIN_SAMPLING = {
    "temperature": 1,
    "top_p": 1,
    "top_k": -1,
    "min_p": 0,
    "repetition_penalty": 1,
    "skip_special_tokens": False,
}
"""Switches off what vLLM and llama.cpp do by default, or take from a model's stored settings."""


class Server:
    """The ``/completions`` endpoint under the address that the environment names.

    Args:
        model: The name under which the server offers the model.
        timeout: The seconds to wait for one completion.
        retries: How often to repeat a request that timed out, could not connect, or found the
            server busy or failing. The pauses in between grow.
    """

    def __init__(self, model: str, timeout: float, retries: int) -> None:
        self._model, self._timeout, self._retries = model, timeout, retries
        for name in ("urllib3.connection", "urllib3.connectionpool"):
            logging.getLogger(name).addFilter(_lacks_key)

    def check(self) -> None:
        """Refuse an environment that names no usable address. Nothing is sent."""
        _address()
        _key()

    def complete(
        self, prompts: Sequence[list[int]], seeds: Sequence[int], max_tokens: int
    ) -> list[str]:
        """Draw one completion for each prompt. Prompts go as token ids, so none is altered."""
        self.check()
        retries = urllib3.Retry(
            self._retries,
            allowed_methods=["POST"],
            status_forcelist=_WORTH_RETRYING,
            backoff_factor=BACKOFF_SECONDS,
            raise_on_status=False,
            respect_retry_after_header=False,  # it could hold the run up for hours, in silence
        )
        headers = {"Authorization": f"Bearer {_key()}"} if _key() else {}
        http = urllib3.PoolManager(
            headers=headers, maxsize=REQUESTS_AT_ONCE, timeout=self._timeout, retries=retries
        )
        # Unlike those of ThreadPoolExecutor, these threads do not keep a stopped run from exiting.
        with http, ThreadPool(REQUESTS_AT_ONCE) as threads:
            replies = [
                threads.apply_async(self._request, (http, max_tokens, prompt, seed))
                for prompt, seed in zip(prompts, seeds, strict=True)
            ]
            try:
                return [reply.get(self._longest_wait()) for reply in replies]
            except multiprocessing.TimeoutError:
                raise _failed("it began a reply, and did not finish it") from None

    def _longest_wait(self) -> float:
        """Return the seconds after which every attempt at a request must have ended.

        The timeout of urllib3 starts again with each byte, so a reply that trickles escapes it.
        """
        longest_pause = urllib3.Retry.DEFAULT_BACKOFF_MAX
        pauses = sum(min(BACKOFF_SECONDS * 2**i, longest_pause) for i in range(1, self._retries))
        connecting_and_reading = 2 * self._timeout
        return float(pauses + (self._retries + 1) * connecting_and_reading)

    def _request(
        self, http: urllib3.PoolManager, max_tokens: int, prompt: list[int], seed: int
    ) -> str:
        url = f"{_address().rstrip('/')}/completions"
        body = {"model": self._model, "prompt": prompt, "max_tokens": max_tokens}
        body |= {"seed": seed % 2**31, **_PLAIN_SAMPLING}
        try:
            reply = http.request("POST", url, json=body, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise _failed(str(getattr(error, "reason", error))) from None
        with suppress(ValueError, RecursionError):
            match reply.status, reply.json():
                case 200, {"choices": [{"text": str(text)}, *_]}:
                    return text.encode(errors="replace").decode()  # JSON allows half a character
        said = f"status {reply.status}, {reply.data.decode(errors='replace')}"
        if reply.status in _WORTH_RETRYING:
            raise _failed(said)
        raise InputError(
            f"the server at {_address()} gives no completion ({_excerpt(said)}). Check "
            f"{URL_VARIABLE}, {KEY_VARIABLE} and policy.server_model."
        )


def _failed(cause: str) -> TrainingError:
    return TrainingError(
        f"the server at {_address()} failed ({_excerpt(cause)}). Check that it is running, or "
        "raise policy.server_timeout or policy.server_retries. The same command continues the run."
    )


def _excerpt(text: str) -> str:
    """Shorten what a server said. Some repeat a key that they refuse, so that is taken out."""
    if key := _key():
        text = text.replace(key, "[key]").replace(json.dumps(key)[1:-1], "[key]")
    return "".join(each if each.isprintable() else " " for each in text[:300])


def _lacks_key(record: logging.LogRecord) -> bool:
    """Drop a warning of urllib3 that quotes a malformed reply with the key in it."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    return not key or key not in record.getMessage()


def _address() -> str:
    url = os.environ.get(URL_VARIABLE, "").strip()
    try:
        parts = urlsplit(url)
        is_plain = parts.port != 0 and not (parts.username or parts.password or parts.query)
        if parts.scheme in ("http", "https") and parts.hostname and is_plain:
            return url
    except ValueError:
        pass
    raise InputError(
        f"policy.server_model needs the environment variable {URL_VARIABLE} to be an address such "
        f"as http://localhost:8000/v1, with no password or query. A key goes in {KEY_VARIABLE}."
    )


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} has a character that cannot be sent in a header")
    return key
