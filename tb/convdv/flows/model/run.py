"""One run of a model: each layer reads what the layers before it really wrote."""

import time
from collections.abc import Generator
from dataclasses import replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv.check.mismatch import against_expect, mostly_unchecked
from convdv.config.channel import RunCase, SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.memory_need import check_memory
from convdv.core.results import Failure, Result
from convdv.device.base import Device
from convdv.device.reference import expected_results
from convdv.files.job_files import stalled
from convdv_golden import Job, JobError, Layer, Model, located

from .agreement import Agreement
from .placement import Placed, placed_layers
from .residents import Residents
from .share import DEFAULT_MIN_SHARE, Share

_RUNTIME = Lock()  # a regression's runs share a model, and an interpreter serves one thread at a time


class Checks(NamedTuple):
    """What a run is held to, besides the reference of each layer."""

    runtime: bool = True
    expect: tuple[str, Arrays] | None = None  # a file's name and its tensors
    min_share: float = DEFAULT_MIN_SHARE  # of the multiply-adds, which the device must do


class _LayerCase(NamedTuple):
    """Known once the layers before it have run."""

    name: str
    run: "ModelRun"
    position: int

    def load(self, device: Device) -> Case:
        return self.run.cases[self.position]


class ModelRun:
    """`cases` and `results` go by a layer's position, and hold only the layers that were reached."""

    def __init__(
        self,
        model: Model,
        inputs: Arrays,
        device: Device,
        checks: Checks,
        stalls: int | None,
        has_limits: bool = True,
        keeps_tensors: bool = True,  # or else only after a failure
    ) -> None:
        self._keeps_tensors = keeps_tensors
        self.model, self.inputs, self.device, self._checks, self._stalls = model, inputs, device, checks, stalls
        self.layers = placed_layers(model, device if has_limits else None)
        self.on_device = {position: it.job for position, it in enumerate(self.layers) if it.job}
        self.written: dict[str, NDArray[Any]] = {}
        self.cases: dict[int, Case] = {}
        self.results: dict[int, Result] = {}
        self._residents = Residents(self.layers, device)
        self._expected = checks.expect and Agreement(*checks.expect, excuses=False)

    @cached_property
    def runtime(self) -> Agreement | None:
        """The whole model, as its own runtime runs it."""
        if not self._checks.runtime:
            return None
        with _RUNTIME:
            return Agreement(self.model.runtime.name, self.model.runtime.run(self.inputs), excuses=True)

    @cached_property
    def estimated_cycles(self) -> int:
        return int(sum(self.device.estimate(job).cycles for job in self.on_device.values()))

    @property
    def tensors(self) -> Arrays:
        """What the layers have written so far, and any input that is an output too."""
        return self.written | {name: self.inputs[name] for name in self.model.outputs if name in self.inputs}

    @property
    def agreements(self) -> list[Agreement]:
        return [it for it in (self.runtime, self._expected) if it]

    @property
    def share(self) -> Share:
        """How much of the model the device has done so far."""
        return Share(self.layers, self.on_device.keys() & self.results.keys())

    def check_memory(self, simulated: bool) -> None:
        for position, job in self.on_device.items():
            with located(f"{self.model.path}: layer '{self.layers[position].layer.name}'"):
                check_memory(job, simulated)

    def request(self, sim_config: SimConfig) -> SimRequest:
        cases = [_LayerCase(self.layers[position].layer.name, self, position) for position in self.on_device]
        return SimRequest(sim_config, cases, keeps_outputs=True, most_failures=1, feed=self.feed)

    def on_golden(self) -> Generator[Result, None, None]:
        return self.feed(self._computed)

    def feed(self, run_case: RunCase) -> Generator[Result, None, None]:
        """A result for each layer on the device, up to the first wrong layer. A wrong one on the host is a step.

        Each waits for the host's layers after it, so that a run which is cut short there has not passed.
        """
        held: list[Result] = []
        for position, placed in enumerate(self.layers):
            if placed.job:
                yield from held
                held = []
            try:
                result = self._on_device(position, run_case) if placed.job else self._on_host(placed.layer)
            except JobError as error:  # from the runtime, or a shape that has changed
                result = Result("", invalid=str(error), is_step=True)
            self.results[position] = result = _named(result, placed)
            if result.status != "passed":
                yield from (*held, result)
                return
            held += [result] * bool(placed.job)
        if not self._keeps_tensors:
            self.written, self.cases, self._residents = {}, {}, Residents(self.layers, self.device)
            vars(self).pop("runtime", None)
        yield from held
        if self.on_device and (failure := self.share.failure(self._checks.min_share)):  # else nothing was compared
            yield Result("share", failure, is_step=True)

    def _on_device(self, position: int, run_case: RunCase) -> Result:
        placed, job = self.layers[position], self.on_device[position]
        layer, out = placed.layer, placed.layer.bindings["out"]
        inputs = self.model.job_inputs(layer, job, self._read(layer))
        conditions = Conditions() if self._stalls is None else stalled(placed.file_name, self._stalls)
        conditions = self._residents.for_layer(position, placed, inputs, conditions)
        case = self.cases[position] = self._with_runtime(Case(layer.name, job, inputs, {}, conditions), layer)
        result = run_case(case)
        written = self.model.written_by(layer, result.outputs)
        self.written |= written
        if result.failure and result.failure.kind == "expect":
            return replace(result, failure=_against(result.failure, self.model.runtime.name, inputs))
        if result.status != "passed":
            return result
        self._residents.add(placed, conditions, result.outputs["out"])
        for agreement in self.agreements:
            if failure := agreement.judge(layer, written):
                if out.name in agreement.wanted:  # so that the failure's folder fails too
                    self.cases[position] = _expecting(case, layer, agreement.wanted)
                return replace(result, failure=failure)
        if any(out.name in agreement.equal or out.name in agreement.near for agreement in self.agreements):
            # That has checked the outputs which the device's own bound leaves free.
            return replace(result, metrics={key: value for key, value in result.metrics.items() if key != "unchecked"})
        return replace(result, failure=mostly_unchecked(result.metrics))

    def _with_runtime(self, case: Case, layer: Layer) -> Case:
        """The scoreboard then holds the device to what the runtime's layer gives for the same input."""
        if not (runtime := self.runtime) or (case.job.dtype.is_float and "compare" not in case.job.operation.keys):
            return case
        return _expecting(case, layer, runtime.wanted if runtime.is_exact(layer) else self._by_runtime(layer))

    def _computed(self, case: Case) -> Result:
        start, outputs = time.perf_counter(), expected_results(self.device, case.job, case.inputs)
        return Result(case.name, against_expect(case, outputs), seconds=time.perf_counter() - start, outputs=outputs)

    def _on_host(self, layer: Layer) -> Result:
        read = self._read(layer)
        if layer.is_view and read and read[source := layer.reads[0]].shape == self.model.tensors[source].shape:
            written: Arrays = {name: read[source].reshape(self.model.tensors[name].shape) for name in layer.writes}
        else:
            written = self._by_runtime(layer)
        self.written |= written
        failure = self.runtime.judge(layer, written, on_host=True) if self.runtime else None
        if self._expected and not failure:
            # A file holds what the runtime's whole run gives, and so would differ by the same rounding.
            whole = {name: self.runtime.wanted[name] for name in self.runtime.rounded} if self.runtime else {}
            failure = self._expected.judge(layer, {**written, **whole}, on_host=True)
        if failure:
            note = ("note", "the host ran this layer, so there is no job to replay")
            failure = Failure(failure.kind, failure.summary, (*failure.details, note))
        return Result(layer.name, failure, is_step=True)

    def _by_runtime(self, layer: Layer) -> Arrays:
        with _RUNTIME:
            return self.model.runtime.run_layer(layer, self._read(layer))

    def _read(self, layer: Layer) -> Arrays:
        return {name: self.written[name] if name in self.written else self.inputs[name] for name in layer.reads}


def _against(failure: Failure, runtime: str, inputs: Arrays) -> Failure:
    """A failure of a job's `expect`, which is what the runtime gave."""
    notes = [("note", "the layer's input holds NaN, which a runtime need not treat as a job does")]
    details = (*failure.details, *notes * any(np.isnan(values).any() for values in inputs.values()))
    return replace(failure, summary=failure.summary.replace("the job's expect", runtime), details=details)


def _expecting(case: Case, layer: Layer, tensors: Arrays) -> Case:
    job, out = case.job, layer.bindings["out"]
    return replace(case, job=_bounded(job), expect={"out": out.for_job(tensors[out.name], job.result.shape)})


def _bounded(job: Job) -> Job:
    """A runtime adds floats in an order of its own."""
    is_free = job.dtype.is_float and "compare" in job.operation.keys
    return replace(job, compare="bound") if is_free else job


def _named(result: Result, placed: Placed) -> Result:
    metrics: dict[str, Any] = {"operator": placed.layer.operator, **result.metrics}
    return replace(result, name=placed.layer.name, folder_name=placed.file_name, metrics=metrics, outputs={})
