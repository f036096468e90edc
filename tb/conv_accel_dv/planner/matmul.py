"""Plans matrix products, which are what the engine computes: only the strides depend on the job."""

from collections.abc import Iterable, Iterator, Mapping

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Launch
from conv_accel_dv.driver.nests import Access, Loop
from conv_accel_dv.driver.views import WORD_BYTES, View
from convdv_golden import DType, MatmulJob

from .choice import Chooser
from .requant import weighted_epilogue
from .tiling import Product, matmul_launches, with_roomy_slots

_SHORT_RING = 3  # slots of the row buffer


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
    choices = matmul_launches(Product(x, w, job.k, y), epilogue, geometry, choose.is_thorough)
    return choose(_with_short_rings(choices, geometry), geometry)._replace(repeats=repeats)


def _view(address: int, dtype: DType, zero: int = 0) -> View:
    return View(address, dtype, outer_stride=0, block_stride=dtype.size, zero=zero)


def _with_short_rings(launches: Iterable[Launch], geometry: Geometry) -> Iterator[Launch]:
    """Yield the launches and, of those whose columns come in short bursts, also one with a short ring of rows.

    The feed cannot start without its first columns, and they lose the race for the bus to rows in long bursts.
    """
    for launch in launches:
        yield launch
        assert launch.col_operand
        traffic = launch.col_operand.traffic
        if launch.row_operand.panels == 1 and traffic.bursts * geometry.burst_beats > traffic.beats:
            slot_words = launch.chunk * launch.row_operand.access.pitch // WORD_BYTES
            yield from with_roomy_slots(launch, [geometry.row_words // _SHORT_RING // slot_words], geometry)
