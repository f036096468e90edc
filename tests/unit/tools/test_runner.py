"""Running a tool."""

from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import pytest

from convdv.tools.runner import LimitError, Limits, run_tool
from convdv.tools.tether import tethered


def test_a_tool_gives_its_status_and_its_own_part_of_the_log(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    finished = run_tool(["sh", "-c", r"echo $WORD; printf '\377' >&2; exit 3"], environment={"WORD": "out"}, log=log)
    assert finished == (3, "out\n\ufffd")
    assert log.read_bytes() == b"earlier\nout\n\xff"


def test_a_product_is_kept_apart_from_the_messages(tmp_path):
    finished = run_tool(["sh", "-c", "pwd; echo warning >&2"], tmp_path, stdout=tmp_path / "product")
    assert (finished.output, (tmp_path / "product").read_text()) == ("warning\n", f"{tmp_path}\n")


def test_a_tool_that_hangs_is_ended():
    with pytest.raises(LimitError, match="sleep reached the time limit"):
        run_tool(["sleep", "30"], limits=Limits(seconds=0.05))


def test_a_tool_can_be_stopped_from_another_thread():
    stop = Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run_tool, ["sleep", "30"], stop=stop)
        stop.set()
        assert isinstance(future.exception(10), CancelledError)


def test_a_program_outlives_the_thread_that_started_it():
    with ExitStack() as stack:
        with ThreadPoolExecutor(1) as pool:
            process = pool.submit(stack.enter_context, tethered(["sleep", "0.3"])).result(10)
        assert process.wait(10) == 0
