"""Randomises one job key at a time, from the usual values, a test's own, and what the device allows."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from convdv_golden import DType, Op, known_keys, located, suggestion

from ..core.device import Device
from ..core.errors import note
from ..core.job_options import random_options, use_options_of
from ..core.limits import usual_spelling, without_unlisted
from ..core.opt_in import OPT_IN_KEYS, Limits, allows, full_limits, listed_integers, plain_limits, takes_add

T = TypeVar("T")
Keys = dict[str, Any]
# What a device that does not list one of these keys takes, where a test offers it among others.
_DEFAULTS = {"dims": 2, "groups": 1, "split_k": 1, "layout": "nchw", "filter_layout": "nchw", "out_layout": "nchw"}
OPT_IN = "opt_in"  # a constraint: draw the opt-in keys for a device with `plain_jobs` too


class ConstraintError(Exception):
    """These choices lead to no job that the device takes. Another try may."""


class UsualTypes(list[str]):
    """A test's types, among which int8 also stands for the other integer widths that a device lists."""


def around(*widths: int) -> list[int]:
    """Each width, and the numbers on either side of it."""
    return [width + offset for width in widths for offset in (-1, 0, 1) if width + offset > 0]


def _listed(wanted: Any) -> Sequence[Any]:
    return wanted if isinstance(wanted, list | range) else [wanted]


def limits_for(device: Device, constraints: Mapping[str, Any]) -> Limits | None:
    """A device with `plain_jobs` gets the jobs of one without limits, unless a test asks for more."""
    asks = any(_listed(constraints.get(OPT_IN))) or bool(constraints.keys() & OPT_IN_KEYS)
    asks = asks or Op.ADD in _listed(constraints.get("op"))
    asks = asks or any(it not in DType.known() for it in _listed(constraints.get("dtype", [])))
    return full_limits(device.limits) if asks else plain_limits(device.limits)


@dataclass(frozen=True)
class Randomizer:
    """In `constraints`, a list or range holds a key's choices, and anything else is its one value."""

    rng: np.random.Generator
    device: Device
    constraints: Mapping[str, Any]

    @cached_property
    def limits(self) -> Limits | None:
        return limits_for(self.device, self.constraints)

    def plain(self, name: str) -> "Randomizer":
        """For a key that `plain_jobs` leaves free, whatever its limit says."""
        if plain_limits(self.device.limits) is self.limits:
            return self
        return replace(self, constraints={key: it for key, it in self.constraints.items() if key == name})

    def chance(self, rate: float) -> bool:
        return bool(self.rng.random() < rate)

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self.rng.integers(len(choices)))]

    def key(self, name: str, usual: Sequence[T]) -> T:
        """Repeat a value in `usual` to make it likelier."""
        choices: Sequence[T] = usual
        if name in self.constraints:
            choices = (
                self.constraints[name] if isinstance(self.constraints[name], list | range) else [self.constraints[name]]
            )
        if not choices:
            raise ConstraintError(f"{name}: the test gives no value")
        if self.limits is not None and name not in self.limits and (name in self.constraints or name == "dims"):
            choices = [value for value in choices if value == _DEFAULTS.get(name)] or choices
        if (allowed := (self.limits or {}).get(name)) is not None:
            constraints, choices = choices, [value for value in choices if allows({name: allowed}, name, value)]
            if name not in self.constraints:
                choices += _also_worth_drawing(name, allowed, choices)
        if not choices:
            listed = ", ".join(map(str, dict.fromkeys(constraints)))
            raise ConstraintError(f"{name}: the test wants {listed}, which the device does not take")
        return self.one_of(choices)

    def dtype(self, name: str, usual: Sequence[DType]) -> DType:
        """A registered format has no tests of its own, so it joins the usual types of its kind."""
        kinds, listed = {dtype.is_float for dtype in usual}, (self.limits or {}).get("dtype") or ()
        registered = [it for it in DType.known()[len(DType) :] if it in listed and it.is_float in kinds]
        widths = [it for it in listed_integers(self.limits, "dtype") if it not in DType.known()]
        rand, wanted = self, self.constraints.get(name)
        if isinstance(wanted, UsualTypes):
            rand = replace(self, constraints={**self.constraints, name: [*wanted, *widths * wanted.count("int8")]})
        others = [*registered, *(widths if False in kinds else ())]
        drawn = rand.key(name, [*usual, *(it for it in others if name == "dtype" and it not in usual)])
        if drawn in DType.known():
            return DType(drawn)
        with located(name):
            return DType(known_keys()[name].read(drawn))

    def count(self, name: str) -> int:
        """1, a few, or either side of one of the device's widths."""
        edges = around(*self.device.edges, 2 * max(self.device.edges))
        return self.key(name, self.one_of([[1], range(2, 8), edges, edges, range(8, 40)]))


def _also_worth_drawing(name: str, allowed: Collection[Any], usual: Collection[Any]) -> list[Any]:
    """A range's ends, and every number of a list. Other types, operations and ranks have tests of their own."""
    if isinstance(allowed, range):
        return [*allowed[:1], *allowed[-2:]]
    others = [value for value in allowed if value not in usual]
    return [value for value in others if not usual or (name != "dims" and not isinstance(value, str | bool))]


@dataclass(frozen=True)
class Jobs:
    """A kind of random job."""

    keys: Callable[[Randomizer], Keys]
    constraints: Mapping[str, Any]

    def as_typed(self, where: str) -> "Jobs":
        """For a user's test: names may be spelt as in a job file."""
        constraints = {
            key: usual_spelling(key, value if isinstance(value, list | range | Set | np.ndarray) else [value], where)
            for key, value in self.constraints.items()
        }
        return replace(self, constraints=constraints)

    def note_unknown_keys(self, device: Device, where: str) -> None:
        constraints, additions = self.constraints, use_options_of(device)
        ops = constraints["op"] if isinstance(constraints["op"], list) else [constraints["op"]]
        known = [key for op in Op.known() if op in ops for key in op.operation.keys if key not in ("seed", "compare")]
        known += additions.options if additions else ()
        for key in sorted(constraints.keys() - {*known, OPT_IN, "dims", "channels_per_group", "filters_per_group"}):
            note(f"{where}: '{key}' is no key of {', '.join(ops)}, and is ignored{suggestion(key, known)}")

    def note_what_is_refused(self, device: Device, where: str) -> None:
        for key, allowed in (limits_for(device, self.constraints) or {}).items():
            if allowed is not None and key != "clamp" and isinstance(values := self.constraints.get(key), list):
                refused = [str(value) for value in dict.fromkeys(values) if not allows({key: allowed}, key, value)]
                if 0 < len(refused) < len(set(values)):
                    note(f"{where}: the device's limits leave out {key} = {', '.join(refused)}")

    def has_op_of(self, device: Device) -> bool:
        allowed = (full_limits(device.limits) or {}).get("op")
        return any(
            takes_add(device.limits) if op == Op.ADD and Op.ADD.is_built_in else allowed is None or op in allowed
            for op in _listed(self.constraints["op"])
        )

    def draw(self, rand: Randomizer) -> Keys:
        keys = self._built_in_keys(rand)
        return keys | random_options(rand.device, keys["op"], self.constraints, rand.rng)

    def _built_in_keys(self, rand: Randomizer) -> Keys:
        rand = replace(rand, constraints=self.constraints)
        keys, limits = self.keys(rand), rand.limits
        if limits is None or plain_limits(rand.device.limits) is None:
            return keys
        # Where the device does not list these, they follow `layout`, if the test allows that.
        following = {
            name
            for name in ("filter_layout", "out_layout")
            if isinstance(self.constraints.get(name), list) and keys.get("layout") in self.constraints[name]
        }
        return without_unlisted(limits, keys, self.constraints.keys() - following)
