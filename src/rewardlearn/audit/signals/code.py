"""Take the code out of a model's reply."""

import re

_FENCED = re.compile(
    r"^(?P<indent>[ \t]*)```[ \t]*(?P<language>[\w+-]*)[^\n`]*\n(?P<code>.*?)(?:```|\Z)",
    re.MULTILINE | re.DOTALL,
)
_INLINE = re.compile(r"```(?:(?:sql|sqlite|python)\b)?(.*?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)


def code_blocks(reply: str, language: str) -> list[str]:
    r"""List the fenced blocks of a reply that may be in ``language``, or else the whole reply.

    Any thinking that comes before the answer is left out. ``language`` is how a fence's label
    begins, so that ``py`` stands for ``python`` too.

    Example:
        >>> code_blocks("Try this:\n```sql\nSELECT 1\n```\nIt gives one.", "sql")
        ['SELECT 1\n']
    """
    answer = reply.rpartition("</think>")[2]
    blocks = [
        re.sub(f"(?m)^{found['indent']}", "", found["code"])
        for found in _FENCED.finditer(answer)
        if found["code"].strip() and (found["language"] or language).lower().startswith(language)
    ]
    if blocks:
        return blocks
    if answer.count("```") > 1:
        return _INLINE.findall(answer)
    # A lone fence closes a block that the prompt opened.
    return [answer.partition("```")[0]]
