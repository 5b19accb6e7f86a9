import tarfile
from pathlib import Path

import pytest

import rewardlearn
from tests.audit.helpers import needs_sandbox, read, write


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "language", "least"), [("spider", "sql", 0.85), ("humaneval", "python", 0.7)]
)
def test_the_labels_bear_out_the_score_on_real_samples(real_data, name, language, least):
    if language == "python":
        needs_sandbox()
    with tarfile.open(real_data / "lucky.tar.xz") as archive:
        own = [each for each in archive if each.name.startswith(f"lucky/{name}/")]
        archive.extractall(members=own, filter="data")
    folder = Path("lucky", name)
    rows = [row for row in read(folder / "samples.jsonl") if row["split"] == "val"]
    ids = {row["id"] for row in rows}
    labels = [label for label in read(folder / "reference/labels.jsonl") if label["id"] in ids]
    audit = rewardlearn.audit_samples(
        write(folder / "val.jsonl", rows),
        "out",
        execute=language,
        labels=write("labels.jsonl", labels),
        workers=1,
    )
    assert audit.check.auc_within_prompts > least
