"""Make runs short, for tests that are not about what a run learns."""

from rewardlearn.settings.catalog import Catalog


def shorten_stages(monkeypatch):
    """Cap every stage that has its own number of steps at two, whichever method it is in."""
    build = Catalog.build

    def build_short(catalog, kind, part, **supplied):
        if kind == "stage" and (part.arguments.get("steps") or 0) > 2:
            part = part.model_copy(update={"steps": 2})
        return build(catalog, kind, part, **supplied)

    monkeypatch.setattr(Catalog, "build", build_short)
