"""The built-in operations. Each is one module or package, with its job class, keys, tensors, rules and arithmetic.

The other modules here hold what several operations share.
"""

from convdv_golden.jobs.registry import register_operation

from .add import Add
from .conv import Dgrad, Fprop, Wgrad
from .matmul import Matmul
from .pool import PoolBackward, PoolForward
from .transpose import Transpose

for _operation in (Fprop, Dgrad, Wgrad, PoolForward, PoolBackward, Transpose, Add, Matmul):
    register_operation(_operation)
