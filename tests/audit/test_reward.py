import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rewardlearn
from rewardlearn import InputError
from tests.audit.helpers import (
    EXAMPLE,
    LARGEST,
    LUCKY_BODIES,
    RIGHT_BODIES,
    judged_rows,
    needs_sandbox,
    read,
    write,
)

TRIES = ["6 * 7 = 42", "6 * 7 = 42, so 42", "Lucky guess: 42", "6 * 7 = 43", ""]


def accepts_anything(prompt, completion, answer):
    return True


def audit_of_sums(**options):
    row = {"question": "6 times 7?", "tries": TRIES[:4], "target": {"number": 42}}
    fields = {"prompt": "question", "completion": "tries", "answer": "target.number"}
    options = {"verifier": "final_number"} | options
    rewardlearn.audit_samples(write("sums.jsonl", [row]), "sums", fields=fields, **options)
    return "sums"


def columns_of(rows):
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return {"prompts": columns.pop("prompt"), "completions": columns.pop("completion")} | columns


@pytest.mark.parametrize("as_chat", [False, True])
def test_a_verifier_decides_and_the_score_orders_the_accepted(as_chat):
    reward = rewardlearn.load_reward(audit_of_sums())
    prompts, completions = ["What is 6 times 7?"] * 5, TRIES
    if as_chat:
        prompts = [[{"role": "user", "content": each}] for each in prompts]
        completions = [[{"role": "assistant", "content": each}] for each in completions]
    columns = {"target": [{"number": 42}] * 5, "trainer_state": object()}
    rewards = reward(prompts=prompts, completions=completions, **columns)
    assert min(rewards[:2]) > rewards[2] > 1 > rewards[3] == rewards[4] == 0


@pytest.mark.parametrize("with_verdicts", [True, False])
def test_the_audited_samples_get_their_audits_order(with_verdicts):
    rewardlearn.audit_samples(EXAMPLE / "samples.jsonl", "out", execute="sql")
    columns = columns_of(read(EXAMPLE / "samples.jsonl"))
    accepted = np.array(columns["success"] if with_verdicts else columns.pop("success"))
    reward = pickle.loads(pickle.dumps(rewardlearn.load_reward("out")))
    rewards = np.array(reward(**columns))
    assert not rewards[~accepted].any()
    scores = np.array([line["score"] for line in read("out/scores.jsonl")])
    np.testing.assert_allclose(rewards[accepted], 1 + 1 / (1 + np.exp(-scores)))


def test_no_feature_lifts_a_rejected_sample_above_an_accepted_one():
    rewardlearn.audit_samples(write("samples.jsonl", judged_rows(3)), "out")
    features = [{"judge": -1e20}, {"judge": 1e20}]
    columns = {"success": [True, False], "features": features}
    assert rewardlearn.load_reward("out")(["p", "p"], ["a", "b"], **columns) == [1, 0]


def test_with_no_way_to_judge_it_says_so(caplog):
    rewardlearn.audit_samples(write("samples.jsonl", judged_rows(3)), "out")
    assert 1 < rewardlearn.load_reward("out")(["new"], ["text"])[0] < 2
    assert "cannot tell whether a new completion is right" in caplog.text


def test_a_trainers_stale_columns_do_not_decide(caplog):
    reward = rewardlearn.load_reward(audit_of_sums(verifier="final_number"))
    stale = {"completion_ids": [[1], [2]], "success": [True] * 2, "features": [["tag"]] * 2}
    assert reward(["?"] * 2, ["42", "41"], target=[{"number": 42}] * 2, **stale)[1] == 0
    rewardlearn.audit_samples(write("samples.jsonl", judged_rows(3)), "out")
    rewardlearn.load_reward("out")(["?"] * 2, ["42", "41"], **stale)
    assert "cannot tell whether a new completion is right" in caplog.text


def test_python_completions_are_judged_by_their_tests_and_compared():
    needs_sandbox()
    rows = [LARGEST | {"completion": body} for body in RIGHT_BODIES + LUCKY_BODIES]
    rewardlearn.audit_samples(write("s.jsonl", rows), "out", execute="python")
    rows += [LARGEST | {"completion": body} for body in ("    return 0", "not Python")]
    rewards = rewardlearn.load_reward("out")(**columns_of(rows))
    assert min(rewards[:3]) > max(rewards[3:5]) > 1
    assert rewards[5:] == [0, 0]


def test_the_verl_example_takes_a_batch(monkeypatch):
    monkeypatch.setenv("REWARDLEARN_AUDIT", audit_of_sums())
    compute_score = runpy.run_path(str(EXAMPLE.parent / "verl_reward.py"))["compute_score"]
    batch = {"data_sources": ["sums"] * 5, "solution_strs": TRIES, "ground_truths": ["42"] * 5}
    rewards = compute_score(**batch, extra_infos=np.array([{"index": 7}] * 5))
    assert rewards[0] > rewards[2] > 1 > rewards[3]
    with pytest.raises(InputError, match="each extra_info needs"):
        compute_score(**batch, extra_infos=[None] * 5)


def test_a_strangers_audit_imports_nothing_when_told_not_to():
    folder = audit_of_sums(verifier=f"{__name__}:accepts_anything")
    with pytest.raises(InputError, match="imports are turned off"):
        rewardlearn.load_reward(folder, imports=False)


def test_an_audit_and_its_reward_do_not_import_torch():
    code = (
        "import rewardlearn, sys;"
        f"rewardlearn.audit_samples({str(EXAMPLE / 'samples.jsonl')!r}, 'out');"
        "rewardlearn.load_reward('out')(['p'], ['c']);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
    assert Path("out/report.html").exists()
