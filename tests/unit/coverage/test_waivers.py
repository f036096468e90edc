"""A file of waivers is read as it was typed, or its fault is named."""

import pytest

from convdv.core.errors import SetupError
from convdv.coverage.waivers import read_waivers


def test_a_waiver_needs_a_reason(tmp_path):
    (tmp_path / "w.toml").write_text('version = 1\n[[waiver]]\nmetrics = ["lines"]\nwhere = "fifo"\nreason = " "\n')
    with pytest.raises(SetupError, match="the waiver of 'fifo' has no reason"):
        read_waivers(tmp_path / "w.toml")


def test_a_waiver_is_read_as_typed_or_the_fault_is_named(tmp_path, caplog):
    def read(metrics, where='"fifo"'):
        text = f'version = 1\n[[waiver]]\nmetrics = {metrics}\nwhere = {where}\nreason = "tied off"\n'
        (tmp_path / "w.toml").write_text(text)
        return read_waivers(tmp_path / "w.toml")

    assert read('"Toggles"') == read('["toggles"]')
    assert not caplog.text
    read('["toggle"]')
    assert "the metric 'toggle' is unknown, and waives nothing; did you mean 'toggles'" in caplog.text
    with pytest.raises(SetupError, match=r"must be text, not \['fifo'\]"):
        read('["lines"]', '["fifo"]')
    with pytest.raises(SetupError, match="waiver 1: where: is no regular expression"):
        read('["lines"]', '"fifo("')
    assert read('"lines"', '"fifo"\nowner = "Ada"') == read('"lines"')
    assert "waiver 1: owner: unknown key" in caplog.text
