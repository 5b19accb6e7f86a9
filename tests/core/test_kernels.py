import multiprocessing
import sys

import pytest
import torch

import rewardlearn
from rewardlearn.core.learning.kernels import deterministic_kernels, without_tf32
from tests.toy import SumTask, TablePolicy

backends = torch.backends


def precisions():
    operations = backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    return [each.fp32_precision for each in operations]


def switch_off_after(choose):
    choose()
    before = precisions()
    with without_tf32():
        assert "tf32" not in precisions()
    assert precisions() == before
    assert before[0] == "tf32"


def still_follows_the_general_setting():
    switch_off_after(lambda: setattr(backends, "fp32_precision", "tf32"))
    backends.fp32_precision = "ieee"
    assert precisions()[0] == "ieee"


def still_answers_in_the_older_form():
    switch_off_after(lambda: torch.set_float32_matmul_precision("high"))
    assert backends.cuda.matmul.allow_tf32
    assert backends.cudnn.allow_tf32


def keeps_the_setting_of_one_operation():
    switch_off_after(lambda: setattr(backends.cuda.matmul, "fp32_precision", "tf32"))


@pytest.mark.skipif(sys.platform != "linux", reason="the test forks")
@pytest.mark.skipif(not hasattr(backends, "fp32_precision"), reason="torch is too old")
@pytest.mark.parametrize(
    "check",
    [
        still_follows_the_general_setting,
        still_answers_in_the_older_form,
        keeps_the_setting_of_one_operation,
    ],
)
def test_tf32_is_switched_off_and_back_however_it_was_chosen(check):
    # A process of its own keeps torch's global settings from reaching other tests.
    (process := multiprocessing.get_context("fork").Process(target=check)).start()
    process.join()
    assert process.exitcode == 0


@pytest.mark.parametrize(
    ("mode", "device", "level"),
    [("warn", "cuda", 1), ("warn", "cpu", 0), (True, "cpu", 2), (False, "cuda", 0)],
)
def test_determinism_holds_for_the_block_alone(monkeypatch, mode, device, level):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with deterministic_kernels(mode, torch.device(device)):
        assert torch.get_deterministic_debug_mode() == level
    assert torch.get_deterministic_debug_mode() == 0


def test_a_strict_run_stops_at_a_kernel_that_may_vary_and_continues_without_strictness(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    settings = {"task": SumTask, "method": "mml", "run_dir": "run"}
    rewardlearn.train(**settings, steps=1, trainer={"deterministic": True})
    logits = TablePolicy.logits

    def varying(policy, contexts):
        torch.zeros(2).put_(torch.tensor([0, 0]), torch.ones(2))
        return logits(policy, contexts)

    monkeypatch.setattr(TablePolicy, "logits", varying)
    with pytest.raises(RuntimeError, match="does not have a deterministic implementation"):
        rewardlearn.train(**settings, steps=2, trainer={"deterministic": True})
    assert rewardlearn.train(**settings, steps=2).config.trainer.deterministic == "warn"
