"""The probes' idea of a launch's matrices agrees with the golden model, without a simulator."""

import numpy as np
import pytest

from conv_accel_dv import ConvAccel
from conv_accel_dv.planner import plan
from conv_accel_dv.probes.lookup import MemoryImage, find_focus, line_of
from convdv import Case
from convdv.core.cases import Conditions
from convdv_golden import compute, decode, element_offset, make_job, random_inputs

ADDRESSES = {"x": 0x1000, "w": 0x9000, "out": 0x20000}


@pytest.mark.parametrize("layout", ["nchw", "nhwc", "nchw_vect_c", "nc32hw32"])
def test_the_lines_at_a_focus_give_its_element(layout):
    job = make_job(op="conv_fprop", n=2, c=10, k=6, groups=2, size=[4, 5], filter=3, pad=1, dtype="int8", layout=layout)
    inputs = random_inputs(job, np.random.default_rng(1))
    device = ConvAccel("tiny", ConvAccel.rtl_folder)
    image = MemoryImage(Case("job", job, inputs, conditions=Conditions(addresses=ADDRESSES)), device)
    (launch,) = plan(job, ADDRESSES, device.geometry)
    expected = compute(job, inputs)["out"]

    for index in ((0, 0, 0, 0), (1, 2, 1, 3), (1, 5, 3, 4)):
        focus = find_focus(launch, ADDRESSES["out"] + element_offset(job.result, index))
        row = line_of(launch.row_operand.access, image, focus.group, focus.row, launch.depth)
        col = line_of(launch.col_operand.access, image, focus.group, focus.col, launch.depth)
        assert decode(row.bits, row.dtype).astype(int) @ decode(col.bits, col.dtype) == expected[index]
    assert find_focus(launch, ADDRESSES["x"]) is None
