import io
import random
import tarfile
import zipfile

import pytest

from rewardlearn import InputError
from rewardlearn.files import archives
from rewardlearn.files.datasets import open_dataset

CONTENT = random.Random(0).randbytes(50_000)


def pack(path, name, link_to=None):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(name, CONTENT)
        return path
    with tarfile.open(path, f"w:{path.suffix[1:]}") as archive:
        if link_to:
            link = tarfile.TarInfo("data")
            link.type, link.linkname = tarfile.SYMTYPE, str(link_to)
            archive.addfile(link)
        info = tarfile.TarInfo(name)
        info.size = len(CONTENT)
        archive.addfile(info, io.BytesIO(CONTENT))
    return path


@pytest.mark.parametrize("archive", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize("name", ["../../../../x.txt", "{tmp}/x.txt", "data\\..\\..\\x.txt"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, archive, name):
    path = pack(tmp_path / archive, name.format(tmp=tmp_path))
    with pytest.raises(InputError, match="leads outside its folder"):
        open_dataset(path, ["x.txt"])
    assert not list(tmp_path.rglob("x.txt"))


def test_nothing_is_written_through_a_link(tmp_path):
    (tmp_path / "outside").mkdir()
    path = pack(tmp_path / "a.tar.gz", "data/x.txt", link_to=tmp_path / "outside")
    assert open_dataset(path, ["x.txt"]).file("x.txt").path.read_bytes() == CONTENT
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize("archive", ["a.zip", "a.tar.gz", "a.tar.bz2", "a.tar.xz"])
@pytest.mark.parametrize("damage", ["cut", "flip"])
def test_a_damaged_archive_is_refused_by_name(tmp_path, archive, damage):
    path = pack(tmp_path / archive, "x.txt")
    whole = path.read_bytes()
    path.write_bytes(whole[:30_000] + (b"" if damage == "cut" else b"??" + whole[30_002:]))
    with pytest.raises(InputError, match=f"{archive} is truncated, damaged"):
        open_dataset(path, ["x.txt"])


def test_too_large_an_archive_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="past the limit"):
        open_dataset(pack(tmp_path / "a.zip", "x.txt"), ["x.txt"])


@pytest.mark.parametrize("damaged", [b"cut", bytes(len(CONTENT))], ids=["cut", "same size"])
def test_a_damaged_unpacked_copy_is_replaced(tmp_path, damaged):
    path = pack(tmp_path / "a.zip", "data/x.txt")
    file = open_dataset(path, ["x.txt"]).file("x.txt")
    assert str(file) == str(path / "data/x.txt")
    file.path.write_bytes(damaged)
    assert open_dataset(path, ["x.txt"]).file("x.txt").path.read_bytes() == CONTENT
