"""Small networks, run layer by layer in device memory."""

from random import Random

from convdv.device.base import Device
from convdv.stimulus.generator import draw_job
from convdv.stimulus.kinds import conv_jobs, pool_jobs
from convdv.stimulus.operation import Keys
from convdv.testlib import needs
from convdv.testlib.chains import ChainTest
from convdv_golden import Job, Layout, Node, PoolJob, edit_job, make_job

_SMALL_WINDOWS = {"filter": [1, 2, 3], "stride": [1, 1, 2], "dilation": 1, "pad": [0, 1], "dims": 2}


def _shape_after(job: Job) -> Keys:
    """Return the keys of a job that reads this one's result."""
    images, channels, *size = job.plain.result.shape
    return {"n": images, "c": channels, "size": size}


def _on_result_of(job: Job) -> Keys:
    """Return the same as constraints, in which each axis has a list of its own."""
    keys = _shape_after(job)
    return keys | {"size": tuple([size] for size in keys["size"])}


def _with_mask(pool: Job, **labels: str) -> dict[str, str]:
    if isinstance(pool, PoolJob) and pool.pool == "max":
        return labels | {"mask": "winners"}
    return labels


class InferenceChain(ChainTest):
    """Transpose, convolve with ReLU, pool, convolve and unpack, in int8, each on what the last left in memory."""

    length = 5
    _needs = (needs.memory,)

    def nodes(self, rng: Random, device: Device) -> list[Node]:
        packed = {"dtype": "int8", "layout": "nchw_vect_c", "out_layout": "nchw_vect_c", **_SMALL_WINDOWS}
        convs = conv_jobs(**packed, out_dtype="int8", alpha=2**-9, beta=0, size=range(6, 15))
        first = draw_job(convs.requiring(relu=True), rng, device)
        pools = pool_jobs(**packed, out_dtype="int8", halo_in=0, halo_out=0).preferring(requant=None)
        pool = draw_job(pools.requiring(**_on_result_of(first)), rng, device)
        second = draw_job(convs.requiring(**_on_result_of(pool)), rng, device)
        additions = first.additions
        images, channels, *size = first.inputs["x"].shape
        pack = make_job(additions, op="transpose", dtype="int8", n=images, c=channels, size=size)
        unpack = make_job(additions, op="transpose", dtype="int8", direction="backward", **_shape_after(second))
        return [
            Node(pack, {"out": "image"}),
            Node(first, {"x": "image", "out": "features"}),
            Node(pool, {"x": "features", "out": "pooled"}),
            Node(second, {"x": "pooled", "out": "scores"}),
            Node(unpack, {"x": "scores"}),
        ]


class TrainingStep(ChainTest):
    """Convolve, pool, and go back through both to dx and dw, in bfloat16, each on what is left in memory."""

    length = 5
    _needs = (needs.memory,)

    def nodes(self, rng: Random, device: Device) -> list[Node]:
        layout = rng.choice(list(Layout))
        same = {"dtype": "bfloat16", "layout": layout, "out_layout": layout, **_SMALL_WINDOWS}
        bare = conv_jobs(**same, out_dtype="bfloat16", alpha=1, beta=0, bias=False, relu=False, size=range(5, 12))
        conv = draw_job(bare, rng, device)
        pool = draw_job(pool_jobs(**same, **_on_result_of(conv), halo_in=0, halo_out=0, mask=True), rng, device)
        # The loss is half the sum of squares of the pooled values, so they are their own gradient.
        return [
            Node(conv, {"x": "image", "w": "filters", "out": "features"}),
            Node(pool, _with_mask(pool, x="features", out="pooled")),
            Node(edit_job(pool, op="pool_bwd"), _with_mask(pool, dy="pooled", out="gradient")),
            Node(edit_job(conv, op="conv_dgrad"), {"dy": "gradient", "w": "filters"}),
            Node(edit_job(conv, op="conv_wgrad"), {"dy": "gradient", "x": "image"}),
        ]
