"""`NAME.replay.json`, beside a job file `NAME.toml`: all that a run depends on besides the job and its tensors."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple, get_args

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.cases import Case, Conditions, Predecessor
from convdv.core.errors import SetupError
from convdv.core.point import MEMORY_KEYS, Point
from convdv.core.timing import BusTiming
from convdv.device.plugins import default_name
from convdv.harness.wrapper import simulated_top
from convdv_golden import save_job

FORMAT_VERSION = 1


class Replay(NamedTuple):
    sim_config: SimConfig
    conditions: Conditions
    after: tuple[Path, ...]  # job files that must run first, in the same simulator
    sources: Mapping[str, str | None] | None  # `top`, `device` and `rtl` of the run that failed, if the file says

    def check_sources(self, given: SimConfig, job_file: Path) -> str | None:
        """A pass on another design says nothing of the failure. Refuses a missing `--device`, and words any doubt."""
        if self.sources is None:
            return (
                None
                if given.device
                else f"{job_file} does not say which device failed; this run is on {default_name()}"
            )
        top, device, rtl = (self.sources[key] for key in ("top", "device", "rtl"))
        if device and not given.device:
            raise SetupError(f"{job_file}: this is a failure of {top}; add --device {shlex.quote(device)}")
        now = replace(given, point=Point()).load_device()
        if top not in (now.top, simulated_top(now)):
            return f"{job_file} is a failure of {top}, and this run is on {now.top}"
        return (
            f"{job_file} failed with --rtl {shlex.quote(rtl)}, which this run lacks" if rtl and not given.rtl else None
        )


def replay_path(job_file: Path) -> Path:
    return job_file.with_suffix(".replay.json")


def save_case(path: Path, case: Case, sim_config: SimConfig, comment: str = "", after: tuple[Path, ...] = ()) -> None:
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
        **asdict(case.conditions),
        "timing": case.conditions.timing.to_dict(),
    }
    replay_path(path).write_text(json.dumps(document, indent=1) + "\n")


def read_replay(job_file: Path) -> Replay | None:
    path = replay_path(job_file)
    if not path.exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("version")) != FORMAT_VERSION:
            raise SetupError(f"{path}: this release reads version {FORMAT_VERSION} of the format, not {version}")
        sim_config = SimConfig(
            str(fields.pop("config")), memory=fields.pop("memory"), state_seed=int(fields.pop("state_seed"))
        )
        sim_config = replace(sim_config, test=(test := fields.pop("test", None)) and str(test))
        point = Point.from_facts({key: fields.pop(key) for key in ("parameters", *MEMORY_KEYS) if key in fields})
        if (sim := fields.pop("sim", sim_config.sim)) not in get_args(Sim):
            raise SetupError(f"{path}: names the simulator {sim!r}, which this release lacks")
        sim_config = replace(sim_config, point=point, sim=sim)
        after = tuple(path.parent / name for name in fields.pop("after"))
        recorded = fields.pop("sources", None)
        sources = recorded and {key: recorded[key] and str(recorded[key]) for key in ("top", "device", "rtl")}
        fields["reuses"] = (before := fields.get("reuses")) and Predecessor(*before)
        conditions = Conditions(**fields)
        return Replay(sim_config, replace(conditions, timing=BusTiming.from_dict(fields["timing"])), after, sources)
    except KeyError as error:
        raise SetupError(f"{path}: lacks the key {error}") from None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise SetupError(f"{path}: cannot be read: {error}") from None
