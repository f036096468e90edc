"""The operations that this process knows, and their keys."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from convdv_golden.errors import JobError

from .job import Op, Operation, RegisteredJob
from .keys import Key, keys_of

OperationClass = TypeVar("OperationClass", bound=type[Operation[Any]])


def register_operation(operation: OperationClass) -> OperationClass:
    """Make an operation's `name` an `op` that jobs, job files and limits take. It serves as a class decorator.

    Args:
        operation: A subclass of `Operation`. Its name may be registered again, unless it is built in.

    Returns:
        The same class.
    """
    if not (isinstance(operation, type) and issubclass(operation, Operation) and hasattr(operation, "name")):
        raise JobError(f"register_operation takes a subclass of Operation that has a name, not {operation!r}")
    if fault := _fault_of(operation):
        raise JobError(f"operation {operation.name}: {fault}")
    Op._define(operation.name, operation())
    return operation


def known_keys() -> Mapping[str, Key]:
    """Return the keys of every operation by name, those that users registered included.

    Where operations define one name differently, the definition is that of the first.
    """
    return _keys_of_all(*(op.operation for op in Op.known()))


@cache
def _keys_of_all(*operations: Operation[Any]) -> Mapping[str, Key]:
    keys: dict[str, Key] = {}
    for operation in operations:
        for name, key in operation.keys.items():
            keys.setdefault(name, key)
    return keys


def _fault_of(operation: type[Operation[Any]]) -> str | None:
    """Return what is wrong with an operation that is being registered, or None."""
    if operation.compute is Operation.compute:
        return "must define compute"
    class_keys = keys_of(operation.job_class)
    missing = [name for name in class_keys if name not in operation.keys]
    if operation.job_class is not RegisteredJob:  # a class of its own may have fields that only hold their defaults
        missing = [name for name in missing if class_keys[name].default is None]
    if missing:
        return f"its keys lack {', '.join(missing)}; start from Operation.keys"
    for name, key in operation.keys.items():
        if not isinstance(key, Key):
            return f"key '{name}' must be a Key, not {key!r}"
        if name not in class_keys and operation.job_class.has_name(name):
            return f"the name '{name}' is taken, and cannot be a key"
    return None
