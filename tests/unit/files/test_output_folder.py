"""What a user changes or adds in an output folder stays, also after a kill."""

import os

import pytest

from convdv.files.failure_folder import FAILURE_FILES, findings_folder, record_written
from convdv.files.output_folder import OutputFolder, log_heading, output_folder, simulator_files


def killed(folder):
    """Release the folder's lock as a kill does, with nothing sealed."""
    os.close(folder._lock)


@pytest.mark.parametrize("edited", [None, "job.toml", "min.toml", "waves.gtkw", "waves.sucl"])
def test_a_failure_goes_only_if_it_is_as_it_was_written(edited, tmp_path):
    out = OutputFolder(tmp_path)
    out.begin([])
    failure = out.new_failure("job-1")
    failure.mkdir(parents=True)
    for name in ("job.toml", "min.toml", "waves.gtkw", "waves.sucl"):
        (failure / name).write_text("written")
    record_written(failure, FAILURE_FILES)
    killed(out)
    if edited:
        (failure / edited).write_text("mine")
    assert findings_folder(failure) == (failure if edited in (None, "job.toml") else failure / "debug-2")

    with output_folder(tmp_path) as out:
        out.begin([])
        assert out.new_failure("job-1").name == ("job-1-2" if edited else "job-1")
    if edited:
        assert (failure / edited).read_text() == "mine"
    else:
        assert not failure.exists()


def test_after_a_kill_only_the_simulators_own_files_go(tmp_path):
    out = OutputFolder(tmp_path)
    out.begin(simulator_files("runs/a"))
    run = tmp_path / "runs/a"
    run.mkdir(parents=True)
    log = f"{log_heading(['sim.log', 'waves.fst'])}\nrunning\n"
    (run / "sim.log").write_text(log)
    (run / "waves.fst").write_text("waves")
    killed(out)
    mine = {"sim-2.log", "sim-1st-try.log", "waves-2.fst", "coverage.dat"}
    for name in mine:
        (run / name).write_text(log)
    with output_folder(tmp_path) as out:
        out.begin([])
    assert {file.name for file in run.iterdir()} == mine
