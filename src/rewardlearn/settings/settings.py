"""Combine the user's settings with the defaults into one complete, checked `Config`.

From weakest to strongest, the layers are: the defaults of `Config`, the task's defaults, the
method's settings, the task's defaults for that method, and the user's settings. If the method
has a parent, the parent's two layers come before the method's own. Under ``meta.trusted``, the
defaults for trusted labels come just before the user's settings.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

from rewardlearn.errors import InputError, unknown
from rewardlearn.methods import Method, default_method
from rewardlearn.settings.catalog import Catalog, current_name
from rewardlearn.settings.config import Config, Part, flatten, parse_config
from rewardlearn.settings.former_defaults import RELEASES, former_defaults
from rewardlearn.settings.keys import PARTS
from rewardlearn.settings.layers import Layer, normalise, overlay

_BASE: Layer = {
    "task": {"name": "maze"},
    "method": {"stages": ["contrastive", "train"]},
    "objective": {"name": "mapo"},
    "reward": {"name": "linear"},
    "reward_optimizer": {"name": "adam"},
    "features": {"names": []},
    "stages": {},
}

# Labels can mend a reward that the contrastive start would drop. A trusted context often has
# just one sound success, on which the relative loss is zero.
_TRUSTED: Layer = {"strength": 1.0, "meta": {"loss": "log_prob"}}


def resolve(settings: Mapping[str, Any], catalog: Catalog) -> Config:
    """Fill in every default that ``settings`` leave open, and check the result."""
    user = normalise(settings, catalog)
    release = user.pop("defaults_of", RELEASES[-1])
    chosen, trusted = overlay(_BASE, user), dict(flatten(user)).get("meta.trusted")
    task = str(chosen["task"]["name"])
    method = str(chosen["method"].get("name", default_method(trusted)))
    layers = [
        {"task": {"name": chosen["task"]["name"]}, "method": {"name": method}},
        *_default_layers(catalog.lookup("task", task), method, release, catalog),
    ]
    defaults = reduce(overlay, [_BASE, *(normalise(each, catalog) for each in layers)])
    merged = overlay(defaults, user)
    if dict(flatten(merged)).get("meta.trusted"):
        own = normalise(catalog.lookup("task", task).trusted_defaults, catalog)
        merged = reduce(overlay, [defaults, _TRUSTED, own, user])
    if "name" not in merged.get("policy", {}):
        raise InputError(f"task {merged['task']['name']} has no default policy: set policy=NAME")
    merged["features"] = _feature_parts(merged["features"])
    merged["stages"] = _stage_parts(merged["method"]["stages"], merged["stages"], user)
    merged["defaults_of"] = release
    return _complete(_with_former_arguments(parse_config(merged), release), catalog)


def upgrade(stored: Config) -> Config:
    """Fill in the keys that a stored config lacks because they are newer than its release.

    Each gets the value under which the run behaves as it did. Nothing is imported.
    """
    settings = stored.model_dump(exclude_unset=True)
    release = stored.defaults_of
    if release not in RELEASES:  # a later release, whose keys all exist here
        return stored
    former = [
        {key: value for key, value in entry.settings.items() if key not in _BASE}
        for entry in former_defaults(release)
        if not (entry.task or entry.method or entry.part)
    ]
    return _with_former_arguments(parse_config(reduce(overlay, [*former, settings])), release)


def as_continued_by(stored: Config, config: Config, catalog: Catalog) -> Config:
    """Write a stored config as `resolve` would today, so that ``config`` can be compared with it.

    A constructor may have gained arguments, which are added with their defaults. Only the parts
    that ``config`` names too are imported.
    """
    chosen = {(kind, part.name) for kind, _, part in _parts(config)}

    def complete(kind: str, key: str, part: Part) -> Part:
        return catalog.complete(kind, part, key) if (kind, part.name) in chosen else part

    return _change_parts(upgrade(stored), complete)


def overrides(config: Config, catalog: Catalog) -> list[str]:
    """List the keys at which ``config`` differs from the defaults of its task and its method."""
    settings: Layer = {"task": config.task.model_dump(), "method": config.method.name}
    settings |= {"defaults_of": config.defaults_of, "meta": {"trusted": config.meta.trusted}}
    if "policy" not in catalog.lookup("task", config.task.name).defaults:
        settings["policy"] = config.policy.model_dump()
    try:
        defaults = dict(flatten(resolve(settings, catalog).model_dump()))
    except InputError:  # a default part has an argument that must be given
        return []
    defaults["meta.trusted"] = 0
    return [key for key, value in flatten(config.model_dump()) if defaults.get(key) != value]


def _default_layers(
    task: Any, method: str, release: str, catalog: Catalog
) -> Iterator[Mapping[str, Any]]:
    """Yield the defaults from weakest to strongest, each followed by its former values."""
    entries = [entry for entry in former_defaults(release) if not entry.part]

    def former(method: str | None) -> Iterator[Mapping[str, Any]]:
        return (entry.settings for entry in entries if not entry.task and entry.method == method)

    def of_task(method: str | None) -> Iterator[Mapping[str, Any]]:
        own = _task_defaults(task, method)
        yield own
        for entry in entries:
            if entry.task and entry.method == method:
                original = catalog.lookup("task", entry.task)
                if issubclass(task if isinstance(task, type) else type(task), original):
                    # A subclass keeps the defaults that it has set for itself.
                    theirs = _task_defaults(original, method)
                    yield {k: v for k, v in entry.settings.items() if own.get(k) == theirs.get(k)}

    def of_method(name: str) -> Iterator[Mapping[str, Any]]:
        found: Method = catalog.lookup("method", name)
        if found.parent:
            yield from of_method(found.parent)
        if found.stages:
            yield {"method": {"stages": list(found.stages)}}
        yield from (found.settings, *former(name), *of_task(name))

    yield from (*former(None), *of_task(None), *of_method(method))


def _task_defaults(task: Any, method: str | None) -> Mapping[str, Any]:
    defaults: Mapping[str, Any] = task.method_defaults.get(method, {}) if method else task.defaults
    return defaults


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
    return _change_parts(config, lambda kind, key, part: catalog.complete(kind, part, key))


def _with_former_arguments(config: Config, release: str) -> Config:
    """Give each part the default arguments that it had in ``release``, and its current name."""
    entries = former_defaults(release)

    def fill(kind: str, key: str, part: Part) -> Part:
        former = [entry.settings for entry in entries if entry.part == (kind, part.name)]
        arguments = {name: v for each in [*former, part.arguments] for name, v in each.items()}
        return Part(name=current_name(part.name), **arguments)

    return _change_parts(config, fill)


def _parts(config: Config) -> Iterator[tuple[str, str, Part]]:
    """Yield each part of a config with its kind and its key."""
    yield from ((kind, kind, getattr(config, kind)) for kind in PARTS)
    yield from (("features", f"features.{part.name}", part) for part in config.features)
    yield from (("stage", f"stages.{label}", part) for label, part in config.stages.items())


def _change_parts(config: Config, change: Callable[[str, str, Part], Part]) -> Config:
    """Replace each part of a config by ``change(kind, key, part)``."""
    changed = (change(*each) for each in _parts(config))
    update: Layer = {kind: next(changed) for kind in PARTS}
    update["features"] = [next(changed) for _ in config.features]
    update["stages"] = {label: next(changed) for label in config.stages}
    return config.model_copy(update=update)
