"""Users' paths mean what they would in a shell, and their text what it did in their editor."""

import getpass
from pathlib import Path

import pytest

from slipangle.physics import InputError
from slipangle.physics.common.files import ENCODINGS, decode, user_path


def test_a_tilde_is_a_home_folder_or_else_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "~drafts").mkdir()
    named = f"~{getpass.getuser()}/a"
    assert user_path("path", "~/a") == user_path("path", Path("~/a"), Path("b")) == tmp_path / "a"
    assert user_path("path", named) == Path(named).expanduser()
    for literal in "~lap.csv", "~drafts/a", "a/~":
        assert user_path("path", literal) == Path(literal)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("~no-such-user/a", "starts with ~no-such-user, which is no user's home"),
        ("a\0", "not a possible file name"),
        ("\ud800", "not a possible file name"),
        (3, "must be a path"),
    ],
)
def test_an_impossible_path_is_named(name, cause):
    with pytest.raises(InputError, match=f"out = .*{cause}"):
        user_path("out", name)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text",
    [
        'name = "ÄÖÜ"\n',
        "BMW “M3” €\nx;y;bank (°)\n",
        "ID3 test track\n0,0\n",
        "1,2\n" * 60_000 + "# Nürburg\n",
    ],
    ids=["short", "windows signs", "like a sound file", "late accent"],
)
def test_text_is_read_as_it_was_saved(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


def test_a_title_in_another_encoding_leaves_the_numbers_alone():
    assert decode("# 鈴鹿サーキット\rx,y\r1,2".encode("shift_jis")).endswith("\nx,y\n1,2")
