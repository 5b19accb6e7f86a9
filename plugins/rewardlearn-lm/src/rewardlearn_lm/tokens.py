"""Turn prompts and completions into token ids, by one rule for training and for generating."""

import inspect
import logging
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import jinja2
import torch
from torch import Tensor

from rewardlearn import InputError
from rewardlearn.tasks.samples.prompt import Prompt

_REPLY_PARTS = ("reasoning_content", "reasoning", "thinking", "tool_calls", "function_call")

log = logging.getLogger("rewardlearn.lm")


class Tokens:
    """Encodes text as it stands, and messages by the tokenizer's chat template.

    A prompt that is too long loses its middle. A completion that is too long loses its end, and
    with it the token that would teach the model to stop there.

    Args:
        tokenizer: The model's.
        is_causal: Whether a completion continues its prompt, or goes to a decoder of its own.
        stops: The tokens that end a completion.
        max_prompt: The most tokens of a prompt.
        max_completion: The most tokens of a completion.
    """

    def __init__(
        self,
        tokenizer: Any,
        is_causal: bool,
        stops: Collection[int],
        max_prompt: int,
        max_completion: int,
    ) -> None:
        self.tokenizer, self.stops, self._is_causal = tokenizer, stops, is_causal
        self.max_prompt, self.max_completion = max_prompt, max_completion
        # A file may set a template's variables, but not how the template is applied.
        arguments = inspect.signature(tokenizer.apply_chat_template).parameters
        self._reserved = {*arguments, "messages", "conversations"} - {"tools", "documents"}
        self._warned: set[str] = set()
        self._whole_prompt = lru_cache(1024)(self._encode_prompt)
        self.completion = lru_cache(4096)(self._encode_completion)

    def prompt(self, context: Prompt) -> list[int]:
        """Encode a prompt, up to where the model's reply begins."""
        ids, limit = self._whole_prompt(context), self.max_prompt
        if len(ids) <= limit:
            return ids
        self._warn("prompt", len(ids), "middle")
        return ids[: limit // 2] + ids[limit // 2 - limit :]

    def decode(self, ids: Sequence[int]) -> str:
        """Give the text of a generated completion, up to its first stop."""
        end = next((i for i, token in enumerate(ids) if token in self.stops), len(ids))
        return str(self.tokenizer.decode(ids[:end], skip_special_tokens=True))

    def _encode_prompt(self, context: Prompt) -> list[int]:
        if isinstance(context.content, str):
            return self._ids(context.content, special=True)
        return self._ids(self._chat(context, [], add_generation_prompt=True), special=False)

    def _encode_completion(self, context: Prompt, text: str) -> list[int]:
        if not self._is_causal:
            ids = list(self.tokenizer(text_target=text, verbose=False)["input_ids"])
        elif isinstance(context.content, str):
            ids = self._after_prompt(context, self._ids(context.content + text, special=True), text)
        else:
            chat = self._conversation(context, text)
            ids = self._after_prompt(context, self._ids(chat, special=False), text)
            # A template may put a newline after the end of the turn.
            ends = [i for i, token in enumerate(ids) if token in self.stops]
            ids = ids[: ends[-1] + 1] if ends else ids
        if not ids or ids[-1] not in self.stops:
            ids.append(self.tokenizer.eos_token_id)
        if len(ids) > self.max_completion:
            self._warn("completion", len(ids), "end")
        return ids[: self.max_completion]

    def _conversation(self, context: Prompt, text: str) -> str:
        """Render the prompt with a completion, and lose none of its reasoning or tool calls."""
        if not (reply := context.replies.get(text)):
            return self._chat(context, [{"role": "assistant", "content": text}])
        chat = self._chat(context, reply)
        for key in _REPLY_PARTS:
            if any(message.get(key) for message in reply):
                without = [{k: v for k, v in message.items() if k != key} for message in reply]
                if self._chat(context, without) == chat:  # the template ignores this part
                    return self._chat(context, [], add_generation_prompt=True) + text
        return chat

    def _after_prompt(self, context: Prompt, joint: list[int], text: str) -> list[int]:
        """Cut the prompt off both together, unless a token spans the two."""
        prompt = self._whole_prompt(context)
        if joint[: len(prompt)] == prompt:
            return joint[len(prompt) :]
        return self._ids(text, special=False)

    def _ids(self, text: str, special: bool) -> list[int]:
        ids = list(self.tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"])
        closes = special and self._is_causal and ids[-1:] == [self.tokenizer.eos_token_id]
        return ids[:-1] if closes and len(ids) > 1 else ids

    def _chat(self, context: Prompt, reply: Sequence[Any], **options: Any) -> str:
        messages = [*context.content, *reply]
        options |= {k: v for k, v in context.template_options.items() if k not in self._reserved}
        if not self.tokenizer.chat_template:
            raise InputError("a prompt is chat messages, but the model has no chat template")
        try:
            return str(self.tokenizer.apply_chat_template(messages, tokenize=False, **options))
        except jinja2.TemplateError as error:
            raise InputError(
                f"the model's chat template refuses {messages!r:.200}: {error}"
            ) from error

    def _warn(self, part: str, count: int, lost: str) -> None:
        if part not in self._warned:
            self._warned.add(part)
            message = "A %s has %d tokens. Each one past policy.max_%s_tokens loses its %s."
            log.warning(message, part, count, part, lost)


def pad(
    rows: Sequence[Sequence[int]], value: int, device: torch.device, *, left: bool = False
) -> tuple[Tensor, Tensor]:
    """Give ``[len(rows), longest]`` ids, and a mask that is 1 where they are not padding."""
    side = "left" if left else "right"
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    ids = torch.nn.utils.rnn.pad_sequence(tensors, True, value, side)
    mask = torch.nn.utils.rnn.pad_sequence(list(map(torch.ones_like, tensors)), True, 0, side)
    return ids.to(device), mask.to(device)
