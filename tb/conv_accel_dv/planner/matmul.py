"""Plans matrix products, which are what the engine computes: only the strides depend on the job."""

from collections.abc import Iterator, Mapping

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Launch
from conv_accel_dv.driver.nests import Access, Loop
from conv_accel_dv.driver.views import View
from convdv_golden import DType, MatmulJob

from .choice import Chooser
from .requant import weighted_epilogue
from .tiling import Product, matmul_launches


def matmul_launch(job: MatmulJob, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Launch:
    """Return the launch of a batch of products.

    Each matrix of w is a group, and the rows of x that it multiplies are the group's pixels. The device gives each
    group channels of its own. So where they share a bias or scales, the launch has one group, and is repeated.
    """
    epilogue = weighted_epilogue(job, addresses)
    repeats = job.w_matrices if epilogue.channel_arrays else 1
    groups = job.w_matrices // repeats
    stacked = job.batch // job.w_matrices  # the matrices of x and y in a group

    def matrices(view: View, lines: int, depth: int, is_by_line: bool, in_a_group: int) -> Access:
        """Return dense matrices, in which either each line or each place along the depth is a run of memory."""
        element = view.dtype.size
        line_stride, depth_stride = (depth * element, element) if is_by_line else (element, lines * element)
        matrix_bytes = lines * depth * element
        line_loops = (Loop(lines, line_stride), Loop(in_a_group, matrix_bytes))
        return Access(view, line_loops, (Loop(depth, depth_stride),), Loop(groups, in_a_group * matrix_bytes))

    x = matrices(_view(addresses["x"], job.dtype, job.x_zero), job.m, job.k, not job.x_transposed, stacked)
    w = matrices(_view(addresses["w"], job.w_dtype, job.w_zero), job.n, job.k, job.w_transposed, 1)
    y = matrices(_view(addresses["out"], job.out_dtype), job.m, job.n, True, stacked)
    choices = (
        launch
        for by_pixel in _ways_to_read(x)
        for by_channel in _ways_to_read(w)
        for launch in matmul_launches(Product(by_pixel, by_channel, job.k, y), epilogue, geometry)
    )
    return choose(choices, geometry)._replace(repeats=repeats)


def _view(address: int, dtype: DType, zero: int = 0) -> View:
    return View(address, dtype, outer_stride=0, block_stride=dtype.size, zero=zero)


def _ways_to_read(operand: Access) -> Iterator[Access]:
    """Yield the operand as it is and, if its lines are no runs of memory, with its two walkers exchanged."""
    yield operand
    if operand.channels[0].stride != operand.view.dtype.size:
        yield operand._replace(pixels=operand.channels, channels=operand.pixels, transposed=True)
