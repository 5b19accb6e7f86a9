import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardlearn import InputError
from rewardlearn.samples import formats
from rewardlearn.samples.reading import read_samples
from tests.tiny_samples import write_samples

ROWS = [
    {"prompt": f'Is {i} "größer",\nor not?', "completion": text, "success": text != "no"}
    for i in range(4)
    for text in ("yes", "", "no")
]
EXPECTED = [tuple(row.values()) for row in ROWS]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


def read(path):
    return [(s.prompt, s.completion, s.success) for s in read_samples(Path(path), {})]


def columnar(open_writer, rows=ROWS):
    table, sink = pyarrow.Table.from_pylist(rows), pyarrow.BufferOutputStream()
    with open_writer(sink, table.schema) as writer:
        writer.write_table(table, 5)
    return sink.getvalue().to_pybytes()


def zstd(data):
    return pyarrow.compress(data, "zstd", asbytes=True)


def delimited(delimiter):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerows([ROWS[0], *EXPECTED, ["", "", ""]])
    return text.getvalue()


FILES = {
    "a[1].jsonl": LINES,
    "named-wrongly.csv": LINES,
    "a.jsonl.gz": gzip.compress(LINES[:99], mtime=0) + gzip.compress(LINES[99:], mtime=0),
    "a.jsonl.bz2": bz2.compress(LINES),
    "a.jsonl.xz": lzma.compress(LINES),
    "a.jsonl.zst": zstd(LINES[:99]) + zstd(LINES[99:]),
    "a.json": json.dumps(ROWS, indent=1).encode("utf-8-sig"),
    "wide.json": json.dumps(ROWS).encode("utf-16"),
    "a.json.gz": gzip.compress(json.dumps(ROWS).encode(), mtime=0),
    "a.parquet": columnar(pyarrow.parquet.ParquetWriter),
    "file.arrow": columnar(pyarrow.ipc.new_file),
    "stream.arrow": columnar(pyarrow.ipc.new_stream),
    "a.csv": delimited(",").encode("utf-8-sig"),
    "semicolons.csv": delimited(";").encode("cp1252"),
    "a.tsv.gz": gzip.compress(delimited("\t").encode(), mtime=0),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_samples(name):
    Path(name).write_bytes(FILES[name])
    assert read(name) == EXPECTED


@pytest.mark.parametrize(
    "name", [name for name in FILES if name.startswith("a.") and "sv" not in name]
)
def test_a_file_that_is_cut_short_is_refused(name):
    Path(name).write_bytes(FILES[name][:-9])
    with pytest.raises(InputError, match=f"{name}.*(cut short|truncated)"):
        read(name)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(FILES)), st.floats(0, 1), st.binary(max_size=3), st.integers(0, 3))
def test_damage_is_read_or_refused_but_is_never_a_crash(name, where, noise, lost):
    content = bytearray(FILES[name])
    start = int(where * len(content))
    content[start : start + lost] = noise
    Path(name).write_bytes(content)
    with suppress(InputError):
        assert all(isinstance(completion, str) for _, completion, _ in read(name))


def test_shards_are_read_in_natural_order_without_the_files_beside_them(caplog):
    write_samples(ROWS[:5], "out/part-2.jsonl")
    Path("out/part-10.parquet").write_bytes(columnar(pyarrow.parquet.ParquetWriter, ROWS[5:]))
    for name in ("README.md", "_SUCCESS", "._part-2.jsonl", "config.json"):
        Path("out", name).write_text("{}")
    assert read("out") == EXPECTED
    assert "config.json" in caplog.text


def test_a_saved_data_set_is_read_with_its_splits():
    datasets = pytest.importorskip("datasets")
    parts = {"train": ROWS[:9], "validation": ROWS[9:]}
    saved = datasets.DatasetDict({k: datasets.Dataset.from_list(v) for k, v in parts.items()})
    saved.save_to_disk("saved", num_shards={"train": 2})
    datasets.load_from_disk("saved").map(dict)  # this leaves cache files in the folder
    assert read("saved") == EXPECTED
    assert [s.split for s in read_samples(Path("saved"), {})] == ["train"] * 9 + ["val"] * 3
    assert {s.split for s in read_samples(Path("saved/train"), {})} == {None}


def test_arrow_values_become_those_of_json():
    chat = [{"role": "system", "content": "s", "name": "n"}, {"role": "user", "content": "p"}]
    row = ROWS[0] | {"prompt": chat, "day": datetime.date(2024, 5, 1), "answer": Decimal("1.5")}
    Path("a.parquet").write_bytes(columnar(pyarrow.parquet.ParquetWriter, [row]))
    (sample,) = read_samples(Path("a.parquet"), {})
    assert (sample.prompt, sample.answer, sample.others["day"]) == (chat, 1.5, "2024-05-01")


def test_half_a_character_is_replaced_and_a_whole_one_is_kept():
    path = write_samples([ROWS[0] | {"completion": "\U0001f600 \\ud83d \ud83d"}])
    assert read(path)[0][1] == "\U0001f600 \\ud83d \ufffd"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "\n", "a.jsonl has no samples"),
        ("a.json", "[1]", "item 1: expected a JSON object"),
        ("a.json", "[" * 9_000, "nested too deeply"),
        ("a.json", "[" + " " * 10_000, "past the limit"),
        ("a.csv", 'prompt,completion,success\n"a\nb",c,1\na,b\n', "line 4: it has 2 cells"),
        ("a.csv", "prompt,prompt\na,b", "two columns are named 'prompt'"),
        ("a.xlsx", "PK\x03\x04", "a zip archive or a workbook"),
    ],
    ids=range(7),
)
def test_a_fault_is_named(monkeypatch, name, content, message):
    monkeypatch.setattr(formats, "MAX_WHOLE_FILE_BYTES", 10_000)
    Path(name).write_text(content)
    with pytest.raises(InputError, match=message):
        read(name)


def test_a_missing_file_and_an_empty_folder_are_refused(tmp_path):
    for path, message in [("none.jsonl", "No such file"), (tmp_path, "has no JSON Lines")]:
        with pytest.raises(InputError, match=message):
            read(path)
