"""Load a Hugging Face model and its tokenizer, ready to be fine-tuned."""

import copy
from typing import Any

import peft
import torch
import transformers

from rewardlearn import InputError
from rewardlearn_lm.memory import check_loading


def load(name: str, dtype: str) -> tuple[Any, Any]:
    """Give the model and the tokenizer. Neither pickled weights nor a model's own code is run."""
    had_bars = transformers.logging.is_progress_bar_enabled()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        kind: Any = transformers.AutoModelForCausalLM
        if config.is_encoder_decoder:
            kind = transformers.AutoModelForSeq2SeqLM
        with torch.device("meta"):
            skeleton = kind.from_config(copy.deepcopy(config), dtype=dtype, trust_remote_code=False)
        check_loading(name, skeleton, config.dtype)
        transformers.logging.disable_progress_bar()
        model = kind.from_pretrained(
            name, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
    except InputError:
        raise
    except Exception as error:  # the hub, safetensors and tokenizers have no error type in common
        raise InputError(
            f"cannot load the model {name!r}: {' '.join(str(error).split())[:400]}"
        ) from error
    finally:
        if had_bars:
            transformers.logging.enable_progress_bar()
    if tokenizer.eos_token_id is None:
        raise InputError(f"the tokenizer of {name!r} has no token to end a completion with")
    return model, tokenizer


def with_lora(model: Any, rank: int, alpha: float, targets: str | list[str]) -> Any:
    """Freeze ``model``, and add float32 adapters to the layers called ``targets``."""
    task_type = "SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM"
    transposed = any(isinstance(m, transformers.pytorch_utils.Conv1D) for m in model.modules())
    settings = peft.LoraConfig(
        task_type=task_type,
        r=rank,
        lora_alpha=alpha,
        target_modules=targets,
        fan_in_fan_out=transposed,
    )
    return peft.get_peft_model(model, settings)
