"""The examples in docstrings run, and every public name has one."""

import doctest
import importlib
import inspect
from pathlib import Path

import pytest

import rewardlearn
import rewardlearn.testing

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
    for source in [ROOT / "src", *sorted(ROOT.glob("plugins/*/src"))]
    for path in sorted(source.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples_run(name):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(importlib.import_module(name), optionflags=flags, verbose=False)
    assert outcome.failed == 0


@pytest.mark.parametrize("package", [rewardlearn, rewardlearn.testing], ids=["main", "testing"])
def test_every_public_function_and_class_has_an_example(package):
    public = {name: getattr(package, name) for name in package.__all__}
    lacking = [
        name
        for name, value in public.items()
        if (inspect.isfunction(value) or inspect.isclass(value))
        and value.__module__.startswith("rewardlearn")
        and ">>>" not in (value.__doc__ or "")
    ]
    assert lacking == []
