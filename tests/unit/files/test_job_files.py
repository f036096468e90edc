"""Finding job files."""

from pathlib import Path

from convdv.files.job_files import find_job_files
from convdv_golden import save_job
from small_device import JOB


def test_an_unreadable_folder_is_a_job_that_cannot_be_read(tmp_path, monkeypatch):
    save_job(tmp_path / "locked/a.toml", JOB)
    listing = Path.iterdir

    def iterdir(folder):  # permission bits do not bind root
        if folder.name == "locked":
            raise PermissionError
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert find_job_files([tmp_path], tmp_path / "out") == {"locked/*": tmp_path / "locked/*.toml"}
