"""Filling the cache, and the `cache` command."""

import os
import time

import pytest

from commands import convdv
from convdv.tools.cache import fill_once, generated_file, lock


def test_pruning_deletes_only_what_is_ours_idle_and_old_enough(tmp_path):
    old, new, busy = (f"builds/{digit * 20}/Vtop" for digit in "abc")
    others = {"builds/mine/notes", "tools/verilator/bin", "ccache/ccache.conf"}
    days = {old: 8, new: 6, busy: 8, "ccache/0/1/old": 8, "ccache/0/2/new": 6} | dict.fromkeys(others, 99)
    for name, age in days.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(10**6))
        for path in (tmp_path / name, (tmp_path / name).parent):
            os.utime(path, (0, time.time() - age * 24 * 3600))

    def cache(*arguments):
        outcome = convdv("cache", *arguments, env=os.environ | {"CONVDV_CACHE": str(tmp_path)})
        return outcome.status, " ".join(outcome.out.split()), {name for name in days if (tmp_path / name).exists()}

    assert cache() == (0, f"{tmp_path} simulators (3) 4 MB compiled objects 3 MB tools 1 MB", set(days))
    assert cache("--prune=-1") == (2, "", set(days))
    with lock((tmp_path / busy).parent):
        assert cache("--prune")[2] == {new, busy, "ccache/0/2/new", *others}
    status, said, left = cache("--prune", 0)
    assert (status, said.startswith("Deleted 2 simulators"), left) == (0, True, others)


def test_a_folder_is_filled_once_and_afresh_after_an_interruption(tmp_path):
    folder = tmp_path / "tools/one"
    found = []

    def fill():
        found.append(list(folder.iterdir()))
        (folder / "part").touch()
        if len(found) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill_once(folder, fill)
    fill_once(folder, fill)
    fill_once(folder, fill)
    assert (found, (folder / "part").exists()) == ([[], []], True)


def test_a_generated_file_that_was_changed_is_written_again(tmp_path, monkeypatch):
    monkeypatch.setenv("CONVDV_CACHE", str(tmp_path))
    generated_file("top.sv", b"right").write_bytes(b"wrong")
    assert generated_file("top.sv", b"right").read_bytes() == b"right"
