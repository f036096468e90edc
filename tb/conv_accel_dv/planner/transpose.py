"""Plans the packing of channels, or of images, into words, and their unpacking."""

from collections.abc import Mapping

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Arithmetic, EngineOp, Epilogue, Launch
from conv_accel_dv.driver.nests import Access, Loop
from conv_accel_dv.driver.views import WORD_BYTES, View, ceil_div
from convdv_golden import DType, TransposeJob

from .choice import Chooser
from .lanes import lane_launches


def transpose_launch(job: TransposeJob, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Launch:
    """Return the one launch of a transpose. Its channels are whichever axis is packed."""
    height, width = job.size
    packs = job.direction == "forward"
    per_word = WORD_BYTES // job.dtype.size
    plane_bytes = height * width * job.dtype.size
    image_bytes = job.c * plane_bytes
    nchw_address = addresses["x" if packs else "out"]
    if job.vector == "c":
        outer, channels = job.n, job.c
        nchw = View(nchw_address, job.dtype, outer_stride=image_bytes, block_stride=plane_bytes)
    else:
        outer, channels = job.c, job.n
        nchw = View(nchw_address, job.dtype, outer_stride=plane_bytes, block_stride=image_bytes)
    words = ceil_div(channels, per_word)
    word_plane_bytes = height * width * WORD_BYTES
    packed = View(addresses["out" if packs else "x"], job.dtype, words * word_plane_bytes, word_plane_bytes, per_word)

    def by_pixel(view: View, count: int) -> Access:
        pixel_bytes = view.block * view.dtype.size
        pixels = (Loop(width, pixel_bytes), Loop(height, pixel_bytes * width), Loop(outer, view.outer_stride))
        return Access(view, pixels, (Loop(count, channels=1),))

    copies_bits = job.alpha == 1 and job.beta == 0
    epilogue = Epilogue() if copies_bits else Epilogue(Arithmetic.SCALE, job.dtype, job.alpha, job.beta, truncate=True)
    if not packs:
        op = EngineOp.COPY
        source = by_pixel(packed, channels)
        result = by_pixel(nchw, channels)
    elif copies_bits:
        op = EngineOp.PACK
        source = by_pixel(nchw, channels)
        result = by_pixel(packed._replace(dtype=DType.INT32, block=1), words)
    else:
        op = EngineOp.COPY
        # The unused lanes count as padding, so that nothing past the tensor is read.
        every_lane = Loop(words * per_word, channels=1, axis=0, step=1)
        source = by_pixel(nchw, channels)._replace(channels=(every_lane,), extent=(channels, 1, 1))
        result = by_pixel(packed, words * per_word)
    launch = choose(lane_launches(op, source, None, result, epilogue, geometry), geometry)
    return launch._replace(live_cols=channels, zero_tail=True)
