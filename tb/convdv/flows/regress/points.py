"""The configurations and points of the design space on which a suite's runs take place."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import Point
from convdv.device.adapter import adapter_faults
from convdv.run.points import check_point

from .plan import Entry, Suite

_MOST_TRIES = 1000


def config_for(suite: Suite, sources: SimConfig) -> str:
    """Of the configurations that can take the command's parameters, the one with the most runs."""
    runs = Counter[str]()
    for entry in suite.entries:
        runs.update(dict.fromkeys(entry.configs, len(entry.tests) * entry.seeds))
    ranked = [config for config, _ in runs.most_common()] or [sources.config]
    return next((it for it in ranked if not replace(sources, config=it).parameter_refusal()), ranked[0])


def on_one_config(suite: Suite, config: str) -> Suite:
    return suite._replace(entries=tuple(it._replace(configs=(config,), random_params=0) for it in suite.entries))


def designs(entry: Entry, sources: SimConfig, rng: np.random.Generator) -> Iterator[SimConfig]:
    """The command's point goes over the entry's, and both over what is drawn."""
    given = sources.point if entry.memory == "hdl" else Point(sources.point.parameters)
    for config in entry.configs:
        fixed = replace(sources, config=config, memory=entry.memory, sim=entry.sim, point=given.over(entry.point))
        for design in [_drawn(fixed, rng) for _ in range(entry.random_params)] or [fixed]:
            if design.point:
                check_point(design)
            yield design


def _drawn(fixed: SimConfig, rng: np.random.Generator) -> SimConfig:
    device = replace(fixed, point=Point()).load_device()
    for _ in range(_MOST_TRIES):
        with adapter_faults(fixed.device):
            values = device.random_parameters(rng)
            if not (values and isinstance(values, Mapping)):
                raise SetupError("random_params: the adapter needs a `random_parameters(self, rng)` that gives a dict")
            point = Point(tuple((name, it.item() if isinstance(it, np.generic) else it) for name, it in values.items()))
        design = replace(fixed, point=fixed.point.over(point))
        if not (cause := design.parameter_refusal()):
            return design
    raise SetupError(f"random_params: the adapter refused {_MOST_TRIES:,} draws in a row; the last was {cause}")
