import math
import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

import pytest

from rewardlearn import InputError, TrainingError
from rewardlearn.core.features import Featurizer
from rewardlearn.samples.numbers import find_numbers
from rewardlearn.samples.reading import read_groups
from rewardlearn.samples.verifiers import exact_match, final_number
from rewardlearn.tasks.samples.features import GivenFeatures, TextFeatures
from rewardlearn.tasks.samples.prompt import Prompt
from rewardlearn.tasks.samples.task import SamplesTask
from rewardlearn.testing import check_features, check_task

GOOD = {"prompt": "p", "completion": "c", "success": True}
CHAT = [{"role": "user", "content": "p"}, {"role": "assistant", "content": "c"}]


def splits_of(task):
    return {s: sorted(c.text for c in task.contexts(s)) for s in ("train", "val", "test")}


def test_the_parts_keep_their_contracts(sums):
    task = SamplesTask(sums)
    check_task(task)
    check_features(TextFeatures(), task)
    check_features(GivenFeatures(task.feature_names()), task)


def test_prompts_are_split_whole_and_in_any_order_of_the_lines(sums, read_lines, write_samples):
    splits, rows = splits_of(SamplesTask(sums, held_out=0.25)), read_lines(sums)
    assert [len(each) for each in splits.values()] == [6, 3, 3]
    assert len({text for each in splits.values() for text in each}) == 12
    random.Random(0).shuffle(rows)
    assert splits_of(SamplesTask(write_samples(rows), held_out=0.25)) == splits
    assert len(SamplesTask(sums, held_out=0.25, most_held_out=2).contexts("val")) == 2


def test_a_files_own_splits_are_kept_and_a_missing_val_comes_from_train(write_samples):
    rows = [
        GOOD | {"prompt": p, "split": s}
        for p, s in zip("abc", ["Train", "validation", "test"], strict=True)
    ]
    assert splits_of(SamplesTask(write_samples(rows))) == {
        "train": ["a"],
        "val": ["b"],
        "test": ["c"],
    }
    rows[1]["split"] = "train"
    splits = splits_of(SamplesTask(write_samples(rows)))
    assert (sorted(splits["train"] + splits["val"]), len(splits["val"]), splits["test"]) == (
        ["a", "b"],
        1,
        ["c"],
    )


def test_fields_are_renamed_and_verdicts_read_in_any_usual_form(write_samples):
    verdicts = {"a": True, "b": 1, "c": 1.0, "d": "TRUE", "e": False, "f": 0, "g": "no"}
    rows = [{"q": "p", "a": text, "ok": verdict} for text, verdict in verdicts.items()]
    rows += [{"q": "p", "a": [{"role": "assistant", "content": "h"}], "ok": 1}]
    rows += [{"q": "p", "a": "a", "ok": 1}, {"q": "p", "a": "b", "ok": 0}]  # a repeat, a dispute
    task = SamplesTask("unread", fields={"prompt": "q", "completion": "a", "success": "ok"})
    assert task.search(task.read_questions(write_samples(rows))) == [[(t,) for t in "acdh"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prompt": None}, "'prompt' is missing.*task.fields.prompt=NAME"),
        ({"prompt": " "}, "'prompt' must be text"),
        ({"prompt": [{"role": "user"}]}, "'prompt' must be text, or a list"),
        ({"prompt": CHAT}, "the prompt ends in an assistant message"),
        ({"completion": 3}, "'completion' must be text"),
        ({"success": 0.5}, "'success' must be true or false, not 0.5"),
        ({"success": [1]}, "'success' must be true or false"),
        ({"features": [1]}, "'features' must be an object"),
        ({"features": {"judge": math.nan}}, "the feature 'judge' must be a finite number"),
        ({"features": {"judge": 10**400}}, "the feature 'judge' must be a finite number"),
        ({"split": "holdout"}, "'split' must be train, val or test"),
        ({"split": "val"}, "its split is val, but line 1 has the same prompt"),
        ({"prompt": "q", "split": "val"}, "only one of this line and line 1 has a split"),
    ],
)
def test_a_bad_line_is_reported_with_its_number(write_samples, change, message):
    path = write_samples([GOOD, GOOD | {"completion": "d"} | change])
    with pytest.raises(InputError, match=f"samples.jsonl, line 2: {message}"):
        SamplesTask(path).contexts("train")


def test_a_missing_feature_is_the_mean_of_the_training_successes():
    featurizer, texts = Featurizer([GivenFeatures(["j", "k"])]), [("a",), ("b",), ("c",)]
    featurizer.fit([(Prompt("", "p", {"a": {"j": 1}, "b": {"j": 5}, "failed": {"j": -9}}), texts)])
    assert featurizer(Prompt("", "q", {"a": {"j": 7}}), texts[:2]).tolist() == [[2, 0], [0, 0]]


def test_a_whole_conversation_is_a_prompt_and_its_completion(write_samples):
    (group,) = read_groups(write_samples([{"chat": CHAT, "success": 1}]), {"prompt": "chat"})
    assert (group.content, list(group.successes)) == (CHAT[:1], ["c"])


def test_a_new_name_must_be_in_the_file_and_hides_the_field_that_had_it(write_samples):
    path, names = (
        write_samples([{"prompt": "p", "answer": "99", "success": 0}]),
        {"completion": "answer"},
    )
    assert read_groups(path, names)[0].answer is None
    with pytest.raises(InputError, match="split=part, but no line"):
        read_groups(path, names | {"split": "part"})
    assert list(read_groups(write_samples([GOOD]), names, is_new=True)[0].successes) == ["c"]


def test_a_small_files_val_has_a_prompt_with_several_successes(write_samples):
    rows = [GOOD | {"prompt": f"p{i}"} for i in range(15)]
    task = SamplesTask(write_samples(rows + [row | {"completion": "d"} for row in rows[:3]]))
    assert sorted(map(len, task.search(task.contexts("val")))) == [1, 2]


def test_text_features():
    context = Prompt("", "Maria buys 1,200 pens and three boxes at $2.50.", {})
    texts = ["Maria pays 1200 * 3 = $3,600 for pens, less 7, so 3600", "go on go on go on", ""]
    rows = TextFeatures()(context, [(text,) for text in texts])
    assert rows[0] == pytest.approx([math.log(13), 0, 2 / 5, 2 / 4, 1 / 2, 1 / 4])
    assert rows[1:] == [[math.log1p(6), 0.5, 0, 0, 0, 0], [0] * 6]


@pytest.mark.parametrize(
    ("completion", "answer", "verdict"),
    [
        ("3 + 4 = 7. So $1,200.00.", 1200, True),
        ("it is 18", "9 * 2\n#### 18", True),
        ("10-3", 3, True),
        ("it falls to -3", 3, False),
        ("a loss: -$3", -3, True),
        ("about .5", 0.5, True),
        ("7, then 8", 7, False),
        ("no idea", "none", False),
    ],
)
def test_final_number(completion, answer, verdict):
    assert final_number("", completion, answer) == verdict


def test_exact_match():
    assert exact_match("", "  New\nYork ", "new york")
    assert not exact_match("", "New York City", "new york")


def test_any_written_number_is_found_again():
    rng = random.Random(0)
    for _ in range(300):
        values = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(8), 2) for _ in range(3)]
        text = rng.choice([" and ", ", ", "\n", " = "]).join(
            format(v, rng.choice([",.2f", ".2f"])) for v in values
        )
        assert [float(value) for _, value in find_numbers(f"({text}).")] == values


def test_with_no_answer_a_built_in_verifier_compares_with_the_successes(sums):
    task = SamplesTask(sums, verifier="final_number")
    context = task.contexts("train")[0]
    assert task.verify(context, (f"surely {eval(context.text[:-1])}",))
    assert not task.verify(context, ("surely 0",))


def moody(prompt, completion, answer):
    with Path("calls").open("a") as file:
        print(completion, file=file)
    moods = {"hang": lambda: time.sleep(60), "die": lambda: os._exit(3), "raise": lambda: 1 / 0}
    return moods.get(completion, lambda: {"yes": True, "no": False}.get(completion))()


def test_a_users_verifier_has_a_timeout_and_a_cache(sums):
    task = SamplesTask(sums, verifier=f"{__name__}:moody", timeout=1)
    context, texts = task.contexts("train")[0], ["yes", "hang", "die", "no", "yes", "hang", "99"]
    assert [task.verify(context, (text,)) for text in texts] == [text == "yes" for text in texts]
    assert Path("calls").read_text().split() == texts[:4]
    for text, cause in [("raise", "ZeroDivisionError"), ("other", "it gave None")]:
        with pytest.raises(TrainingError, match=cause):
            task.verify(context, (text,))


def _touch_later():
    time.sleep(1.5)
    Path("outlived").touch()


def runs_code(prompt, completion, answer):
    if completion == "signalled" and not Path("signalled").exists():
        Path("signalled").touch()
        os.kill(os.getpid(), signal.SIGTERM)
    if completion == "loops":
        (child := multiprocessing.Process(target=_touch_later)).start()
        child.join()
    return True


def test_a_verifier_outlives_a_schedulers_signal_and_its_processes_end_with_it(sums):
    task = SamplesTask(sums, verifier=f"{__name__}:runs_code", timeout=1)
    context = task.contexts("train")[0]
    assert task.verify(context, ("signalled",))
    assert not task.verify(context, ("loops",))
    time.sleep(1)
    assert not Path("outlived").exists()


@pytest.mark.parametrize(
    ("verifier", "message"),
    [
        ("exact", "exact_match, final_number or"),
        ("os:getcwd", "function of prompt"),
        ("no:such", "cannot load"),
    ],
)
def test_a_verifier_that_cannot_work_is_refused(sums, verifier, message):
    with pytest.raises(InputError, match=message):
        SamplesTask(sums, verifier=verifier)


def test_an_answer_of_nan_is_a_missing_one(write_samples):
    rows = [{"prompt": "p", "completion": "7", "success": True, "answer": a} for a in (math.nan, 7)]
    assert read_groups(write_samples(rows), {})[0].answer == 7
