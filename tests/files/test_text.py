import pytest

from rewardlearn import InputError
from rewardlearn.files.text import decode

TEXT = "name,price\nMalmö,£5\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_reads_with_and_without_a_byte_order_mark(encoding, mark):
    assert decode((mark + TEXT).encode(encoding), "file") == TEXT


def test_windows_1252_and_an_empty_file_read():
    assert decode(TEXT.encode("cp1252"), "file") == TEXT
    assert decode(b"", "file") == decode(b"\xef\xbb\xbf", "file") == ""


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfMalm\xf6",
        TEXT.encode("utf-16")[:-1],
        "名前、値段".encode("shift_jis"),
        b"a,b\n1\0",
    ],
)
def test_anything_else_is_refused_and_not_guessed_at(content):
    with pytest.raises(InputError, match="file is damaged, or is not text"):
        decode(content, "file")
