"""How many copies of the weights training holds, and what is refused for lack of memory."""

import pytest
import torch
import transformers
from lightning.pytorch import Callback, LightningModule
from rewardlearn_lm import memory
from rewardlearn_lm.policy import HFPolicy
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import rewardlearn
from rewardlearn.core.learning import parameters


class FlatVectors(TorchDispatchMode):
    """Counts the most vectors of ``size`` numbers that exist at one time."""

    def __init__(self, size):
        super().__init__()
        self.size, self.alive, self.most = size, set(), 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        for each in tree_leaves(result):
            if isinstance(each, torch.Tensor) and each.shape == (self.size,):
                self.alive.add(StorageWeakRef(each.untyped_storage()))
                self.alive = {storage for storage in self.alive if not storage.expired()}
                self.most = max(self.most, len(self.alive))
        return result


@pytest.fixture
def settings(sums, tiny_models):
    policy = {"model": tiny_models["causal"], "lora_rank": 0, "micro_batch_size": 2}
    sizes = {"steps": 1, "batch_size": 2, "meta": {"batch_size": 1}}
    return {"task": "samples", "data_path": sums, "policy": policy, **sizes}


def test_a_meta_step_holds_three_vectors_beside_the_weights_and_adams_two(settings, monkeypatch):
    counter = FlatVectors(
        sum(p.numel() for p in HFPolicy(settings["policy"]["model"], 0).parameters())
    )

    class Counting(Callback):
        def on_train_batch_start(self, *arguments):
            counter.__enter__()

        def on_train_batch_end(self, *arguments):
            counter.__exit__(None, None, None)

    settings["estimator"] = "central"
    expected = rewardlearn.train(**settings).model.policy.state_dict()
    monkeypatch.setattr(parameters, "MANY_PARAMETERS", 0)
    found = rewardlearn.train(**settings, callbacks=[Counting()]).model.policy.state_dict()
    assert counter.most == 3
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_a_fit_does_not_move_the_model_to_the_host(settings, monkeypatch):
    monkeypatch.setattr(LightningModule, "cpu", lambda self: pytest.fail("it was moved"))
    assert rewardlearn.train(**settings).results["best_step"] == 1


@pytest.mark.parametrize(
    ("rank", "remedy"),
    [(0, r"5 copies of 0\.03 MiB.*lora_rank=8"), (8, "dtype=bfloat16, or shard over more devices")],
)
def test_what_cannot_fit_is_refused_with_sizes_and_a_remedy(settings, monkeypatch, rank, remedy):
    monkeypatch.setattr(memory, "capacity", lambda device: 2**16)
    settings["policy"]["lora_rank"] = rank
    with pytest.raises(rewardlearn.InputError, match=rf"at least .* has 0\.06 MiB.*{remedy}"):
        rewardlearn.train(**settings)


def test_a_model_too_large_to_convert_is_refused_before_its_weights_are_read(tiny_models):
    sizes = {"hidden_size": 2**20, "intermediate_size": 2**22, "num_hidden_layers": 2}
    transformers.LlamaConfig(**sizes, dtype="bfloat16").save_pretrained("huge")
    transformers.AutoTokenizer.from_pretrained(tiny_models["causal"]).save_pretrained("huge")
    with pytest.raises(rewardlearn.InputError, match=r"GiB of weights.*Set policy\.dtype=bfloat16"):
        HFPolicy("huge")
