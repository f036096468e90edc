"""Reads and checks job files, and decides how each is simulated. All that can be wrong with one shows here."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.errors import SetupError, note
from convdv.core.memory_need import check_memory
from convdv.device.base import refusal_of
from convdv.files.job_files import FileCase, ParsedJob, parse_job, replayed_conditions, stalled
from convdv.files.replay import Replay, read_replay
from convdv.run.console import Console
from convdv.run.points import check_point
from convdv_golden import JobError, located


@dataclass(frozen=True)
class JobSettings:
    """Says how job files are run. What the user has given goes over a replay's own settings."""

    sim_config: SimConfig
    has_config: bool = False  # whether the user has named `sim_config.config`, or it is only the default
    has_sim: bool = False  # the same of `sim_config.sim`
    stalls: int | None = None  # the seed of random bus timing and addresses
    simulates: bool = True  # or else the reference computes the results


class PreparedJob(NamedTuple):
    """Holds a job file that can run, and the simulation that it needs."""

    position: int  # in the result files
    case: FileCase
    sim_config: SimConfig
    is_replay: bool  # then it gets a simulator of its own
    earlier: tuple[FileCase, ...]  # what a replay runs first
    cycles: float  # estimated


def on_replayed_config(settings: JobSettings, paths: Iterable[Path]) -> JobSettings:
    """Return the settings on the configuration that all jobs are replays on, if there are parameters and no other.

    The parameters must suit that configuration, and need not suit the default one.
    """
    if settings.has_config or not settings.sim_config.point.parameters:
        return settings
    configs = set()
    for path in paths:
        with suppress(SetupError):  # reported with the results
            replay = read_replay(path)
            configs.add(replay.sim_config.config if replay else None)
    if len(configs) == 1 and (config := configs.pop()):
        return replace(settings, sim_config=settings.sim_config.with_config(config), has_config=True)
    return settings


def prepare_job(position: int, name: str, file: ParsedJob, settings: JobSettings, console: Console) -> PreparedJob:
    """Return the job with its simulation. Raise JobError or SetupError if it cannot run."""
    with located(file.path):
        check_memory(file.job, settings.simulates)
    if file.tensors:
        for notice in file.load().notices:
            console.warn(f"note: {notice}")

    replay = read_replay(file.path)
    earlier = tuple(_earlier_case(path, settings) for path in replay.after) if replay else ()
    sim_config = _sim_config_for(replay, settings)
    if settings.stalls is not None:
        conditions = stalled(name, settings.stalls)
    else:
        conditions = replayed_conditions(replay, sim_config.load_device())

    cycles = 0.0
    if settings.simulates:
        if replay:
            _check_replay(replay, file.path, sim_config, settings)
        if conditions.recorded_cycles and sim_config.overrides:
            note(
                f"{file.path}: its recorded cycles do not apply with {sim_config.overrides}, "
                "so its speed is not checked"
            )
        device = sim_config.load_device()
        file = file.for_device(device)  # a replay chooses its own configuration
        inputs = file.load().inputs if file.job.get("per_channel", False) else None
        if refusal := refusal_of(device, file.job, inputs):
            raise JobError(f"{file.path}: {refusal}")
        cycles = device.estimate(file.job).cycles
    return PreparedJob(position, FileCase(name, file.absolute(), conditions), sim_config, bool(replay), earlier, cycles)


def _sim_config_for(replay: Replay | None, settings: JobSettings) -> SimConfig:
    given = settings.sim_config
    sim_config = replay.sim_config if replay else SimConfig()
    if settings.stalls is not None:
        sim_config = replace(sim_config, state_seed=state_seed(settings.stalls))
    if settings.has_config and given.config != sim_config.config:
        # A replay's parameters go with its own configuration.
        sim_config = replace(sim_config, config=given.config, point=replace(sim_config.point, parameters=()))
    if settings.has_sim:
        sim_config = replace(sim_config, sim=given.sim)
    return replace(sim_config.with_sources_of(given), point=given.point.over(sim_config.point), waves=given.waves)


def _check_replay(replay: Replay, path: Path, sim_config: SimConfig, settings: JobSettings) -> None:
    if doubt := replay.check_sources(settings.sim_config, path):
        note(doubt)
    check_point(sim_config)


def _earlier_case(path: Path, settings: JobSettings) -> FileCase:
    file = parse_job(path, settings.sim_config.load_device())
    file.load()  # wrong arrays show now, and not in the simulator
    conditions = replayed_conditions(read_replay(path), settings.sim_config.load_device())
    return FileCase(path.stem, file.absolute(), conditions)
