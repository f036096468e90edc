"""A model that a plan lists as a test."""

import hashlib
import shlex
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Arrays
from convdv.flows.model.arrays import model_with_inputs, random_inputs, read_expected
from convdv.flows.model.run import Checks, ModelRun
from convdv.flows.model.share import DEFAULT_MIN_SHARE
from convdv_golden import JobError, Model, Table, is_model_file

_RUNTIMES = {".onnx": ("onnx", "onnxruntime"), ".tflite": ("ai_edge_litert",)}


def _read_share(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise JobError(f"must be a number from 0 to 1, not {value!r}")
    return value


class ModelTest:
    """The model is read only for a suite that runs it."""

    def __init__(self, table: Table, folder: Path) -> None:
        table.allow("name", "file", "input", "expect", "stalls", "runtime", "min_share", "optional")
        self.name, self.file = table.text("name"), folder / table.text("file")
        self.input, self.expect = (
            folder / table.text(key) if key in table.keys else None for key in ("input", "expect")
        )
        self.stalls, self.runtime = table.flag("stalls"), table.flag("runtime") or "runtime" not in table.keys
        self.min_share = table.get("min_share", _read_share, DEFAULT_MIN_SHARE)
        if not is_model_file(self.file):
            raise table.error("file", "must end in .onnx or .tflite")
        self.is_left_out = table.flag("optional") and not all(map(find_spec, _RUNTIMES[self.file.suffix.lower()]))

    @cached_property
    def _read(self) -> tuple[Model, Arrays | None, Checks]:
        model, given = model_with_inputs(self.file, self.input)
        expect = (str(self.expect), read_expected(self.expect, model)) if self.expect else None
        return model, given, Checks(self.runtime, expect, self.min_share)

    @property
    def digest(self) -> bytes:
        files = filter(None, (self.file, self.input, self.expect))
        return b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)

    def run(self, sim_config: SimConfig, seed: int) -> ModelRun:
        device = sim_config.load_device()
        model, given, checks = self._read
        inputs = random_inputs(model, seed) if given is None else given
        run = ModelRun(model, inputs, device, checks, seed if self.stalls else None, keeps_tensors=False)
        run.check_memory(simulated=True)
        return run

    def command(self, sim_config: SimConfig, seed: int) -> str:
        flags = ["--input", str(self.input)] if self.input else ["--seed", str(seed)]
        flags += ["--expect", str(self.expect)] * bool(self.expect) + ["--stalls", str(seed)] * self.stalls
        if self.min_share != DEFAULT_MIN_SHARE:
            flags += ["--min-share", str(self.min_share)]
        flags += ["--no-runtime"] * (not self.runtime) + ["--config", sim_config.config, *sim_config.point.flags]
        return shlex.join(["convdv", "model", str(self.file), *flags, *sim_config.source_flags])
