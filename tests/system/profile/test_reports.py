"""A whole run on the smallest device, and what it reports."""

import csv
import shutil

import pytest

from commands import convdv, entries
from convdv_golden import read_job

SHAPES = """\
mb1ic4oc4ih5kh3ph1n"=1+$x^{$*3"
mb1ic4oc8ih4kh1n"../点"
mb1ic4oc4ih5kh3ph1n"again"
mb1ic4ih4kh2sh2n"pool"
mb1ic4oc4
"""


def table(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    (folder / "shapes").write_text(SHAPES, encoding="utf-8")
    return folder, convdv("profile", "--from", "shapes", "--config", "tiny", "--clock", 500, "--out", "out", cwd=folder)


def test_good_lines_run_once_beside_a_bad_one(run):
    folder, outcome = run
    assert outcome.status == 2
    assert "shapes:5: " in outcome.err
    assert "3 distinct of 4, an estimated" in outcome.out
    assert [entry["status"] for entry in entries(folder / "out")] == ["passed"] * 4 + ["invalid"]
    assert (folder / "out/profile.png").read_bytes().startswith(b"\x89PNG")


def test_figures_and_totals(run):
    folder, outcome = run
    rows = table(folder / "out/profile.csv")
    first, second, _, pool = (int(row["cycles"]) for row in rows[:4])
    assert [row["name"] for row in rows[:2]] == ["'=1+$x^{$", "../点"]
    assert (rows[0]["Flops"], rows[0]["Bytes"], rows[0]["linf_abs"]) == ("7400", "1444", "0")
    assert float(rows[0]["Runtime"]) == pytest.approx(first / 500e3)
    assert float(rows[0]["utilisation"]) == pytest.approx(3600 / 32 / first)
    assert f"{4 * first + second + pool:,} cycles" in outcome.out
    assert f"utilisation {(4 * 3600 + 512) / 32 / (4 * first + second):.2%}" in outcome.out


def test_the_csv_reads_back_and_is_not_overwritten(run, tmp_path):
    shutil.copy(run[0] / "out/profile.csv", tmp_path)
    convdv("profile", "--from", "profile.csv", "--emit", "again", cwd=tmp_path)
    convdv("profile", "--from", run[0] / "shapes", "--emit", "first", cwd=tmp_path)
    first, again = ([read_job(path) for path in sorted(tmp_path.glob(f"{name}/*"))] for name in ("first", "again"))
    assert len(first) == 4
    assert first == again
    assert "would overwrite" in convdv("profile", "--from", "profile.csv", "--out", ".", cwd=tmp_path).err
