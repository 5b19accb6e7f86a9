"""Every public name, argument, part, flag and config key of release 0.1.0 still works."""

import inspect
import json
import pkgutil
from pathlib import Path

import pytest
import yaml

from rewardlearn import registry
from rewardlearn.settings.catalog import Catalog, current_name
from rewardlearn.settings.config import flatten, parse_config
from rewardlearn.settings.former_defaults import former_defaults
from rewardlearn.settings.settings import as_continued_by, resolve
from rewardlearn.storage.folder import RunFolder
from tests.compatibility.make_fixtures import arguments_of, flags_of, members_of

RELEASE = Path(__file__).parent / "release-0.1.0"
PINNED = json.loads((RELEASE / "interface.json").read_text())
CONFIGS = json.loads((RELEASE / "settings.json").read_text())


def public(name):
    package, _, name = f"rewardlearn.{name}".rpartition(".")
    return pkgutil.resolve_name(f"{package}:{name}")


def broken_calls(old, new, changed_defaults=()):
    """List the ways in which a call that fitted the old arguments could fail or differ."""
    today, names = {each["name"]: each for each in new}, [each["name"] for each in old]
    for position, was in enumerate(old):
        name, kind = was["name"], was["kind"]
        default = today.get(name, {}).get("default", ...)
        if kind.startswith("VAR"):
            if kind not in [each["kind"] for each in new]:
                yield f"{name} is gone"
        elif name not in today:
            yield f"{name} is gone"
        elif kind != "KEYWORD_ONLY" and (today[name]["kind"], [*today].index(name)) != (
            kind,
            position,
        ):
            yield f"{name} has moved"
        elif today[name]["required"] > was["required"]:
            yield f"{name} has become required"
        elif "default" in was and name not in changed_defaults and default != was["default"]:
            yield f"{name} has another default"
    for name, each in today.items():
        if name not in names and each["required"] and not each["kind"].startswith("VAR"):
            yield f"{name} is new and required"


@pytest.mark.parametrize(
    ("changed", "fault"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, None),
        (lambda a, *, c=2: 0, "b is gone"),
        (lambda a, d=3, b=1, *, c=2: 0, "b has moved"),
        (lambda a, b, *, c=2: 0, "b has become required"),
        (lambda a, b=1, *, c=3: 0, "c has another default"),
        (lambda a, b=1, *, c=2, d: 0, "d is new and required"),
    ],
)
def test_the_comparison_notices_each_kind_of_break(changed, fault):
    old = arguments_of(lambda a, b=1, *, c=2: 0)
    assert next(broken_calls(old, arguments_of(changed)), None) == fault


def test_public_functions_and_classes_take_the_same_calls():
    faults = [
        f"{name}: {fault}"
        for name, old in PINNED["arguments"].items()
        for fault in broken_calls(old, arguments_of(public(name)))
    ]
    assert faults == []


def test_public_classes_keep_their_members():
    faults = []
    for name, members in PINNED["members"].items():
        today = members_of(public(name))
        faults += [f"{name}.{member} is gone" for member in members.keys() - today.keys()]
        for member in members.keys() & today.keys():
            faults += [
                f"{name}.{member}: {f}" for f in broken_calls(members[member], today[member])
            ]
    assert faults == []


def test_subclasses_need_no_further_methods():
    abstract = {
        f"{name}.{method}"
        for name in PINNED["members"]
        for method in getattr(public(name), "__abstractmethods__", ())
    }
    assert abstract <= set(PINNED["abstract"])


@pytest.mark.parametrize("label", PINNED["parts"])
def test_a_part_keeps_its_name_its_module_and_its_arguments(label):
    (kind, name), old = label.split(), PINNED["parts"][label]
    part = registry.load(kind, name)
    assert pkgutil.resolve_name(old["target"]) is part
    changed = [
        key for e in former_defaults("0.1.0") if e.part == (kind, name) for key in e.settings
    ]
    assert list(broken_calls(old["arguments"], arguments_of(part), changed)) == []
    if inspect.isclass(part):  # a run that was given the class itself stored this name
        assert current_name(old["target"]) == Catalog().name(part)


@pytest.mark.parametrize("command", PINNED["flags"])
def test_a_command_keeps_its_flags(command):
    assert set(PINNED["flags"][command]) <= set(flags_of(command))


@pytest.mark.parametrize("command", CONFIGS)
def test_a_command_of_the_release_would_continue_its_run(command, cli):
    """If you have changed a default, add its old value to settings/former_defaults.py."""
    stored, catalog = CONFIGS[command], Catalog()
    if command.startswith("task="):
        settings = dict(each.split("=") for each in command.split())
        config = resolve(settings | {"defaults_of": "0.1.0"}, catalog)
    else:
        printed = cli("train", command, "defaults_of=0.1.0", "--cfg", "job")
        config = parse_config(yaml.safe_load(printed))
    upgraded = as_continued_by(parse_config(stored), config, catalog)
    RunFolder(Path("run")).check_continues(upgraded, config, in_last_stage=False)


def test_every_key_of_the_release_can_still_be_set():
    for stored in CONFIGS.values():
        today = dict(flatten(resolve(stored, Catalog()).model_dump()))
        for old, new in zip(stored["features"], today["features"], strict=True):
            assert old.items() <= new.items()
        assert [k for k, value in flatten(stored) if k != "features" and today[k] != value] == []
