"""Lay the user's settings over the defaults of the method and the task.

From weakest to strongest: `Config`'s defaults, the task's, the method's, the task's for that
method, and the user's. A method with a parent comes after all of the parent's layers.
"""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from rewardlearn.errors import InputError, unknown
from rewardlearn.methods import Method
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config, flatten, parse_config
from rewardlearn.settings.keys import PARTS, PATHS

Layer = dict[str, Any]

_BASE: Layer = {
    "task": {"name": "maze"},
    "method": {"name": "merl", "stages": ["contrastive", "train"]},
    "objective": {"name": "mapo"},
    "reward": {"name": "linear"},
    "reward_optimizer": {"name": "adam"},
    "features": {"names": []},
    "stages": {},
}


def resolve(settings: Mapping[str, Any], catalog: Catalog) -> Config:
    """Make the complete, checked config that ``settings`` stand for."""
    user = _normalise(settings, catalog)
    chosen = _overlay(_BASE, user)
    task = catalog.lookup("task", str(chosen["task"]["name"]))
    method = {"method": {"name": str(chosen["method"]["name"])}}
    defaults = [task.defaults, *_method_layers(method["method"]["name"], task, catalog)]
    layers = [_BASE, {"task": {"name": chosen["task"]["name"]}}, method]
    merged = reduce(_overlay, [*layers, *(_normalise(each, catalog) for each in defaults), user])
    if "name" not in merged.get("policy", {}):
        raise InputError(f"task {merged['task']['name']} has no default policy: set policy=NAME")
    merged["features"] = _feature_parts(merged["features"])
    merged["stages"] = _stage_parts(merged["method"]["stages"], merged["stages"], user)
    return _complete(parse_config(merged), catalog)


def overrides(config: Config, catalog: Catalog) -> list[str]:
    """List the keys at which ``config`` departs from the defaults of its task and its method."""
    settings: Layer = {"task": config.task.model_dump(), "method": config.method.name}
    if "policy" not in catalog.lookup("task", config.task.name).defaults:
        settings["policy"] = config.policy.model_dump()
    try:
        defaults = dict(flatten(resolve(settings, catalog).model_dump()))
    except InputError:  # a default part has an argument that must be given
        return []
    return [key for key, value in flatten(config.model_dump()) if defaults.get(key) != value]


def _method_layers(name: str, task: Any, catalog: Catalog) -> list[Mapping[str, Any]]:
    method: Method = catalog.lookup("method", name)
    inherited = _method_layers(method.parent, task, catalog) if method.parent else []
    stages = {"method": {"stages": list(method.stages)}} if method.stages else {}
    return [*inherited, stages, method.settings, task.method_defaults.get(name, {})]


def _normalise(settings: Mapping[str, Any], catalog: Catalog) -> Layer:
    """Bring the short forms of a setting, and Python objects, into the one that can be merged."""

    def part(value: Any) -> Layer:
        fields = dict(value) if isinstance(value, Mapping) else {"name": value}
        if not isinstance(fields.get("name", ""), str | int | float):
            fields["name"] = catalog.name(fields["name"])
        return fields

    layer = dict(settings)
    for key in (*PARTS, "method", "logger"):
        if layer.get(key) is None:
            layer.pop(key, None)
        else:
            layer[key] = part(layer[key])
    for key in PATHS:
        if layer.get(key) == "":
            raise InputError(f"{key} is empty; is a shell variable not set?")
        if isinstance(layer.get(key), str | int | os.PathLike):
            layer[key] = str(Path(str(layer[key])).expanduser().resolve())
    if "stages" in layer:
        if not isinstance(layer["stages"], Mapping):
            raise InputError("stages holds the stages' arguments; their order is method.stages")
        layer["stages"] = {label: part(value) for label, value in layer["stages"].items()}
    if "features" in layer:
        given = layer["features"]
        features = dict(given) if isinstance(given, Mapping) else {"names": given}
        if "names" in features:
            names = features["names"] or []
            sets = [part(each) for each in (names if isinstance(names, list | tuple) else [names])]
            features["names"] = [str(each.pop("name", "")) for each in sets]
            features = dict(zip(features["names"], sets, strict=True)) | features
        layer["features"] = features
    return layer


def _overlay(under: Any, over: Any) -> Any:
    """Merge mappings by key. Choosing another part drops the arguments of the one before."""
    if not (isinstance(under, Mapping) and isinstance(over, Mapping)):
        return over
    if "name" in under and over.get("name", under["name"]) != under["name"]:
        under = {"stages": under["stages"]} if "stages" in under else {}
    if "names" in over:
        under = {name: under[name] for name in over["names"] if name in under}
    return {**under, **{key: _overlay(under.get(key), value) for key, value in over.items()}}


def _feature_parts(features: Layer) -> list[Layer]:
    names = features["names"]
    for key, arguments in features.items():
        if key != "names" and (key not in names or not isinstance(arguments, Mapping)):
            raise unknown("key", f"features.{key}", [f"features.{name}.KEY" for name in names])
    return [{**features.get(name, {}), "name": name} for name in names]


def _stage_parts(labels: Any, stages: Layer, user: Layer) -> Layer:
    if not isinstance(labels, Sequence) or isinstance(labels, str):
        raise InputError(f"method.stages must be a list, such as [{labels}]")
    for label in user.get("stages", {}):
        if label not in labels:
            raise unknown("key", f"stages.{label}", [f"stages.{each}" for each in labels])
    return {str(label): {"name": label, **stages.get(str(label), {})} for label in labels}


def _complete(config: Config, catalog: Catalog) -> Config:
    if config.data_path and "data_path" not in catalog.parameters("task", config.task.name):
        raise InputError(f"data_path is set, but task {config.task.name} reads no data")
    parts: Layer = {kind: catalog.complete(kind, getattr(config, kind), kind) for kind in PARTS}
    parts["features"] = [
        catalog.complete("features", each, f"features.{each.name}") for each in config.features
    ]
    parts["stages"] = {
        label: catalog.complete("stage", stage, f"stages.{label}")
        for label, stage in config.stages.items()
    }
    return config.model_copy(update=parts)
