"""The one thread pool."""

from threading import Event

import pytest

from convdv.run.scheduler import run_tasks

SECONDS = 60


def test_tasks_start_in_order_and_every_item_arrives():
    tasks = [lambda stop: [1, None], lambda stop: [], lambda stop: [(2,), 3]]
    assert list(run_tasks(tasks, workers=1)) == [1, None, (2,), 3]


def test_an_exception_stops_the_other_tasks():
    waiting = Event()
    stopped = []

    def waits(stop):
        waiting.set()
        stopped.append(stop.wait(SECONDS))
        return []

    def raises(stop):
        assert waiting.wait(SECONDS)
        raise ValueError("planted")

    with pytest.raises(ValueError, match="planted"):
        list(run_tasks([waits, raises], workers=2))
    assert stopped == [True]


def test_closing_stops_a_running_task():
    stopped = []

    def waits(stop):
        yield "started"
        stopped.append(stop.wait(SECONDS))

    items = run_tasks([waits], workers=1)
    assert next(items) == "started"
    items.close()
    assert stopped == [True]
