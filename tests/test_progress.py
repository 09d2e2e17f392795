"""Progress in a log, where a bar would write without end."""

import itertools

import pytest

from pedcore import _progress


@pytest.mark.parametrize(("total", "lines"), [(None, 0), (1000, 9)])
def test_a_log_gets_a_few_plain_lines(monkeypatch, capsys, total, lines):
    monkeypatch.setattr(_progress.time, "monotonic", itertools.count(0, 60).__next__)
    assert list(_progress.progress(iter(range(1000)), total=total)) == list(range(1000))
    assert capsys.readouterr().err == "".join(f"{n}00 of 1,000 images\n" for n in range(1, lines + 1))
