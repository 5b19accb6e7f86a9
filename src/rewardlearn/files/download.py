"""Download a data set into the user's cache, once."""

import hashlib
import http.client
import logging
import urllib.request
from collections.abc import Callable
from pathlib import Path

from rewardlearn.errors import InputError
from rewardlearn.files.atomic import write_atomically
from rewardlearn.files.cache import cache_dir, one_at_a_time
from rewardlearn.progress import progress_bar

TIMEOUT_SECONDS = 30
MAX_BYTES = 2**30

log = logging.getLogger(__name__)


def git_blob_id(content: bytes) -> str:
    """Hash ``content`` as git does: it is the checksum that a repository publishes."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(url: str, name: str, is_intact: Callable[[bytes], bool]) -> Path:
    """Return the cached file ``name``, fetching it from ``url`` unless it ``is_intact``."""
    path = cache_dir() / "downloads" / name
    with one_at_a_time(path):
        if not (path.is_file() and is_intact(path.read_bytes())):
            _download(url, path, is_intact)
    return path


def _download(url: str, path: Path, is_intact: Callable[[bytes], bool]) -> None:
    log.info("Downloading %s", url)
    try:
        content = _fetch(url)
        if not is_intact(content):
            raise ValueError("the file that came has the wrong checksum")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(
            f"cannot download {url}: {getattr(error, 'reason', error)}. Fetch it by hand, then "
            f"pass it as data_path=FILE (or --data-path FILE), or save it as {path}"
        ) from error
    write_atomically(path, content)


def _fetch(url: str) -> bytes:
    content = bytearray()
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        expected = int(response.headers.get("Content-Length", 0))
        with progress_bar("download, KiB", expected // 1024) as bar:
            while chunk := response.read(2**16):
                content += chunk
                bar.update(len(chunk) // 1024)
                if len(content) > MAX_BYTES:
                    raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
    if len(content) < expected:
        raise ValueError(f"the connection closed after {len(content):,} of {expected:,} bytes")
    return bytes(content)
