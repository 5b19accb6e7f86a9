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
    before, _, after = answer.partition("```")
    if before.strip() and "```" not in after and not after[:1].isalpha():
        return [before]  # there is no fence, or only one that closes a block of the prompt's
    blocks = [
        re.sub(f"(?m)^{found['indent']}", "", found["code"])
        for found in _FENCED.finditer(answer)
        if found["code"].strip() and (found["language"] or language).lower().startswith(language)
    ]
    return blocks or _INLINE.findall(answer) or [answer]
