"""Runs a failing job on another version of the RTL too, and names the first inner signals that differ."""

import math
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.config.sim_config import ZERO_STATE, SimConfig
from convdv.core.errors import SetupError
from convdv.design.source_map import SourceMap, map_sources
from convdv.design.sources import design_of
from convdv.run.post_mortem import last_job_start
from convdv.simulators.choice import has_four_states
from convdv.tools.runner import run_tool

from .localise import open_waves
from .report import Line
from .suspects import place_of
from .trial import Reproduction, Trial
from .viewers import WAVES_FILE
from .waves import Waves

_MOST_SIGNALS = 6
_MOST_RANKED = 200


class Comparison(NamedTuple):
    """Holds what the console says of the two versions, and the whole paths of the signals that differ first."""

    lines: list[Line]
    signals: list[str]


class _Difference(NamedTuple):
    time_ps: int
    name: str


def other_rtl(against: str, sim_config: SimConfig, scratch: Path) -> Path:
    """Return the folder of the RTL that `--against` names. A git revision is copied into `scratch`."""
    if Path(against).is_dir():
        return Path(against)
    rtl = sim_config.load_device().rtl.resolve()
    archive = scratch / "revision.tar"

    def git(folder: Path, *arguments: str) -> str:
        finished = run_tool(["git", *arguments], folder)
        if finished.status:
            raise SetupError(f"--against: '{against}' is no folder, and git says: {finished.output.strip()}")
        return finished.output.strip()

    root = Path(git(rtl, "rev-parse", "--show-toplevel"))
    git(root, "archive", f"--output={archive}", "--end-of-options", against)
    with tarfile.open(archive) as files:
        files.extractall(scratch / "revision", filter="tar")
    folder = rtl.relative_to(root)
    if not (scratch / "revision" / folder).is_dir():
        raise SetupError(f"--against: the revision '{against}' does not have the RTL's folder, {folder}")
    return scratch / "revision" / folder


def compare_with(reproduction: Reproduction, rtl: Path, name: str, scratch: Path) -> Comparison:
    """Run the job on its own RTL and on that in the folder `rtl`, which the user calls `name`."""
    trial = reproduction.trial
    if not has_four_states(trial.sim_config):
        # Two builds draw other random values for their registers, which would be the first to differ.
        from_zero = trial._replace(sim_config=replace(trial.sim_config, state_seed=ZERO_STATE))
        trial = from_zero if from_zero.reproduce(reproduction.failure.signature, scratch) else trial
    waves, _ = _record(trial, scratch / "own")
    other_waves, other_failure = _record(
        trial._replace(sim_config=replace(trial.sim_config, rtl=rtl)), scratch / "other"
    )

    lines = [
        ("against", f"on {name} the job fails too: {other_failure}" if other_failure else f"on {name} the job passes")
    ]
    if not (waves and other_waves):
        return Comparison([*lines, ("note", "a simulator ended before it wrote any waves")], [])
    starts_alike = has_four_states(trial.sim_config) or trial.sim_config.state_seed == ZERO_STATE
    differences = sorted(_differences(waves, other_waves, starts_alike))
    if not differences:
        return Comparison([*lines, ("differs", "no signal that both versions have")], [])

    source_map = map_sources(design_of(trial.sim_config))
    first = _causes_first(differences, waves, source_map)[:_MOST_SIGNALS]
    for number, difference in enumerate(first):
        lines.append(("differs" if number == 0 else "", _in_words(difference, waves, other_waves, source_map)))
    return Comparison(lines, [waves.full_name(difference.name) for difference in first])


def _record(trial: Trial, folder: Path) -> tuple[Waves | None, str | None]:
    """Run a trial with waves up to its job's end, and return those and the summary of any failure."""
    folder.mkdir(exist_ok=True)
    with_waves = trial._replace(sim_config=replace(trial.sim_config, waves=True))
    failure = with_waves.run(folder)[-1].failure
    summary = failure.summary if failure else None
    if not (folder / WAVES_FILE).exists():
        return None, summary
    return open_waves(folder / WAVES_FILE, trial.sim_config, last_job_start(folder / "sim.log")), summary


def _differences(waves: Waves, other: Waves, starts_alike: bool) -> Iterator[_Difference]:
    """Yield when each signal first differs while both ran. After random power-ups, it must have been equal before."""
    end_ps = min(waves.end_ps, other.end_ps)
    for name in waves.device_signals():
        if name not in other:
            continue
        own_changes = waves.changes(name)
        other_changes = other.changes(name)
        if own_changes == other_changes:
            continue
        own_value: object = None
        other_value: object = None
        has_been_equal = starts_alike
        for time_ps in sorted(own_changes.keys() | other_changes.keys()):
            own_value = own_changes.get(time_ps, own_value)
            other_value = other_changes.get(time_ps, other_value)
            if own_value == other_value:
                has_been_equal = True
            elif has_been_equal and time_ps < end_ps:
                yield _Difference(time_ps, name)
                break


def _causes_first(differences: list[_Difference], waves: Waves, source_map: SourceMap) -> list[_Difference]:
    """Return the differences of signals that the RTL assigns, and so without the ports that only pass one on.

    Of those at one time, a signal comes later if its line reads another that differs by then.
    """
    drivers = {found: source_map.where_driven(waves.full_name(found.name)) for found in differences}
    first_times = {_own_name(found.name): found.time_ps for found in reversed(differences)}

    def follows_another(found: _Difference) -> bool:
        driver = drivers[found]
        read = set(map(_own_name, source_map.signals_on(driver.file.path, driver.line))) if driver else set()
        return any(first_times.get(name, math.inf) <= found.time_ps for name in read - {_own_name(found.name)})

    assigned = [found for found in differences if drivers[found]][:_MOST_RANKED] or differences
    return sorted(assigned, key=lambda found: (found.time_ps, follows_another(found)))


def _own_name(path: str) -> str:
    return path.rpartition(".")[2]


def _in_words(difference: _Difference, waves: Waves, other: Waves, source_map: SourceMap) -> str:
    own_value, other_value = (_shown(each.value_at(difference.name, difference.time_ps)) for each in (waves, other))
    cycle = waves.cycle_at(difference.time_ps)
    when = f"cycle {cycle:,}" if cycle >= 0 else "before the job"
    text = f"{when}: {difference.name} is {own_value}, and was {other_value}"
    driven = source_map.where_driven(waves.full_name(difference.name))
    return f"{text}  {place_of(driven.file, driven.line)}" if driven else text


def _shown(value: int | None) -> str:
    return "unknown" if value is None else f"{value:#x}"
