"""Split a context, an action or a described trajectory into tokens."""

import re
import unicodedata
from functools import lru_cache

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Japanese and Chinese are written without spaces, so each of their characters is a token."""

_PUNCTUATION = re.escape(".,:;!?'\"`()[]{}_\u2018\u2019\u201c\u201d\u3001\u3002\uff0c\uff1f")

_TOKEN = re.compile(
    rf"""
      (?P<number>(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?)
    | [^\W\d_{_UNSPACED}][^\W_{_UNSPACED}]*     # a word, which may go on with digits
    | (?<!\S)[{_PUNCTUATION}](?!\S)             # punctuation that stands alone
    | (?!(?<=\w)-\w)[^\s{_PUNCTUATION}]         # any other symbol, but not a hyphen in a word
    """,
    re.VERBOSE,
)


def tokenize(text: str) -> list[str]:
    """Return the lower-cased words, numbers and symbols of ``text``.

    Punctuation is dropped unless it stands alone, as an action such as ``(`` does. A number has
    one spelling, so that an action can be matched with its mention.

    Example:
        >>> tokenize("Add $1,200.50, then (turn_left) * 3.0")
        ['add', '$', '1200.5', 'then', 'turn', 'left', '*', '3']
    """
    return [token for piece in text.split() for token in _tokens_of(piece)]


@lru_cache(maxsize=100_000)
def _tokens_of(piece: str) -> tuple[str, ...]:
    """Split text that has no spaces. A search describes the same few actions over and over."""
    return tuple(
        _respell(match[0]) if match["number"] else match[0]
        for match in _TOKEN.finditer(unicodedata.normalize("NFC", piece).lower())
    )


def _respell(number: str) -> str:
    number = number.replace(",", "")
    return number.rstrip("0").removesuffix(".") if "." in number else number
