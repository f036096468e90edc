"""The built-in operations. Each module holds one's keys, defaults, tensors, rules, arithmetic and bound."""

from convdv_golden.job import register_operation

from .add import Add
from .conv import Dgrad, Fprop, Wgrad
from .pool import PoolBackward, PoolForward
from .transpose import Transpose

for _operation in (Fprop, Dgrad, Wgrad, PoolForward, PoolBackward, Transpose, Add):
    register_operation(_operation)
