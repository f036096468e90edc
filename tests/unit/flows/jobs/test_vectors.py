"""`convdv vectors`."""

import json

import numpy as np
import pytest

from commands import convdv
from convdv_golden import make_job, save_job


def test_the_images_hold_the_layout_little_endian(tmp_path):
    keys = {"dtype": "int8", "out_dtype": "int8", "layout": "nchw_vect_c"}
    job = make_job(op="conv_fprop", n=1, c=2, k=1, size=[1, 3], filter=1, **keys)
    save_job(tmp_path / "a.toml", job, {"x": np.array([[[[1, 2, 3]], [[4, 5, -6]]]]), "w": np.array([[[[1]], [[2]]]])})
    (tmp_path / "bad.toml").write_text("op = 1")
    outcome = convdv("vectors", "a.toml", "bad.toml", "--word-bytes=8", "--out", "hex", cwd=tmp_path)
    assert (outcome.status, "bad.toml: op" in outcome.err) == (2, True)
    assert {path.name: path.read_text() for path in (tmp_path / "hex/a").glob("*.hex")} == {
        "x.hex": "0000050200000401\n000000000000fa03\n",
        "w.hex": "0000000000000201\n",
        "expect_out.hex": "0000000c00000009\n00000000000000f7\n",
        "care_out.hex": "000000ff000000ff\n00000000000000ff\n",
    }
    assert json.loads((tmp_path / "hex/a/index.json").read_text())["files"]["x.hex"]["words"] == 2


@pytest.mark.parametrize(
    ("compare", "expect", "status", "says"),
    [
        ("exact", 11, 0, ""),
        ("exact", 11 + 2**-20, 1, "differ from the job's expect"),
        ("bound", 11 + 2**-20, 0, "agrees only within the bound"),
        ("bound", 12, 1, "differ from the job's expect"),
    ],
)
def test_the_golden_model_is_held_to_the_jobs_expect(tmp_path, compare, expect, status, says):
    job = make_job(op="conv_fprop", n=1, c=2, k=1, size=[1, 1], filter=1, dtype="float32", compare=compare)
    inexact = 1 + 2**-23  # or the sum would be the same in any order, and so be held bit for bit
    tensors = {"x": [[[[inexact]], [[2]]]], "w": [[[[3]], [[4]]]], "expect": [[[[expect]]]]}
    save_job(tmp_path / "a.toml", job, {key: np.array(values, np.float32) for key, values in tensors.items()})
    outcome = convdv("vectors", "a.toml", "--out", "hex", cwd=tmp_path)
    assert (outcome.status, says in outcome.err, bool(outcome.err)) == (status, True, bool(says))
    assert [path.read_text() for path in tmp_path.glob("hex/a/expect_out.hex")] == ([] if status else ["41300000\n"])
