"""Reading and writing job files and their arrays, sound and damaged."""

import zipfile

import ml_dtypes
import numpy as np
import pytest

from convdv_golden import JobError, compute, load_job, make_job, read_job, save_job
from unit.golden.strategies import assert_same, inputs_of

KEYS = 'op = "pool_fwd"\npool = "max"\nn = 1\nc = 1\nsize = [1, 2]\nfilter = 1\nstride = 1\n'
X = np.array([1, 2]).reshape(1, 1, 1, 2)


@pytest.fixture
def job_file(tmp_path):
    """Writes a job that reads a 1x2 tensor of `dtype`, with the given arrays."""

    def write(dtype="int8", **arrays):
        path = tmp_path / "job.toml"
        path.write_text(f'{KEYS}dtype = "{dtype}"\ntensors = "job.npz"\n')
        np.savez(tmp_path / "job.npz", **arrays)
        return path

    return write


def test_a_saved_job_loads_again(tmp_path):
    job = make_job(op="conv_fprop", n=1, c=2, k=3, size=[4, 4], filter=2, dtype="e5m2", alpha=0.1, beta=2, bias=True)
    inputs = inputs_of(job, "special")
    expect = compute(job, inputs)["out"]
    save_job(tmp_path / "new" / "a b.toml", job, {**inputs, "expect": expect}, comment="two\nlines \x1b")
    loaded = load_job(tmp_path / "new" / "a b.toml")
    assert (loaded.job, loaded.tensors, loaded.notices) == (job, tmp_path / "new" / "a b.npz", ())
    assert_same(expect, loaded.expect["out"])
    for name in job.inputs:
        assert_same(inputs[name], loaded.inputs[name])


def test_without_tensors_the_seed_gives_the_inputs(tmp_path):
    path = tmp_path / "job.toml"
    path.write_text(f'{KEYS}dtype = "fp32"\nseed = 7', encoding="utf-8-sig", newline="\r\n")
    loaded = load_job(path)
    assert (loaded.tensors, loaded.expect) == (None, {})
    assert_same(inputs_of(loaded.job)["x"], loaded.inputs["x"])


def test_read_job_leaves_the_arrays_alone(job_file):
    path = job_file()
    path.with_suffix(".npz").unlink()
    assert read_job(path)[1] == path.with_suffix(".npz")
    with pytest.raises(JobError, match=r"job\.npz: cannot be read: No such file"):
        load_job(path)


@pytest.mark.parametrize("saved_as", ["u1", ">i2", "i8", "u8", "f2", ">f4", "f8"])
@pytest.mark.parametrize("dtype", ["int8", "e4m3", "float32"])
def test_any_number_type_serves_where_the_values_fit(job_file, dtype, saved_as):
    loaded = load_job(job_file(dtype, x=X.astype(saved_as), expect_mask=(X - 1).astype(saved_as)))
    assert_same(X.astype(loaded.job.dtype.holder), loaded.inputs["x"])
    assert_same((X - 1).astype(np.int32), loaded.expect["mask"])
    assert loaded.notices == ()


def test_inexact_inputs_are_rounded_with_one_notice(job_file):
    loaded = load_job(job_file("e5m2", x=X * [1.1, np.inf]))
    assert loaded.inputs["x"].ravel().tolist() == [1, np.inf]
    (notice,) = loaded.notices
    assert "rounded 1 of 2 values of x to e5m2" in notice


@pytest.mark.parametrize(
    ("dtype", "arrays", "message"),
    [
        ("int8", {}, "'x' is missing"),
        ("int8", {"X": X}, "'X' is not used.*did you mean 'x'"),
        ("int8", {"x": X, "prior": X}, "only when beta is not 0"),
        ("int8", {"x": X[0]}, r"has shape \[1, 1, 2\], but the job needs \[1, 1, 1, 2\]"),
        ("int8", {"x": X * 100}, r"200 at \[0, 0, 0, 1\] is not an int8"),
        ("int8", {"x": X / 2}, "0.5 at .* is not an int8"),
        ("int8", {"x": X * np.nan}, "nan at .* is not an int8"),
        ("int8", {"x": X > 1}, "holds bool"),
        ("int8", {"x": X.astype(object)}, "holds object"),
        ("bf16", {"x": X, "expect": X + 0.001}, "'expect': 1.001 at .* is not exact in bfloat16"),
        ("bf16", {"x": X.astype(ml_dtypes.bfloat16)}, "save as float32"),
        ("e4m3", {"x": X.astype(ml_dtypes.float8_e4m3fn)}, "save as float32"),
        ("e5m2", {"x": X.astype(ml_dtypes.float8_e5m2)}, "save as float32"),
    ],
)
def test_bad_arrays_are_refused(job_file, dtype, arrays, message):
    with pytest.raises(JobError, match=rf"job\.toml: tensors: .*job\.npz: .*{message}"):
        load_job(job_file(dtype, **arrays))


def test_a_huge_array_is_refused_from_its_header(job_file):
    path = job_file()
    with zipfile.ZipFile(path.with_suffix(".npz"), "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    with pytest.raises(JobError, match=r"has shape \[1000000000000000\]"):
        load_job(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_refused_or_still_right(job_file, save):
    path = job_file()
    tensors = path.with_suffix(".npz")
    save(tensors, x=X)
    data = tensors.read_bytes()
    for place in range(0, len(data), 2):
        tensors.write_bytes(data[:place])
        with pytest.raises(JobError, match=r"job\.npz"):
            load_job(path)
        tensors.write_bytes(data[:place] + bytes([data[place] ^ 0x41]) + data[place + 1 :])
        try:
            assert np.array_equal(load_job(path).inputs["x"], X)
        except JobError as error:
            assert "job.npz" in str(error)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "missing key 'op'"),
        (b"size = [1, ", "not valid TOML"),
        (b"n = 1\nn = 2\n", "not valid TOML.*line 2"),
        (b"n = " + b"[" * 5000, "not valid TOML"),
        (b"n = " + b"9" * 5000, "not valid TOML"),
        (b'op = "transpose"\nn = 2024-01-01', "n: must be a number"),
        (b"[job]\nn = 1", r"no \[table\]"),
        (KEYS.encode("utf-16"), "not UTF-8"),
        (b"#" * (2**20 + 1), "larger than 1 MiB"),
        (KEYS.encode() + b'dtype = "int8"\ntensors = 3', "tensors: must be the path"),
        (KEYS.encode() + b'dtype = "int8"\ntensors = "."', "tensors: .* is a directory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_job_files_are_refused(tmp_path, data, message):
    (tmp_path / "job.toml").write_bytes(data)
    with pytest.raises(JobError, match=rf"job\.toml: .*{message}"):
        load_job(tmp_path / "job.toml")


def test_a_directory_is_no_job_file(tmp_path):
    with pytest.raises(JobError, match="is a directory"):
        read_job(tmp_path)
