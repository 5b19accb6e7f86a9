"""An audit's reward in TRL's GRPOTrainer, and as the start of a run."""

import json
import random
import shutil
from pathlib import Path

import pytest

import rewardlearn
from rewardlearn import InputError

EXAMPLE = Path(__file__).parents[3] / "examples/audit"


def read(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def train(tiny_models, **settings):
    task = {"name": "samples"} | settings.pop("task", {})
    defaults = {"data_path": EXAMPLE / "samples.jsonl", "method": "frozen", "steps": 1}
    policy = {"model": tiny_models["causal"], "max_completion_tokens": 16}
    return rewardlearn.train(task=task, policy=policy, run_dir="run", **defaults | settings)


@pytest.fixture
def audit():
    labels = EXAMPLE / "labels.jsonl"
    return rewardlearn.audit_samples(
        EXAMPLE / "samples.jsonl", "audit", execute="sql", labels=labels
    )


def test_grpo_trainer_takes_two_steps_with_the_loaded_reward(tiny_models):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    rows = [{"prompt": f"{n} + 1 =", "completion": str(n + 1), "answer": n + 1} for n in range(4)]
    Path("samples.jsonl").write_text("\n".join(map(json.dumps, rows + rows)))
    rewardlearn.audit_samples("samples.jsonl", "audit", verifier="final_number")
    settings = trl.GRPOConfig(
        "grpo",
        max_steps=2,
        per_device_train_batch_size=32,
        num_generations=32,
        max_completion_length=12,
        logging_steps=1,
        save_strategy="no",
        report_to=[],
        use_cpu=True,
        bf16=False,
    )
    trainer = trl.GRPOTrainer(
        tiny_models["causal"],
        reward_funcs=rewardlearn.load_reward("audit"),
        args=settings,
        train_dataset=datasets.Dataset.from_list(rows).remove_columns("completion"),
    )
    trainer.train()
    steps = [row for row in trainer.state.log_history if "rewards/rewardlearn/mean" in row]
    assert len(steps) == trainer.state.global_step == 2
    assert any(row["rewards/rewardlearn/mean"] > 0 < row["grad_norm"] for row in steps)


def test_a_frozen_run_scores_and_is_judged_as_its_audit_is(tiny_models, audit):
    run = train(tiny_models, task={"audit": "audit"})
    assert run.results["reward"]["verdict"] == audit.verdict == "helps"
    assert f"outscores a lucky one {audit.check.auc:.0%}" in " ".join(run.summary.split())

    rewardlearn.export("run", "exported.jsonl", split="all", scores_only=True)
    pairs = zip(read("exported.jsonl"), read("audit/scores.jsonl"), strict=True)
    offsets = [ours["score"] - theirs["score"] for ours, theirs in pairs]
    assert max(offsets) - min(offsets) < 1e-4

    rows = read(EXAMPLE / "samples.jsonl")[:6]
    columns = {key: [row[key] for row in rows] for key in ("count", "database", "success")}
    given = [row["prompt"] for row in rows], [row["completion"] for row in rows]
    shutil.rmtree("run/model")
    ours, theirs = (rewardlearn.load_reward(each)(*given, **columns) for each in ("run", "audit"))
    assert sorted(range(6), key=ours.__getitem__) == sorted(range(6), key=theirs.__getitem__)


@pytest.mark.parametrize("method", ["merl", "borl"])
def test_merl_and_borl_refine_the_audits_weights(tiny_models, audit, method):
    search = {"search": {"trials": 2, "initial": 2, "steps": 1, "seeds": 0, "workers": 1}}
    stages = {"stages": search} if method == "borl" else {}
    run = train(tiny_models, task={"audit": "audit"}, method=method, steps=2, **stages)
    featurizer = run.model.featurizer
    scale = featurizer.scale[featurizer.names.index("signals.agreement")]
    start = audit.weights.weight["agreement"] * scale
    if method == "merl":
        assert 0 < abs(run.results["reward"]["weights"]["signals.agreement"] - start) < 0.2
    else:
        first = json.loads(min(Path("run/trials").iterdir()).read_text())
        assert first["weights"]["signals.agreement"] == pytest.approx(start)


def test_without_an_audit_frozen_has_a_reward_and_says_that_it_is_unchecked(tiny_models):
    run = train(tiny_models)
    assert run.results["reward"]["weights"]["signals.similarity"] > 0
    assert run.results["reward"]["verdict"] == "unchecked"
    assert "Unchecked" in run.summary


def test_an_audit_of_other_samples_is_refused(tiny_models, audit):
    rows = [
        row | {"database": str(EXAMPLE / "shop.sqlite")} for row in read(EXAMPLE / "samples.jsonl")
    ]
    Path("other.jsonl").write_text("\n".join(map(json.dumps, random.Random(0).sample(rows, 40))))
    with pytest.raises(InputError, match="an audit of other samples"):
        train(tiny_models, task={"audit": "audit"}, data_path="other.jsonl")
    with pytest.raises(InputError, match=r"task\.audit="):
        train(tiny_models, reward_from="audit")


def test_an_audits_labels_serve_as_trusted_ones_and_then_no_longer_judge(tiny_models, audit):
    task = {"audit": "audit", "held_out": 0.3}
    run = train(tiny_models, task=task, method="merl", meta={"trusted": 100})
    val = {context.id for context in run.task.contexts("val")}
    labels = {(e.prompt_id, e.completion_key): e.lucky for e in audit.labelled}
    spent = [lucky for (prompt, _), lucky in labels.items() if prompt in val]
    counts = run.results["trusted"]
    assert counts["calls"] - counts.get("unlabelled", 0) == len(spent) > 0
    assert run.results["trusted"]["lucky"] == sum(spent)
    others = sum(each.prompt_id not in val for each in audit.labelled)
    assert f"On {others} labels" in run.results["reward"]["reasons"]
