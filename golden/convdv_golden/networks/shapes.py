"""Settles the shapes of a model's inputs, from what the model declares and what the user gives."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from convdv_golden.errors import JobError, did_you_mean
from convdv_golden.networks.model import ModelTensor
from convdv_golden.numbers.formats import Arrays

Shape = tuple[int, ...]
Shapes = Mapping[str, Shape] | Shape | int | None  # one number is the batch of inputs that leave it open
Declared = Sequence[int | str | None] | None  # a name or None is a dynamic size; None for all, an unknown rank
Sample = Callable[[Mapping[str, ModelTensor]], Arrays]  # gives values for a model's inputs


def ones(inputs: Mapping[str, ModelTensor]) -> Arrays:
    """Return inputs that hold only ones."""
    return {name: np.ones(tensor.shape, tensor.dtype) for name, tensor in inputs.items()}


def input_shapes(declared: Mapping[str, Declared], given: Shapes, open_batch: int | None = None) -> dict[str, Shape]:
    """Return the shape of each input, by name. Sizes of one name must agree.

    `open_batch` is the first size of an input that has no shape in `given`, where the model leaves that size open.
    """
    if isinstance(given, int):
        open_batch = given
        given = None
    if isinstance(given, Mapping):
        declared, given = _with_named_sizes(declared, given)
    by_name = _by_name(list(declared), given)
    if open_batch:
        declared = {
            name: sizes if name in by_name else _with_batch(sizes, open_batch) for name, sizes in declared.items()
        }
    named_sizes: dict[str, int] = {}
    shapes = {}
    for name, sizes in declared.items():
        shapes[name] = _fitted(name, sizes, by_name[name]) if name in by_name else _fixed(name, sizes)
        for size, actual in zip(sizes or (), shapes[name], strict=False):
            if isinstance(size, str) and size.isidentifier() and named_sizes.setdefault(size, actual) != actual:
                raise JobError(f"input '{name}': the size '{size}' is {actual} here and {named_sizes[size]} before")
    return shapes


def _with_named_sizes(
    declared: Mapping[str, Declared], given: Mapping[str, Shape]
) -> tuple[dict[str, Declared], dict[str, Shape]]:
    """Put in the dynamic sizes that `given` names. Return the inputs' sizes, and what is left of `given`."""
    dynamic = {size for sizes in declared.values() for size in sizes or ()} - declared.keys()
    settled: dict[int | str | None, int] = {
        name: shape[0] for name, shape in given.items() if name in dynamic and len(shape) == 1
    }
    inputs = {name: sizes and [settled.get(size, size) for size in sizes] for name, sizes in declared.items()}
    return inputs, {name: shape for name, shape in given.items() if name not in settled}


def _with_batch(sizes: Declared, batch: int) -> Declared:
    """Return the sizes with `batch` as the first, if that is dynamic."""
    return [batch, *sizes[1:]] if sizes and not isinstance(sizes[0], int) else sizes


def _by_name(names: list[str], given: Mapping[str, Shape] | Shape | None) -> Mapping[str, Shape]:
    if given is None:
        return {}
    listed = ", ".join(f"'{name}'" for name in names) or "none"
    if not isinstance(given, Mapping):
        if len(names) != 1:
            raise JobError(f"the model has {len(names)} inputs ({listed}), so give them by name in an .npz")
        return {names[0]: given}
    for name in given:
        if name not in names:
            raise JobError(f"the model has no input '{name}', only {listed}{did_you_mean(name, names)}")
    return given


def _fixed(name: str, sizes: Declared) -> Shape:
    """Return the shape of an input that the user has given none for."""
    if sizes is None or not all(isinstance(size, int) for size in sizes):
        raise JobError(f"input '{name}' has the dynamic shape {_shown(sizes)}, so an input or a shape must settle it")
    return tuple(size for size in sizes if isinstance(size, int))


def _agrees(sizes: Declared, given: Shape) -> bool:
    if sizes is None:
        return True
    if len(sizes) != len(given):
        return False
    return all(size == actual for size, actual in zip(sizes, given, strict=True) if isinstance(size, int))


def _fitted(name: str, sizes: Declared, given: Shape) -> Shape:
    """Return the shape that the user has given for an input, if the model takes it."""
    if not _agrees(sizes, given):
        raise JobError(f"input '{name}' must have the shape {_shown(sizes)}, not {_shown(given)}")
    if 0 in given:
        raise JobError(f"input '{name}' is empty: its shape is {_shown(given)}")
    return tuple(map(int, given))


def _shown(sizes: Declared) -> str:
    return "[...]" if sizes is None else f"[{', '.join('?' if size in (None, '') else str(size) for size in sizes)}]"
