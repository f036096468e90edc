"""Finds which of a case's stalls, and of the buses' other behaviours, its failure needs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from convdv.core.results import Result
from convdv.core.timing import CHANNELS, BusTiming
from convdv.device.base import ports_of
from convdv.ports.behaviours import in_words

from .trial import Trial

_SETTINGS = (
    ("min_latency", "max_latency"),
    *((channel,) for channel in CHANNELS),
    *((name,) for name in ("in_flight", "reorder", "ready_waits", "junk", "bandwidth")),
)
_STREAMS = {"r": "the inputs", "w": "the outputs"}


def with_fewest_stalls(trial: Trial, result: Result, work: Path) -> tuple[Trial, Result]:
    """Take each setting away once, and keep only those without which the job passes or fails in another way."""
    assert result.failure
    signature, settings = result.failure.signature, list(unusual_settings(trial.case.conditions.timing))
    everything = [tuple(name for names in settings for name in names)] if len(settings) > 1 else []
    for names in (*everything, *settings):
        conditions = trial.case.conditions
        defaults: dict[str, Any] = {name: getattr(BusTiming(), name, False) for name in names}
        timing = replace(conditions.timing, **defaults)
        if timing != conditions.timing:
            calmer = trial._replace(case=replace(trial.case, conditions=replace(conditions, timing=timing)))
            results = calmer.run(work)
            if calmer.failed(results) and results[-1].failure and results[-1].failure.signature == signature:
                trial, result = calmer.pinned(results), results[-1]
    return trial, result


def needed_stalls(trial: Trial) -> str | None:
    """Describe the timing of a trial from which all that its failure does not need has been taken away."""
    timing, ports = trial.case.conditions.timing, ports_of(trial.sim_config.load_device())
    words = {
        "min_latency": f"a read latency of {timing.min_latency} to {timing.max_latency} cycles",
        "in_flight": f"at most {timing.in_flight} bursts in flight",
        "bandwidth": f"at most {timing.bandwidth} bytes a cycle",
        "reorder": "read data of different IDs out of order",
        "ready_waits": "a ready that waits for its valid",
        "junk": "junk on data that is not valid",
        **in_words(ports.kinds, timing),
    }
    for channel, stall in zip(CHANNELS, timing.stalls, strict=True):
        what = f"a steady pace of one beat in {stall.period:,}" if stall.period > 1 else "stalls"
        words[channel] = f"{what} on {channel.upper() if ports.has_memory else _STREAMS.get(channel, channel)}"
    needs = [words[names[0]] for names in unusual_settings(timing)]
    return f"{' and '.join(needs)}; it does not fail this way without" if needs else None


def unusual_settings(timing: BusTiming) -> Iterator[tuple[str, ...]]:
    """Yield the names of the settings that differ from the default. Those that change only together come as one."""
    for names in _SETTINGS:
        if any(getattr(timing, name) != getattr(BusTiming(), name) for name in names):
            yield names
    for name, _ in timing.behaviours:
        yield (name,)
