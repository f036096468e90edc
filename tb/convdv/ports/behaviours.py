"""Lets a device's buses draw their behaviours for a job, and puts those into words."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from convdv.core.errors import SetupError, suggest
from convdv.core.timing import DEEP_IN_FLIGHT, USUAL_IN_FLIGHT, BusTiming, Delays

from .base import Behaviour, Port
from .builtin import BUSES

Kinds = Sequence[type[Port]]


def behaviours_of(kinds: Iterable[type[Port]]) -> dict[str, Behaviour]:
    """Return the behaviours of these classes of port, by name."""
    return {behaviour.name: behaviour for kind in kinds for behaviour in kind.behaviours}


_BUILT_IN = behaviours_of(BUSES)


def timing_on(kinds: Kinds, timing: BusTiming, waived: Collection[str] = ()) -> BusTiming:
    """Return the timing with the behaviours that these ports get: drawn if they are still to be, and not waived."""
    own = behaviours_of(kinds)
    if timing.behaviour_seed is not None:
        timing = _with_drawn(list(own.values()), timing, np.random.default_rng(timing.behaviour_seed))
    known = _BUILT_IN | own
    for name, value in timing.behaviours:
        if name not in known:
            raise SetupError(f"BusTiming has no setting '{name}', nor has any bus{suggest(name, known)}")
        if known[name].values and value not in known[name].values:
            raise SetupError(f"BusTiming: {name} must be one of {', '.join(known[name].values)}, not {value!r}")
    kept = tuple((name, value) for name, value in timing.behaviours if name in own and name not in waived)
    return timing if kept == timing.behaviours else replace(timing, behaviours=kept)


def with_delays(kinds: Kinds, timing: BusTiming) -> BusTiming:
    """Return the timing with the time that the ports' behaviours can cost under it."""
    delays = [kind.delays(timing) for kind in kinds]
    total = Delays(
        sum(delay.transfer for delay in delays),
        sum(delay.wait for delay in delays),
        sum(delay.register_access for delay in delays),
    )
    return timing if total == timing.delays else replace(timing, delays=total)


def in_words(kinds: Iterable[type[Port]], timing: BusTiming) -> dict[str, str]:
    """Describe each behaviour of these ports that is on in the timing, by its name."""
    return {
        name: behaviour.words.format(timing.behaviour(name))
        for name, behaviour in behaviours_of(kinds).items()
        if timing.behaviour(name)
    }


def _with_drawn(behaviours: Sequence[Behaviour], timing: BusTiming, rng: np.random.Generator) -> BusTiming:
    switched_on = [behaviour for behaviour in behaviours if rng.random() < behaviour.chance]
    drawn: dict[str, bool | str] = {}
    for behaviour in switched_on:
        if behaviour.suits(timing):
            drawn[behaviour.name] = behaviour.values[rng.integers(len(behaviour.values))] if behaviour.values else True
    in_flight = timing.in_flight
    if in_flight == USUAL_IN_FLIGHT and rng.random() < 0.5:
        in_flight = DEEP_IN_FLIGHT
    chosen = drawn | dict(timing.behaviours)  # what a test has set itself stays
    return replace(timing, behaviours=tuple(chosen.items()), in_flight=in_flight, behaviour_seed=None)
