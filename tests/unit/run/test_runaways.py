"""The bounds on a simulator's log and memory."""

import os

import pytest

from convdv.core.errors import SetupError
from convdv.run import runaways


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(runaways, "_LOOK_SECONDS", 0)


@pytest.mark.parametrize("is_checked", [True, False])
def test_the_log_is_bounded_despite_progress(eager, is_checked, tmp_path):
    log = tmp_path / "sim.log"
    log.touch()
    os.truncate(log, 2 << 30)  # sparse
    watch = runaways.RunawayWatch(os.getpid(), log, is_checked)
    watch.note_progress(is_result=True)
    assert bool(watch.failure()) == is_checked
    watch.close()


def test_simulators_that_fit_only_one_at_a_time_are_refused(eager, tmp_path, monkeypatch):
    monkeypatch.setattr(runaways, "machine_memory", lambda: 100)
    monkeypatch.setattr(runaways, "_memory_by_process", {})
    monkeypatch.setattr(runaways, "_memory_of_all", lambda second: 0)
    monkeypatch.setattr(runaways, "_private_memory", {1: 50, 2: 60, 3: 200}.get)
    first, second, huge = (runaways.RunawayWatch(pid, tmp_path / "sim.log", True) for pid in (1, 2, 3))
    assert first.failure() is None
    with pytest.raises(SetupError, match="fewer --workers"):
        second.failure()
    assert "MemoryError" in huge.failure().summary
