"""Split text into tokens, and read the numbers in it."""

import math
import re
import unicodedata
from functools import lru_cache

_STEM_LETTERS = 6
_TOKEN = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|[^\W\d_]+|\S")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_FIRST_NUMBER = re.compile(r"[-+]?\d*\.\d+|\d+")
_PUNCTUATION = str.maketrans(
    "\u2010\u2011\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "------''\"\""
)

STOP_WORDS = frozenset(
    "a an and are as at be by did do does for from had has have in is it of on or s that the "  # noqa: SIM905
    "there to was were what when where which who with".split()
)


def fold(text: str) -> str:
    """Drop the differences that a question does not keep: case, accents, kinds of dash or quote."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.translate(_PUNCTUATION))
        text = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return text.lower()


def tokenize(text: str) -> list[str]:
    """Split folded text into numbers, words and single marks. Only white space is lost."""
    return _TOKEN.findall(fold(text))


@lru_cache(maxsize=2**16)
def stem(token: str) -> str:
    """Cut a word down until ``scores`` meets ``scored``, and ``producer`` ``produced``."""
    if not token.isalpha():
        return token
    for suffix in ("ies", "ing", "es", "ed", "s", "e", "y"):
        if token.endswith(suffix) and len(token) >= len(suffix) + 3:
            return token.removesuffix(suffix)[:_STEM_LETTERS]
    return token[:_STEM_LETTERS]


def is_content_word(token: str) -> bool:
    """Say whether a token is more than punctuation or grammar."""
    return token[0].isalnum() and token not in STOP_WORDS


def read_number(text: str) -> float | None:
    """Read ``text`` as a number, thousands separators and all; else take its first number."""
    found = _NUMBER.fullmatch(text.strip().replace(",", "")) or _FIRST_NUMBER.search(text)
    return number if found and math.isfinite(number := float(found[0])) else None


def format_number(number: float) -> str:
    """Write a whole number without a decimal point."""
    return str(int(number)) if number.is_integer() else repr(number)
