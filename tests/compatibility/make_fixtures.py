"""Make the stored runs and the list of public names that later releases are tested against.

Run this with the release installed, not the working tree. A checkpoint records the absolute
paths of its folder and its data, so choose a neutral, empty folder, and then copy it here::

    python tests/compatibility/make_fixtures.py /data/release-0.1.0
"""

import argparse
import dataclasses
import inspect
import io
import json
import os
import shutil
import signal
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from unittest import mock

import torch
import yaml

import rewardlearn
import rewardlearn.testing
from rewardlearn import registry
from rewardlearn.cli.main import COMMANDS
from rewardlearn.cli.main import main as run_command
from rewardlearn.cli.overrides import config_dir

MAZE = {
    "task": {"name": "maze", "train": 12, "val": 6, "test": 6},
    "policy": {"hidden": 8},
    "steps": 8,
    "evaluation": {"every": 3},
}
CONTRASTIVE = {"contrastive": {"steps": 5}}
SEARCH = {"trials": 4, "initial": 4, "steps": 2, "workers": 1, "finalists": 1, "seeds": 1}
RUNS = {
    "merl": MAZE | {"method": "merl", "stages": CONTRASTIVE},
    "mapox": MAZE | {"method": "mapox", "stages": {"cover": {"steps": 7}}},
    "borl": MAZE | {"method": "borl", "stages": CONTRASTIVE | {"search": SEARCH}},
    "tables": {
        "task": "tables",
        "data_path": "data/questions.csv",
        "policy": {"hidden": 8, "embedding": 8},
        "steps": 8,
        "evaluation": {"every": 3},
        "stages": CONTRASTIVE,
    },
}
"""The settings of each run. Each is stored twice: finished, and stopped at its fifth update."""


def train_until_signalled(settings):
    """Stop a run between two validations, as a scheduler would."""
    step, count = torch.optim.AdamW.step, iter(range(1, 10**6))

    def step_and_signal(*args, **kwargs):
        if next(count) == 5:
            signal.raise_signal(signal.SIGTERM)
        return step(*args, **kwargs)

    with mock.patch.object(torch.optim.AdamW, "step", step_and_signal), suppress(SystemExit):
        rewardlearn.train(**settings)


def arguments_of(function):
    """List a callable's arguments with their kinds, and their defaults where those are plain."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    plain = (str, int, float, type(None))
    return [
        {"name": each.name, "kind": each.kind.name, "required": each.default is each.empty}
        | ({"default": each.default} if isinstance(each.default, plain) else {})
        for each in parameters
    ]


def members_of(cls):
    """Give the public members that a class of ours declares or inherits from another of ours."""
    owners = [base for base in cls.__mro__ if base.__module__.startswith("rewardlearn")]
    names = {name for base in owners for name in vars(base) if not name.startswith("_")}
    members = {name: arguments_of(getattr(cls, name)) for name in sorted(names)}
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return members | {field.name: [] for field in fields if not field.name.startswith("_")}


def flags_of(command):
    """Give the flags of a command that takes ordinary arguments."""
    with (
        mock.patch.object(
            argparse.ArgumentParser, "error", autospec=True, side_effect=SystemExit
        ) as refuse,
        suppress(SystemExit),
    ):
        import_module(f"rewardlearn.cli.{command}").main(["--no-such-flag"])
    return [flag for action in refuse.call_args.args[0]._actions for flag in action.option_strings]


def describe_interface():
    """Describe every public name, registered part and flag of the installed release."""
    public = {name: getattr(rewardlearn, name) for name in rewardlearn.__all__}
    public |= {f"testing.{n}": getattr(rewardlearn.testing, n) for n in rewardlearn.testing.__all__}
    parts = [entry for kind in registry.GROUPS for entry in registry.entries(kind)]
    return {
        "arguments": {name: arguments_of(value) for name, value in public.items()},
        "members": {n: members_of(value) for n, value in public.items() if inspect.isclass(value)},
        "abstract": sorted(
            f"{name}.{method}"
            for name, value in public.items()
            for method in getattr(value, "__abstractmethods__", ())
        ),
        "parts": {
            f"{entry.kind} {entry.name}": {
                "target": entry.target,
                "arguments": arguments_of(entry.load()),
            }
            for entry in parts
        },
        "flags": {name: flags_of(name) for name in COMMANDS if name not in ("train", "explore")},
    }


def describe_settings():
    """Give the complete config of every method on every task, and of every preset."""
    tasks, methods = ([each.name for each in registry.entries(k)] for k in ("task", "method"))
    commands = [f"task={task} method={method}" for task in tasks for method in methods]
    presets = [p for g in ("experiment", "trainer", "logger") for p in config_dir().glob(f"{g}/*")]
    commands += [f"{path.parent.name}={path.stem}" for path in sorted(presets)]
    configs = {}
    for command in commands:
        with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
            run_command(["train", *command.split(), "--cfg", "job"])
        configs[command] = yaml.safe_load(printed.getvalue())
    return {command: config for command, config in configs.items() if config}


def main(folder):
    torch.set_num_threads(1)
    shutil.copytree(Path(__file__).parents[2] / "examples/tables", Path(folder, "data"))
    os.chdir(folder)
    for name, settings in RUNS.items():
        rewardlearn.train(**settings, run_dir=f"{name}-finished")
        train_until_signalled(settings | {"run_dir": f"{name}-interrupted"})
    rewardlearn.explore(**RUNS["merl"], run_dir="explored")
    Path("interface.json").write_text(json.dumps(describe_interface()) + "\n")
    Path("settings.json").write_text(json.dumps(describe_settings()) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
