"""Two CPU ranks with a sharded base model, against one rank with all of it."""

import json
import multiprocessing
import os
import signal
import socket
import sys
from pathlib import Path

import pytest
import torch
from lightning.pytorch import Callback
from rewardlearn_lm.policy import HFPolicy
from torch.distributed.tensor import DTensor

import rewardlearn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the ranks are forked")


class NotesItsShare(Callback):
    """Writes down the share of the frozen weights that a rank holds after each step."""

    def on_train_batch_end(self, trainer, module, *arguments):
        frozen = [each for each in module.policy.parameters() if not each.requires_grad]
        held = [each.to_local() if isinstance(each, DTensor) else each for each in frozen]
        share = sum(each.untyped_storage().nbytes() for each in held) / sum(
            p.nbytes for p in frozen
        )
        with Path("shares").open("a") as file:
            print(share, file=file)


class KillsSecondRank(Callback):
    def on_train_batch_start(self, trainer, *arguments):
        if (trainer.global_step, trainer.global_rank) == (3, 1):
            os.kill(os.getpid(), signal.SIGKILL)


def has_even_length(prompt, completion, answer):
    return len(completion) % 2 == 0


def as_rank(rank, port, jobs):
    torch.set_num_threads(1)  # renews the pool after the fork, or loading threads race to do it
    os.environ.update(RANK=f"{rank}", LOCAL_RANK=f"{rank}", WORLD_SIZE="2")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=f"{port}", GLOO_SOCKET_IFNAME="lo")
    for name, settings in jobs.items():
        run = rewardlearn.train(**settings, run_dir=f"two/{name}")
        if rank == 1:  # a finished run needs no other rank
            assert run.evaluate("test").metrics() == pytest.approx(run.results["test"])


def on_two_ranks(jobs):
    """Fork the ranks, which spares them the imports, and return their exit codes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    fork = multiprocessing.get_context("fork")
    ranks = [fork.Process(target=as_rank, args=(rank, port, jobs)) for rank in range(2)]
    try:
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join(240)
        return [rank.exitcode for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.filterwarnings("error:FSDP2")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_sharded_ranks_with_unequal_work_equal_one_rank_and_survive_a_kill(tiny_models, sums):
    def settings(kind="causal", policy=(), **others):
        # The ranks get 2 and 1 prompts to train on, and 1 and 0 to validate and test on.
        policy = {
            "model": tiny_models[kind],
            "shard": True,
            "max_completion_tokens": 12,
            **dict(policy),
        }
        common = {"task": "samples", "data_path": sums, "policy": policy, "batch_size": 3}
        return common | {"steps": 2, "evaluation": {"every": 2}} | others

    generating = {"name": "samples", "verifier": f"{__name__}:has_even_length"}
    search = {"trials": 3, "initial": 3, "steps": 1, "seeds": 0, "parallel": 2}
    jobs = {
        "generating": settings(
            policy={
                "micro_batch_size": 3,
                "gradient_checkpointing": True,
                "max_completion_tokens": 6,
            },
            task=generating,
            callbacks=[NotesItsShare()],
        ),
        "tied": settings("seq2seq", estimator="exact"),
        "trials": settings("positional", method="borl", stages={"search": search}),
        "bfloat16": settings(policy={"dtype": "bfloat16"}, steps=1),
        "killed": settings(steps=4),
    }
    one = {
        name: rewardlearn.train(**job | {"policy": job["policy"] | {"shard": False}})
        for name, job in jobs.items()
    }
    Path("shares").unlink()

    dying = jobs["killed"] | {"callbacks": [KillsSecondRank()]}
    assert on_two_ranks(jobs | {"killed": dying}) == [1, -signal.SIGKILL]
    assert not Path("two/killed/results.json").exists()
    stamp = Path("two/killed/metrics.csv").read_text()
    assert on_two_ranks({"killed": jobs["killed"]}) == [0, 0]
    assert Path("two/killed/metrics.csv").read_text().startswith(stamp)

    shares = [float(line) for line in Path("shares").read_text().split()]
    assert len(shares) == 4
    assert max(shares) < 0.6
    for name, expected in one.items():
        model = rewardlearn.load_run(f"two/{name}").model
        assert any(p.any() for key, p in model.policy.state_dict().items() if "lora_B" in key)
        for ours, theirs in [
            (model.policy, expected.model.policy),
            (model.reward, expected.model.reward),
        ]:
            torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=1e-4)
        results = json.loads(Path(f"two/{name}/results.json").read_text())
        assert results["buffers"] == expected.results["buffers"]
        assert results["test"] == pytest.approx(expected.results["test"], abs=1e-4)
        assert Path(f"two/{name}/model/adapter_model.safetensors").exists()
    assert rewardlearn.export("two/killed", "kept.jsonl").written == 20


def test_only_frozen_weights_are_sharded(tiny_models):
    with pytest.raises(rewardlearn.InputError, match="needs a lora_rank above 0"):
        HFPolicy(tiny_models["causal"], shard=True, lora_rank=0)
