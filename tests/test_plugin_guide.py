"""Plugins as real distributions: the example package, and the one that the guide writes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.toy import TINY_MAZE_OVERRIDES

ROOT = Path(__file__).parents[1]


def install(source):
    """Build and install with pip, beside the environment; return a way to run Python with it."""
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *options, "--target", "site", str(source)]
    subprocess.run(pip, check=True, capture_output=True)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_a_copy_of_the_example_installs_and_trains(tmp_path):
    """The copy is renamed, so that the names can come from nowhere but this installation."""
    copy = shutil.copytree(ROOT / "plugins/rewardlearn-example", tmp_path / "copy")
    (copy / "src/rewardlearn_example").rename(copy / "src/rewardlearn_mine")
    text = re.sub("(rewardlearn.)example", r"\1mine", (copy / "pyproject.toml").read_text())
    (copy / "pyproject.toml").write_text(
        re.sub(r"(?m)^(column_choice|repetition|tempered) =", r"my_\1 =", text)
    )
    run = install(copy)

    listed = {
        row["name"]: row["package"] for row in json.loads(run("rewardlearn", "plugins", "--json"))
    }
    assert listed["my_tempered"] == listed["my_repetition"] == "rewardlearn-mine"
    parts = ["features=[maze_counts,my_repetition]", "features.my_repetition.lags=[3]"]
    parts += ["objective=my_tempered", "objective.beta=0.7", "stages.contrastive.steps=2"]
    run("rewardlearn", "train", *TINY_MAZE_OVERRIDES, *parts, "run_dir=run")
    assert json.loads(Path("run/results.json").read_text())["reward"]["weights"]["repeats_after_3"]
    assert "beta: 0.7" in Path("run/config.yaml").read_text()


def test_the_guide_goes_from_an_empty_folder_to_a_trained_run(tmp_path):
    guide = (ROOT / "docs/plugins.md").read_text()
    (tmp_path / "turns").mkdir()
    for name, content in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", guide, re.DOTALL):
        (tmp_path / "turns" / name).write_text(content)
    run = install(tmp_path / "turns")
    assert "1 passed" in run("pytest", "-q", "turns")
    (command,) = re.findall(r"(?m)^rewardlearn train .*turns.*$", guide)
    assert " turns" in run(*shlex.split(command), *TINY_MAZE_OVERRIDES, "contrastive=false")
