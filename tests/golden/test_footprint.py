"""What the model costs those who use it: memory, and imports."""

import subprocess
import sys
import tracemalloc

import pytest

from convdv_golden import compute, make_job
from golden.strategies import CONVS, inputs_of

SCRATCH_BYTES = 12 << 20


@pytest.mark.parametrize(
    "keys",
    [
        *({"op": op, "c": 16, "k": 16, "size": [200, 200], "filter": 7, "dtype": "int8"} for op in CONVS),
        *({"op": op, "c": 8, "k": 4, "size": [128, 128], "filter": 9, "dtype": "fp32"} for op in CONVS),
        *({"op": op, "c": 1, "k": 1, "size": [2, 2], "filter": 255, "pad": 254, "dtype": "fp32"} for op in CONVS),
        {"op": "pool_fwd", "pool": "max", "c": 8, "size": [262, 262], "filter": 255, "stride": 1, "dtype": "int8"},
        {"op": "pool_bwd", "pool": "avg", "c": 32, "size": [96, 96], "filter": 9, "stride": 1, "dtype": "bf16"},
    ],
    ids=lambda keys: "-".join(str(keys[name]) for name in ("op", "dtype", "filter")),
)
def test_peak_memory_is_a_small_multiple_of_the_tensors(keys):
    job = make_job(n=1, **keys)
    inputs = inputs_of(job)
    tracemalloc.start()
    try:
        results = compute(job, inputs)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 3 * sum(array.nbytes for array in (*inputs.values(), *results.values())) + SCRATCH_BYTES


def test_the_model_imports_nothing_of_the_bench():
    code = "import sys, convdv_golden; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "convdv_golden" in modules
    assert not {"convdv", "cocotb", "pyuvm", "rattler"} & set(modules)
