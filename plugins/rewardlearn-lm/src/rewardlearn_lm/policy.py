"""A Hugging Face language model as a policy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import AfterValidator
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from rewardlearn import (
    Hypothesis,
    InputError,
    Policy,
    PolicyOutput,
    Trajectory,
    check_range,
    uniform_noise,
)
from rewardlearn.tasks.samples.prompt import Prompt
from rewardlearn_lm.generation import generate
from rewardlearn_lm.loading import load, recompute_layers, with_lora
from rewardlearn_lm.tokens import Tokens, pad

IGNORED = -100
GENERATED_AT_ONCE = 4
"""In micro-batches: generating keeps no graph, so more rows fit."""


def _absolute(name: str) -> str:
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


ModelName = Annotated[str, AfterValidator(_absolute)]
"""A name on the hub, or a folder, which a run must find again from anywhere."""


@dataclass(frozen=True)
class _Inputs:
    """``N`` completions.

    Attributes:
        ids: What the model reads: prompt and completion, or for an encoder each prompt once.
        mask: Where that is not padding.
        prompt: ``[N]`` the prompt of each completion.
        labels: ``[N, T]`` the token that each output should predict, or `IGNORED`.
        places: Where among the ``N * T`` outputs there is one.
    """

    ids: Tensor
    mask: Tensor
    prompt: Tensor
    labels: Tensor
    places: Tensor


class HFPolicy(Policy[Prompt]):
    """Any causal or sequence-to-sequence model of transformers. It must fit on one device.

    Only a completion's tokens, and the one that ends it, are scored. Dropout is always off.

    Args:
        model: A name on the hub, or a folder, with safetensors weights.
        lora_rank: The rank of the adapters; with 0, every weight is trained instead.
        lora_alpha: Their output is scaled by this over the rank.
        lora_targets: The layers that get one, as peft takes them.
        dtype: The type of the pretrained weights. ``bfloat16`` needs adapters.
        micro_batch_size: The most completions in one pass.
        gradient_checkpointing: Whether to recompute each layer in the backward pass.
        max_prompt_tokens: A longer prompt loses its middle.
        max_completion_tokens: A longer completion loses its end; generating stops here too.
    """

    micro_batch_size: int

    def __init__(
        self,
        model: ModelName = "HuggingFaceTB/SmolLM2-135M-Instruct",
        lora_rank: int = 8,
        lora_alpha: float = 16.0,
        lora_targets: str | list[str] = "all-linear",
        dtype: Literal["float32", "bfloat16"] = "float32",
        micro_batch_size: int = 16,
        gradient_checkpointing: bool = False,
        max_prompt_tokens: int = 512,
        max_completion_tokens: int = 512,
    ) -> None:
        super().__init__()
        check_range("lora_rank", lora_rank, 0)
        check_range("micro_batch_size", micro_batch_size, 1)
        check_range("max_prompt_tokens", max_prompt_tokens, 2)
        check_range("max_completion_tokens", max_completion_tokens, 1)
        if dtype == "bfloat16" and not lora_rank:
            raise InputError(
                "small updates are lost on bfloat16 weights; use trainer.precision=bf16-mixed"
            )
        base, tokenizer = load(model, dtype)
        self.is_causal, self.micro_batch_size = not base.config.is_encoder_decoder, micro_batch_size
        lengths = [max_prompt_tokens, max_completion_tokens]
        positions = getattr(base.config, "max_position_embeddings", None)
        if positions and (sum if self.is_causal else max)(lengths) > positions:
            raise InputError(
                f"{model} has {positions} positions. Lower policy.max_prompt_tokens or "
                "policy.max_completion_tokens."
            )
        stops = base.generation_config.eos_token_id
        stops = {tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])} - {None}
        self.tokens = Tokens(tokenizer, self.is_causal, stops, *lengths)
        self.gradient_checkpointing = gradient_checkpointing
        if gradient_checkpointing:
            recompute_layers(base)
        self.model = with_lora(base, lora_rank, lora_alpha, lora_targets) if lora_rank else base
        self.model.eval()

    @property
    def _network(self) -> Any:
        """The model of transformers, with any adapters inside it."""
        return self.model.get_base_model() if hasattr(self.model, "get_base_model") else self.model

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        return self

    def lengths(
        self, contexts: Sequence[Prompt], trajectories: Sequence[Sequence[Trajectory]]
    ) -> Iterable[int]:
        pairs = zip(contexts, trajectories, strict=True)
        return [len(self.tokens.completion(c, text)) for c, group in pairs for (text,) in group]

    def collate(
        self, contexts: Sequence[Prompt], trajectories: Sequence[Sequence[Trajectory]]
    ) -> _Inputs:
        rows = prompts = list(map(self.tokens.prompt, contexts))
        flat = [(i, text) for i, group in enumerate(trajectories) for (text,) in group]
        owners, targets = (
            [i for i, _ in flat],
            [self.tokens.completion(contexts[i], t) for i, t in flat],
        )
        if self.is_causal:
            pairs = list(zip(owners, targets, strict=True))
            rows = [prompts[i] + target[:-1] for i, target in pairs]
            targets = [[IGNORED] * (len(prompts[i]) - 1) + target for i, target in pairs]
        labels, _ = pad(targets, IGNORED, torch.device("cpu"))
        places = (labels.flatten() != IGNORED).nonzero()[:, 0]
        ids, mask = pad(rows, self.tokens.tokenizer.eos_token_id, self.device)
        return _Inputs(
            ids, mask, *(t.to(self.device) for t in (torch.tensor(owners), labels, places))
        )

    def forward(self, inputs: _Inputs) -> PolicyOutput:
        count, width = inputs.labels.shape
        logits = self._logits(inputs)
        log_prob = logits.log_softmax(-1, dtype=self.dtype)
        chosen = log_prob.gather(1, inputs.labels.flatten()[inputs.places, None])[:, 0]
        entropy = -torch.linalg.vecdot(log_prob.exp(), log_prob).to(self.dtype)
        zeros, owner = chosen.new_zeros(count), inputs.places // width
        return PolicyOutput(zeros.index_add(0, owner, chosen), zeros.index_add(0, owner, entropy))

    def _logits(self, inputs: _Inputs) -> Tensor:
        """Give a row for each of the ``places``."""
        network, ids, mask = self._network, inputs.ids, inputs.mask

        def at_places(outputs: Tensor) -> Tensor:
            return outputs.flatten(0, 1).index_select(0, inputs.places)

        if self.is_causal:
            # The logits of a prompt's tokens and of padding would take most of the memory.
            head = network.get_output_embeddings()
            with head.register_forward_pre_hook(lambda _, given: at_places(given[0])[None]):
                logits: Tensor = network(input_ids=ids, attention_mask=mask, use_cache=False).logits
            return at_places(logits) if logits.shape[:2] == ids.shape else logits[0]
        # A prompt is encoded once for all of its completions.
        states = network.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        outputs = network(
            encoder_outputs=BaseModelOutput(states.index_select(0, inputs.prompt)),
            attention_mask=mask.index_select(0, inputs.prompt),
            labels=inputs.labels,
            use_cache=False,
        )
        return at_places(outputs.logits)

    def sample(
        self, contexts: Sequence[Prompt], count: int, seeds: Sequence[int]
    ) -> list[list[Trajectory]]:
        prompts = [self.tokens.prompt(each) for each in contexts for _ in range(count)]
        noise = uniform_noise(seeds, count * self.tokens.max_completion).view(len(prompts), -1)
        texts, size = [], GENERATED_AT_ONCE * self.micro_batch_size
        for start in range(0, len(prompts), size):
            rows = slice(start, start + size)
            texts += generate(self._network, self.tokens, prompts[rows], noise=noise[rows])
        return [[(text,) for text in texts[i : i + count]] for i in range(0, len(texts), count)]

    def beam_search(self, contexts: Sequence[Prompt], width: int) -> list[list[Hypothesis]]:
        prompts, texts = list(map(self.tokens.prompt, contexts)), []
        size = max(1, GENERATED_AT_ONCE * self.micro_batch_size // width)
        for start in range(0, len(prompts), size):
            texts += generate(
                self._network, self.tokens, prompts[start : start + size], beams=width
            )
        beams = []
        for i, context in enumerate(contexts):
            found = [(text,) for text in dict.fromkeys(texts[i * width : (i + 1) * width])]
            log_prob = self(self.collate([context], [found])).log_prob.tolist()
            beams.append(sorted(map(Hypothesis, found, log_prob), key=lambda h: -h.log_prob))
        return beams

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Give the trainable parameters alone."""
        return {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Take what `state_dict` gave."""
        if differing := sorted(state_dict.keys() ^ self.state_dict().keys()):
            raise RuntimeError(f"the parameters differ:\nonly one of the two trains {differing[0]}")
        return super().load_state_dict(state_dict, strict=False)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokens.tokenizer.save_pretrained(folder)
