"""Reads from the waves of a hung job where it is stuck."""

from collections.abc import Sequence

from convdv.device.debug_hooks import DebugHooks, Finding, Handshake

from .handshakes import find_handshakes
from .report import Line
from .waves import Waves

CYCLES_TO_SETTLE = 4000  # after a hung job's last bus handshake, the stages may still have work in hand
_WATCHED_CYCLES = 200  # at the end of those


def stuck_handshakes(waves: Waves, hooks: DebugHooks, cycle: int) -> Finding | None:
    """Return the stage that takes nothing, for a job whose last bus handshake was in `cycle`.

    A stall backs up against the flow. So of the adapter's own list of handshakes, the last one that is stuck is
    nearest to the cause. Without a list, that is taken to be the one that has been stuck for longest.
    """
    handshakes = hooks.handshakes or find_handshakes(waves)
    stuck = [handshake for handshake in handshakes if _is_stuck(handshake, waves, _settled_cycles(cycle))]
    if not stuck:
        return None
    if not hooks.handshakes:
        stuck.sort(key=lambda handshake: _nearness_to_the_cause(handshake, waves))
    nearest = stuck[-1]
    names = "; ".join(handshake.name for handshake in reversed(stuck))
    stage = nearest.stage if hooks.handshakes else hooks.stage_of(nearest.stage) or nearest.stage
    return Finding(stage, f"offered and never taken: {names}", cycle, nearest.ready)


def state_at_hang(waves: Waves, hooks: DebugHooks, cycle: int) -> list[Line]:
    """Return lines that give each stage's state, and what the queues hold, once the device has come to rest."""
    cycles = _settled_cycles(cycle)
    states = []
    for stage, signals in hooks.states.items():
        labelled = zip(_without_common_scope(signals), signals, strict=True)
        values = [f"{label} = {_final_value(waves, signal, cycles)}" for label, signal in labelled]
        states.append(f"{stage}: {', '.join(values)}")

    levels = {queue: _final_value(waves, signal, cycles) for queue, signal in hooks.queues.items()}
    queues = [f"{queue}: {level}" for queue, level in levels.items() if level != "0"]
    if empty := [queue for queue, level in levels.items() if level == "0"]:
        queues.append(f"empty: {'; '.join(empty)}")
    return [*_under_label("state", states), *_under_label("queues", queues)]


def _settled_cycles(last_handshake: int) -> range:
    end = last_handshake + CYCLES_TO_SETTLE
    return range(end - _WATCHED_CYCLES, end)


def _nearness_to_the_cause(handshake: Handshake, waves: Waves) -> tuple[int, int]:
    """Rank a handshake by how early it got stuck. Of two that did so together, data reached the nearer later."""
    offered = max(waves.changes(handshake.valid))
    refused = max(waves.changes(handshake.ready))
    return -max(offered, refused), offered


def _is_stuck(handshake: Handshake, waves: Waves, cycles: range) -> bool:
    if handshake.valid not in waves or handshake.ready not in waves:
        return False
    return all(waves.value(handshake.valid, cycle) and not waves.value(handshake.ready, cycle) for cycle in cycles)


def _final_value(waves: Waves, signal: str, cycles: range) -> str:
    if signal not in waves:
        return "not in the waves"
    values = [waves.value(signal, cycle) for cycle in cycles]
    text = "unknown" if values[-1] is None else f"{values[-1]:,}"
    return f"{text} (changing)" if len(set(values)) > 1 else text


def _without_common_scope(signals: Sequence[str]) -> list[str]:
    """Return the signals' paths from the innermost scope that holds them all."""
    paths = [signal.split(".") for signal in signals]
    while paths and all(len(path) > 1 and path[0] == paths[0][0] for path in paths):
        paths = [path[1:] for path in paths]
    return [".".join(path) for path in paths]


def _under_label(label: str, texts: Sequence[str]) -> list[Line]:
    return [(label if number == 0 else "", text) for number, text in enumerate(texts)]
