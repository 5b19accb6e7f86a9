"""Scoring in chunks gives a model's own figures, in less memory."""

import pytest
import torch
import transformers
from rewardlearn_lm import recomputing, scoring
from rewardlearn_lm.policy import HFPolicy
from torch.multiprocessing.reductions import StorageWeakRef

from rewardlearn import Prompt
from rewardlearn.tasks.samples.task import SamplesTask
from rewardlearn.testing import check_meta_gradient

SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1, "head_dim": 8}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.3}
TOKENS = {"vocab_size": 99, "eos_token_id": 1, "pad_token_id": 0, "bos_token_id": 2}
BART = {
    f"{side}_{key}": 1 for side in ("encoder", "decoder") for key in ("layers", "attention_heads")
}
ARCHITECTURES = {
    "gemma2": SIZES | {"final_logit_softcapping": 2.0},
    "cohere": SIZES | {"logit_scale": 0.5},
    "granite": SIZES | {"logits_scaling": 3.0},
    "mixtral": SIZES | {"num_local_experts": 2},
    "bart": BART | {"d_model": 16, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "init_std": 0.3},
    # A setting that this model ignores stands for a change to the logits that is not known here.
    "llama": SIZES | {"logit_scale": 0.5},
}


def inputs_of(policy, texts):
    return policy.collate([Prompt("id", "1+2?", {})], [[(text,) for text in texts]])


def kept_for_the_gradient(policy, texts):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.shape), id):
        policy(inputs_of(policy, texts))
    return sizes


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_chunks_give_the_models_own_figures(tiny_models, sums, monkeypatch, name):
    monkeypatch.setattr(scoring, "TOKENS_AT_ONCE", 5)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **ARCHITECTURES[name], **TOKENS)
    kind = (
        transformers.AutoModelForSeq2SeqLM if name == "bart" else transformers.AutoModelForCausalLM
    )
    kind.from_config(config).save_pretrained("model")
    transformers.AutoTokenizer.from_pretrained(tiny_models["causal"]).save_pretrained("model")
    policy = HFPolicy("model", lora_targets=["q_proj", "v_proj"])
    inputs = inputs_of(policy, ["it is 1+2=3"])
    logits = policy.model(input_ids=inputs.ids, labels=inputs.labels).logits
    tokens = torch.distributions.Categorical(logits=inputs.at_places(logits))
    output = policy(inputs)
    torch.testing.assert_close(
        output.log_prob[0], tokens.log_prob(inputs.at_places(inputs.labels)).sum()
    )
    torch.testing.assert_close(output.entropy[0], tokens.entropy().sum())
    keeps_logits = any(shape[-2:] == (5, 99) for shape in kept_for_the_gradient(policy, ["a" * 9]))
    assert keeps_logits == (name == "llama")
    if name == "mixtral":  # its experts need other kernels than the rest do
        policy.is_sharded = True  # so that no double backward can stand in
        check_meta_gradient(policy, SamplesTask(sums))


def test_the_backward_pass_holds_the_logits_of_one_chunk_at_a_time(tiny_models, monkeypatch):
    monkeypatch.setattr(scoring, "TOKENS_AT_ONCE", 5)
    policy, storages, alive = HFPolicy(tiny_models["causal"]), [], []
    output, exp = policy(inputs_of(policy, ["a" * 49])), torch.Tensor.exp

    def watched_exp(log_prob):
        storages.append(StorageWeakRef(log_prob.untyped_storage()))
        alive.append(sum(not storage.expired() for storage in storages))
        return exp(log_prob)

    monkeypatch.setattr(torch.Tensor, "exp", watched_exp)
    output.log_prob.backward()
    assert alive == [1] * 10


def test_layers_are_recomputed_in_large_passes_alone(tiny_models, monkeypatch):
    monkeypatch.setattr(recomputing, "MOST_BYTES_KEPT", 100_000)
    policy, never = (
        HFPolicy(tiny_models["causal"], gradient_checkpointing=g) for g in (None, False)
    )
    small, large = ["x"], ["x" * 99]
    assert kept_for_the_gradient(policy, small) == kept_for_the_gradient(never, small)
    assert len(kept_for_the_gradient(policy, large)) < len(kept_for_the_gradient(never, large)) / 3
