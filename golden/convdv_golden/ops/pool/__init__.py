"""Max and average pooling, forward and backward."""

from .job import PoolJob
from .on_arrays import avg_pool, avg_pool_backward, max_pool, max_pool_backward
from .operations import PoolBackward, PoolForward

__all__ = ["PoolBackward", "PoolForward", "PoolJob", "avg_pool", "avg_pool_backward", "max_pool", "max_pool_backward"]
