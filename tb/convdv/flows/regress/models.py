"""A model as a test of a plan."""

import hashlib
import shlex
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Arrays
from convdv.flows.model.arrays import model_with_inputs, random_inputs, read_expected
from convdv.flows.model.run import Checks, ModelRun
from convdv.flows.model.share import DEFAULT_MIN_SHARE
from convdv_golden import JobError, Model, Table, is_model_file

_RUNTIME_PACKAGES = {".onnx": ("onnx", "onnxruntime"), ".tflite": ("ai_edge_litert",)}


class _Loaded(NamedTuple):
    model: Model
    inputs: Arrays | None  # None is random ones
    checks: Checks


class ModelTest:
    """Holds a plan's `[[model]]`, whose paths start at `folder`. The model is read only for a suite that runs it."""

    def __init__(self, table: Table, folder: Path) -> None:
        table.allow("name", "file", "input", "expect", "stalls", "runtime", "min_share", "optional")
        self.name = table.text("name")
        self.file = folder / table.text("file")
        self.input = folder / table.text("input") if "input" in table.keys else None
        self.expect = folder / table.text("expect") if "expect" in table.keys else None
        self.stalls = table.flag("stalls")
        self.runtime = table.flag("runtime") if "runtime" in table.keys else True
        self.min_share = table.get("min_share", _read_share, DEFAULT_MIN_SHARE)
        if not is_model_file(self.file):
            raise table.error("file", "must end in .onnx or .tflite")
        packages = _RUNTIME_PACKAGES[self.file.suffix.lower()]
        self.is_left_out = table.flag("optional") and not all(map(find_spec, packages))

    @property
    def digest(self) -> bytes:
        """A hash of the files that it reads."""
        files = filter(None, (self.file, self.input, self.expect))
        return b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)

    def run(self, sim_config: SimConfig, seed: int) -> ModelRun:
        """Return a run of the model that has not begun."""
        device = sim_config.load_device()
        model, inputs, checks = self._loaded
        if inputs is None:
            inputs = random_inputs(model, seed)
        run = ModelRun(model, inputs, device, checks, seed if self.stalls else None, keeps_tensors=False)
        run.check_memory(simulated=True)
        return run

    def command(self, sim_config: SimConfig, seed: int) -> str:
        """Return the command that repeats a run."""
        words = ["convdv", "model", str(self.file)]
        words += ["--input", str(self.input)] if self.input else ["--seed", str(seed)]
        if self.expect:
            words += ["--expect", str(self.expect)]
        if self.stalls:
            words += ["--stalls", str(seed)]
        if self.min_share != DEFAULT_MIN_SHARE:
            words += ["--min-share", str(self.min_share)]
        if not self.runtime:
            words.append("--no-runtime")
        return shlex.join([*words, "--config", sim_config.config, *sim_config.point.flags, *sim_config.source_flags])

    @cached_property
    def _loaded(self) -> _Loaded:
        model, inputs = model_with_inputs(self.file, self.input)
        expect = (str(self.expect), read_expected(self.expect, model)) if self.expect else None
        return _Loaded(model, inputs, Checks(self.runtime, expect, self.min_share))


def _read_share(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise JobError(f"must be a number from 0 to 1, not {value!r}")
    return value
