"""Names the stage at fault, and records the waves around it."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.results import Failure
from convdv.device.debug_hooks import DebugHooks, Finding

from .trial import Trial
from .waves import Waves

_CYCLES_BEFORE, _CYCLES_AFTER = 2000, 200
_CYCLES_TO_SETTLE = 4000  # after a hung job's last bus handshake, the stages may still have work in hand


def probe(trial: Trial, failure: Failure, start_ps: int, debug_hooks: DebugHooks, work: Path) -> Finding | None:
    def run(plusargs: Sequence[str]) -> None:
        trial.run(work, plusargs=[*plusargs, f"+probe_from={start_ps}", "+convdv_no_waves"])

    if failure.kind == "assertion" and (stage := debug_hooks.stage_of(dict(failure.details)["in"])):
        return Finding(stage, "it holds the assertion", failure.cycle)
    if failure.kind == "stray_write" and debug_hooks.writing_stage:
        return Finding(debug_hooks.writing_stage, "it makes every write", failure.cycle)
    return (
        debug_hooks.probe(trial.case, failure, run, work)
        if trial.sim_config.probes and failure.kind == "mismatch"
        else None
    )


def record_waves(trial: Trial, start_ps: int, cycle: int, is_hang: bool, work: Path, target: Path) -> bool:
    """Only a window around the cycle, so that a long job still gives a small file."""
    start = start_ps // CLOCK_PERIOD_PS
    first, last = (
        max(start + max(cycle - _CYCLES_BEFORE, -20), 0),
        start + cycle + (_CYCLES_TO_SETTLE if is_hang else _CYCLES_AFTER),
    )
    trial = trial._replace(sim_config=replace(trial.sim_config, waves=True))
    trial.run(work, plusargs=[f"+convdv_waves_from={first}", f"+convdv_waves_until={last}"])
    if recorded := (work / "waves.fst").exists():
        shutil.move(work / "waves.fst", target)
    return recorded


def stuck_handshakes(waves: Waves, debug_hooks: DebugHooks, cycle: int) -> Finding | None:
    """A stall backs up against the flow, so the last handshake that is stuck is nearest to the cause."""
    cycles = range(cycle + _CYCLES_TO_SETTLE - _CYCLES_AFTER, cycle + _CYCLES_TO_SETTLE)
    stuck = [
        one
        for one in debug_hooks.handshakes
        if one.valid in waves and one.ready in waves
        if all(waves.value(one.valid, at) and not waves.value(one.ready, at) for at in cycles)
    ]
    if not stuck:
        return None
    text = f"offered and never taken: {'; '.join(one.name for one in reversed(stuck))}"
    return Finding(stuck[-1].stage, text, cycle, stuck[-1].ready)


def state_at_hang(waves: Waves, debug_hooks: DebugHooks, cycle: int) -> list[tuple[str, str]]:
    """Lines of the report: each stage's state, and what the queues hold, once the device has come to rest."""
    end = cycle + _CYCLES_TO_SETTLE - 1

    def shown(signal: str) -> str:
        if signal not in waves:
            return "not in the waves"
        values = [waves.value(signal, at) for at in range(end - _CYCLES_AFTER, end + 1)]
        return ("unknown" if values[-1] is None else f"{values[-1]:,}") + " (changing)" * (len(set(values)) > 1)

    def stage_line(stage: str, signals: Sequence[str]) -> str:
        levels = zip(*(signal.split(".")[:-1] for signal in signals), strict=False)
        scope = list(takewhile(lambda names: len(set(names)) == 1, levels))  # which they share
        return f"{stage}: " + ", ".join(f"{'.'.join(it.split('.')[len(scope) :])} = {shown(it)}" for it in signals)

    states = [stage_line(stage, signals) for stage, signals in debug_hooks.states.items()]
    levels = {name: shown(signal) for name, signal in debug_hooks.queues.items()}
    queues = [f"{name}: {level}" for name, level in levels.items() if level != "0"]
    if empty := [name for name, level in levels.items() if level == "0"]:
        queues.append(f"empty: {'; '.join(empty)}")
    labelled = (("state", states), ("queues", queues))
    return [("" if number else label, text) for label, texts in labelled for number, text in enumerate(texts)]
