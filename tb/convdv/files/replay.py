"""`NAME.replay.json`, beside a job file `NAME.toml`: all that a run depends on besides the job and its tensors."""

import json
import shlex
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from convdv.config.sim_config import Memory, Sim, SimConfig
from convdv.core.cases import Case, Conditions
from convdv.core.errors import SetupError
from convdv.core.point import MEMORY_KEYS, Point
from convdv.core.timing import BusTiming
from convdv.device.plugins import default_name
from convdv.harness.wrapper import simulated_top
from convdv_golden import save_job

FORMAT_VERSION = 1


class Sources(msgspec.Struct):
    """Names the design on which a job failed."""

    top: str
    device: str | None  # as given with --device
    rtl: str | None  # as given with --rtl


class _Simulation(msgspec.Struct):
    """Holds the file's keys, but for those of the point and of `Conditions`, which lie beside them."""

    config: str
    memory: Memory
    state_seed: int
    after: list[str]
    timing: dict[str, Any]
    sources: Sources | None = None
    test: str | None = None
    sim: str = "verilator"
    ahead: list[str] = []
    behind: list[str] = []


# These keys of `Conditions` are stored as they are.
_PLAIN_CONDITIONS = [field for field in fields(Conditions) if field.name not in ("timing", "ahead", "behind")]


class Replay(NamedTuple):
    """Holds what a replay file says."""

    sim_config: SimConfig  # without its adapter and RTL, which the command must give
    conditions: Conditions
    after: tuple[Path, ...]  # job files that must run first, in the same simulator
    sources: Sources | None  # if the file says
    ahead: tuple[Path, ...] = ()  # the job files of its partners, which `conditions` lacks
    behind: tuple[Path, ...] = ()

    def check_sources(self, given: SimConfig, job_file: Path) -> str | None:
        """Return why `given` may not be the design that failed, on which a pass would say nothing of the failure.

        Raise SetupError if the failure is of an adapter's device, and none is given.
        """
        failed = self.sources
        if failed is None:
            if given.device:
                return None
            return f"{job_file} does not say which device failed; this run is on {default_name()}"
        if failed.device and not given.device:
            raise SetupError(
                f"{job_file}: this is a failure of {failed.top}; add --device {shlex.quote(failed.device)}"
            )
        device = replace(given, point=Point()).load_device()
        if failed.top not in (device.top, simulated_top(device)):
            return f"{job_file} is a failure of {failed.top}, and this run is on {device.top}"
        if failed.rtl and not given.rtl:
            return f"{job_file} failed with --rtl {shlex.quote(failed.rtl)}, which this run lacks"
        return None


def replay_path(job_file: Path) -> Path:
    return job_file.with_suffix(".replay.json")


def save_case(path: Path, case: Case, sim_config: SimConfig, comment: str = "", after: tuple[Path, ...] = ()) -> None:
    """Write a case as the job file `path`, its tensors and its replay file. The job files `after` must run first."""
    expect = {"expect" if key == "out" else f"expect_{key}": values for key, values in case.expect.items()}
    save_job(path, case.job, {**case.inputs, **expect}, comment)
    document = {
        "version": FORMAT_VERSION,
        "sources": {
            "top": sim_config.load_device().top,
            "device": sim_config.device and str(sim_config.device),
            "rtl": sim_config.rtl and str(sim_config.rtl),
        },
        "test": sim_config.test,
        "config": sim_config.config,
        **sim_config.point.facts,
        **sim_config.sim_facts,
        "memory": sim_config.memory,
        "state_seed": sim_config.state_seed,
        "after": [earlier.relative_to(path.parent).as_posix() for earlier in after],
        **asdict(case.alone.conditions),
        "timing": case.conditions.timing.to_dict(),
        **_save_partners(path, case, sim_config),
    }
    replay_path(path).write_text(json.dumps(document, indent=1) + "\n")


def _save_partners(path: Path, case: Case, sim_config: SimConfig) -> dict[str, list[str]]:
    """Write a job file for each partner, named by its place among the jobs. Return them as the replay lists them."""
    own_place = len(case.conditions.ahead)
    listed: dict[str, list[str]] = {"ahead": [], "behind": []}
    for place, member in enumerate(case.members):
        if place != own_place:
            name = f"with-{path.stem}/{place + 1}.toml"
            save_case(path.parent / name, member, sim_config, f"{member.name}, which is in flight with {path.name}")
            listed["ahead" if place < own_place else "behind"].append(name)
    return listed


def read_replay(job_file: Path) -> Replay | None:
    """Return what the job's replay file says, or None if it has none. Raise SetupError if the file is wrong."""
    path = replay_path(job_file)
    if not path.exists():
        return None
    try:
        return _parse(msgspec.convert(json.loads(path.read_bytes()), dict[str, Any]), path)
    except KeyError as error:
        raise SetupError(f"{path}: lacks the key {error}") from None
    except (OSError, ValueError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise SetupError(f"{path}: cannot be read: {error}") from None


def _parse(document: dict[str, Any], path: Path) -> Replay:
    """Return the replay that a file's JSON describes."""
    version = document["version"]
    if version != FORMAT_VERSION:
        raise SetupError(f"{path}: this release reads version {FORMAT_VERSION} of the format, not {version}")
    condition_keys = {field.name for field in _PLAIN_CONDITIONS}
    known_keys = {"version", "parameters", *MEMORY_KEYS, *_Simulation.__struct_fields__, *condition_keys}
    if unknown := sorted(document.keys() - known_keys):
        raise SetupError(f"{path}: has the key {unknown[0]!r}, which this release does not know")
    stored = msgspec.convert(document, _Simulation)
    if stored.sim not in get_args(Sim):
        raise SetupError(f"{path}: names the simulator {stored.sim!r}, which this release lacks")

    sim_config = SimConfig(
        stored.config,
        memory=stored.memory,
        state_seed=stored.state_seed,
        test=stored.test,
        point=Point.from_facts(document),
        sim=msgspec.convert(stored.sim, Sim),
    )
    given = msgspec.defstruct("Conditions", [(key.name, key.type) for key in _PLAIN_CONDITIONS if key.name in document])
    values = msgspec.structs.asdict(msgspec.convert(document, given))
    conditions = Conditions(**values, timing=BusTiming.from_dict(stored.timing))
    after, ahead, behind = (
        tuple(path.parent / name for name in names) for names in (stored.after, stored.ahead, stored.behind)
    )
    return Replay(sim_config, conditions, after, stored.sources, ahead, behind)
