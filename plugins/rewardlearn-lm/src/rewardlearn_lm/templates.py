"""Write a prompt and its completion as the text that the model reads, by its chat template."""

import inspect
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import jinja2

from rewardlearn import CLOSES_THOUGHT, OPENS_THOUGHT, InputError, Prompt

TEMPLATE_DATE = datetime(2024, 7, 26)
"""What a template is told of today, so that a run gives the same figures on every day.

Llama 3's templates fall back on this date too.
"""

# Transformers passes no function to a template, so a macro takes the place of its clock.
_FIXED_CLOCK = (
    "{% macro strftime_now(format) %}{% set date = namespace(text=format) %}"
    "{% for code, value in strftime_codes.items() %}"
    "{% set date.text = date.text.replace(code, value) %}"
    "{% endfor %}{{ date.text }}{% endmacro %}"
)
_STRFTIME_CODES = {f"%{c}": TEMPLATE_DATE.strftime(f"%{c}") for c in "aAbBcdeFHIjmMpSTxXyYzZ"}
_STRFTIME_CODES |= {f"%-{c}": _STRFTIME_CODES[f"%{c}"].removeprefix("0") for c in "dHIjmMS"}

_THINKING_TAG = re.compile(f"{OPENS_THOUGHT}|{CLOSES_THOUGHT}")
_OPEN_THOUGHT = re.compile(rf"({OPENS_THOUGHT})\s*\Z")
_EMPTY_THOUGHT = re.compile(rf"\s*(?:{OPENS_THOUGHT})\s*(?:{CLOSES_THOUGHT})\s*")
_THOUGHT_WITH_TEXT = re.compile(rf"\s*(?:{OPENS_THOUGHT})\s*(?!{CLOSES_THOUGHT})\S")
_CLOSED_THOUGHT = re.compile(rf"(?:{CLOSES_THOUGHT})\s*\Z")

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_CALL_KEYS = ("tool_calls", "function_call")
_PLACEHOLDER = "PlaceholderOfTheReply"

log = logging.getLogger("rewardlearn.lm")


class Template:
    """Renders chat messages by a tokenizer's template, and leaves a text prompt as it is.

    Templates are written to show past turns, from which many of them cut the thinking. So the
    template's form of a reply is used only if it has lost nothing.

    Args:
        tokenizer: The model's tokenizer.
        stops: The texts of the tokens that end a completion.
        options: Variables for the template. Those of a prompt take precedence.
    """

    def __init__(self, tokenizer: Any, stops: Collection[str], options: Mapping[str, Any]) -> None:
        self._tokenizer, self._options, self._has_warned = tokenizer, options, False
        self._stop = re.compile("|".join(map(re.escape, stops)))
        added = tokenizer.added_tokens_decoder.values()
        self._markup = [
            each.content for each in added if each.special and each.content not in stops
        ]
        # Options may set a template's variables, but not how the template is applied.
        arguments = inspect.signature(tokenizer.apply_chat_template).parameters
        self._reserved = {*arguments, "messages", "conversations", "strftime_codes"}
        self._reserved -= {"tools", "documents"}
        if refused := sorted(self._reserved & options.keys()):
            raise InputError(
                f"policy.chat_template_kwargs sets a template's variables, and {refused[0]} is "
                "not one of them"
            )

    def prompt(self, context: Prompt) -> str:
        """Return the text up to where the model's reply begins."""
        if isinstance(context.content, str):
            return context.content
        return self._render(context, [], add_generation_prompt=True)

    def completion(self, context: Prompt, text: str) -> str:
        """Return what follows `prompt`: all of the completion, and the end of its turn."""
        prompt = self.prompt(context)
        if isinstance(context.content, str):
            return _without_repeated_tags(prompt, text)
        self._warn_if_thinking_differs(prompt, text)
        ending = self._render(context, [_said(_PLACEHOLDER)]).rpartition(_PLACEHOLDER)[2]
        stop = self._stop.search(ending)
        end_of_turn = ending[: stop.end()] if stop else ending
        reply = context.replies.get(text)
        # A text with thinking or special tokens in it is already in the model's own form.
        is_raw = _THINKING_TAG.search(text) or any(token in text for token in self._markup)
        if reply or not is_raw:
            reply = reply or [_said(text)]
            chat = self._render(context, reply)
            rest = chat[len(prompt) :]
            has_text = chat.startswith(prompt) and _shows_all_text(rest, reply)
            if has_text and self._shows_calls(context, reply, chat):
                return rest.removesuffix(ending) + (end_of_turn if rest.endswith(ending) else "")
        return _without_repeated_tags(prompt, text) + end_of_turn

    def generated(self, context: Prompt, text: str) -> str:
        """Cut a generated text at its first stop, and restore a tag that the prompt opened.

        Without that tag, a verifier would take a thought that was cut off for an answer.
        """
        opened = _OPEN_THOUGHT.search(self.prompt(context))
        return (opened[0] if opened else "") + self._stop.split(text, maxsplit=1)[0]

    def _warn_if_thinking_differs(self, prompt: str, text: str) -> None:
        """Warn once if the template has thinking on and a sample has none, or the reverse."""
        if self._has_warned:
            return
        if _OPEN_THOUGHT.search(prompt) and not _THINKING_TAG.search(text):
            fault = (
                "opens a thought, but a completion has none, so its answer is scored as thinking"
            )
        elif _CLOSED_THOUGHT.search(prompt) and _THOUGHT_WITH_TEXT.match(text):
            fault = "has thinking switched off, but a completion begins with a thought"
        else:
            return
        self._has_warned = True
        log.warning(
            "The chat template %s. If it has a variable such as enable_thinking, set that in "
            "policy.chat_template_kwargs as it was when the samples were drawn.",
            fault,
        )

    def _shows_calls(self, context: Prompt, reply: Sequence[Any], chat: str) -> bool:
        if not any(message.get(key) for message in reply for key in _CALL_KEYS):
            return True
        without = [{k: v for k, v in message.items() if k not in _CALL_KEYS} for message in reply]
        try:
            return self._render(context, without) != chat
        except InputError:  # it insists on the call that a tool's result answers
            return True

    def _render(self, context: Prompt, reply: Sequence[Any], **arguments: Any) -> str:
        tokenizer, messages = self._tokenizer, [*context.content, *reply]
        if not tokenizer.chat_template:
            raise InputError("a prompt is chat messages, but the model has no chat template")
        own = {k: v for k, v in context.template_options.items() if k not in self._reserved}
        arguments |= {**self._options, **own}
        source = tokenizer.get_chat_template(tools=arguments.get("tools"))
        if "strftime_now" in source:
            # The line break, which Jinja drops, leaves the template's first line at a line's start.
            source, arguments["strftime_codes"] = f"{_FIXED_CLOCK}\n{source}", _STRFTIME_CODES
        try:
            return str(
                tokenizer.apply_chat_template(
                    messages, chat_template=source, tokenize=False, **arguments
                )
            )
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            raise InputError(
                f"the model's chat template refuses {messages!r:.200}: {error}"
            ) from error


def _said(text: str) -> dict[str, str]:
    return {"role": "assistant", "content": text}


def _shows_all_text(rendered: str, reply: Sequence[Mapping[str, Any]]) -> bool:
    """Say whether the reasoning and the content of the assistant's messages all appear in order."""
    position = 0
    for message in (each for each in reply if each["role"] == "assistant"):
        thoughts = [message[key] for key in _REASONING_KEYS if isinstance(message.get(key), str)]
        for piece in [*thoughts[:1], *_THINKING_TAG.split(message["content"])]:
            if (found := rendered.find(piece.strip(), position)) < 0:
                return False
            position = found + len(piece.strip())
    return True


def _without_repeated_tags(prompt: str, text: str) -> str:
    """Drop the opening tag, or the empty thought, that the prompt has supplied already."""
    if opened := _OPEN_THOUGHT.search(prompt):
        if tag := re.match(rf"\s*(?:{OPENS_THOUGHT})", text):
            return text[tag.end() :].removeprefix(opened[0].removeprefix(opened[1]))
    elif _CLOSED_THOUGHT.search(prompt) and (empty := _EMPTY_THOUGHT.match(text)):
        return text[empty.end() :]
    return text
