"""Merge layers of settings, such as a task's defaults and the user's overrides."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardlearn.errors import InputError
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.keys import PARTS, PATHS

Layer = dict[str, Any]


def normalise(settings: Mapping[str, Any], catalog: Catalog) -> Layer:
    """Expand short forms and Python objects into nested mappings, which `overlay` can merge.

    For example, ``policy="maze"`` becomes ``policy={"name": "maze"}``.
    """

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
            raise InputError(
                "stages takes arguments, as in stages.train.steps=100. "
                "To choose the stages and their order, set method.stages."
            )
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


def overlay(under: Any, over: Any) -> Any:
    """Merge two layers key by key, with ``over`` winning.

    If ``over`` chooses another part than ``under`` did, the arguments of the old part are dropped.
    """
    if not (isinstance(under, Mapping) and isinstance(over, Mapping)):
        return over
    if "name" in under and over.get("name", under["name"]) != under["name"]:
        under = {"stages": under["stages"]} if "stages" in under else {}
    if "names" in over:
        under = {name: under[name] for name in over["names"] if name in under}
    return {**under, **{key: overlay(under.get(key), value) for key, value in over.items()}}
