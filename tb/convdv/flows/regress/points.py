"""Chooses the configurations and points of the design space on which a suite's runs take place."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import Point, Value
from convdv.device.adapter import adapter_faults
from convdv.run.points import check_point

from .plan import Entry, Suite

_MOST_TRIES = 1000


def config_for(suite: Suite, sources: SimConfig) -> str:
    """Return the configuration with the most runs, among those that can take the command's parameters."""
    runs = Counter[str]()
    for entry in suite.entries:
        for config in entry.configs:
            runs[config] += len(entry.tests) * entry.seeds
    ranked = [config for config, _ in runs.most_common()] or [sources.config]
    for config in ranked:
        if not replace(sources, config=config).parameter_refusal():
            return config
    return ranked[0]  # whose refusal the user then gets


def on_one_config(suite: Suite, config: str) -> Suite:
    """Return the suite with all its runs on one configuration, and no parameters drawn."""
    return suite._replace(entries=tuple(entry._replace(configs=(config,), random_params=0) for entry in suite.entries))


def designs(entry: Entry, sources: SimConfig, rng: np.random.Generator) -> Iterator[SimConfig]:
    """Yield what an entry's tests run on. The command's point goes over the entry's, and both over what is drawn."""
    given = sources.point if entry.memory == "hdl" else Point(sources.point.parameters)
    for config in entry.configs:
        fixed = replace(sources, config=config, memory=entry.memory, sim=entry.sim, point=given.over(entry.point))
        drawn = [_with_random_parameters(fixed, rng) for _ in range(entry.random_params)]
        for design in drawn or [fixed]:
            if design.point:
                check_point(design)
            yield design


def _with_random_parameters(fixed: SimConfig, rng: np.random.Generator) -> SimConfig:
    device = replace(fixed, point=Point()).load_device()
    for _ in range(_MOST_TRIES):
        with adapter_faults(fixed.device):
            values = device.random_parameters(rng)
            if not (values and isinstance(values, Mapping)):
                raise SetupError("random_params: the adapter needs a `random_parameters(self, rng)` that gives a dict")
            drawn = Point(tuple((name, _python_value(value)) for name, value in values.items()))
        design = replace(fixed, point=fixed.point.over(drawn))
        refusal = design.parameter_refusal()
        if not refusal:
            return design
    raise SetupError(f"random_params: the adapter refused {_MOST_TRIES:,} draws in a row; the last was {refusal}")


def _python_value(value: Value | np.generic) -> Value:
    return cast(Value, value.item()) if isinstance(value, np.generic) else value
