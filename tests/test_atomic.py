"""Replacing files whole."""

import pytest

from pedcore._atomic import atomic_path, write_atomically


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    write_atomically(tmp_path / "a.txt", "old")

    def fail():
        with atomic_path(tmp_path / "a.txt") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=r"a\.txt"):
        fail()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_links_and_permissions_survive(tmp_path):
    write_atomically(tmp_path / "new/real", b"old")
    (tmp_path / "new/real").chmod(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "new/real")
    write_atomically(tmp_path / "link", "né")
    assert (tmp_path / "new/real").read_bytes() == "né".encode()
    assert (tmp_path / "new/real").stat().st_mode & 0o777 == 0o600
