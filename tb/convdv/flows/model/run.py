"""One run of a model, in which each layer reads what the layers before it really wrote."""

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
from convdv.device.reference import expected_results, has_own_reference, reference_name
from convdv.files.job_files import stalled
from convdv_golden import Job, JobError, Layer, Model, compute, edit_job, located

from .agreement import Agreement
from .live_tensors import LiveTensors
from .lowered_run import run_lowered
from .lowering.canonical import ProductJob
from .lowering.plan import Lowering
from .placement import PlacedLayer, as_one_job, placed_layers
from .share import DEFAULT_MIN_SHARE, Share

_RUNTIME_LOCK = Lock()  # a regression's runs share a model, and an interpreter serves one thread at a time


class Checks(NamedTuple):
    """Says what a run is held to, besides the reference of each layer."""

    runtime: bool = True  # whether it is compared with the model's own runtime
    expect: tuple[str, Arrays] | None = None  # a file's name and its tensors
    min_share: float = DEFAULT_MIN_SHARE  # the share of the multiply-adds, which the device must do


class _LayerCase(NamedTuple):
    """Stands for a layer's case, which is known only once the layers before it have run."""

    name: str
    run: "ModelRun"
    position: int

    def load(self, device: Device) -> Case:
        return self.run.cases[self.position][-1]


class ModelRun:
    """Runs a model's layers in order, each on the device or on the host, and checks what they write.

    Attributes:
        layers: Every layer, with where it runs. The dictionaries below go by a layer's position in this list.
        on_device: The job of each layer that the device runs, or the first of its jobs.
        cases: The cases that each of those has run. There are several if it is lowered.
        distances: For each layer with the device's own requantiser, the most steps by which it was off the runtime.
        results: The result of each layer that has been reached, on the host too.
        written: The tensors that the layers have written so far, by the model's names.
    """

    def __init__(
        self,
        model: Model,
        inputs: Arrays,
        device: Device,
        checks: Checks,
        stalls: int | None,
        has_limits: bool = True,
        keeps_tensors: bool = True,
    ) -> None:
        """Place the layers, and run nothing yet.

        Args:
            model: The model.
            inputs: Its inputs, by name.
            device: The adapter.
            checks: What the run is held to.
            stalls: The seed of random bus timing and addresses, or None for no stalls.
            has_limits: Whether the device's limits apply. If not, every layer that has a job gets it.
            keeps_tensors: Whether the tensors stay after a run that passed. A regression frees them.
        """
        self.model = model
        self.inputs = inputs
        self.device = device
        self.layers = placed_layers(model, device if has_limits else None)
        self.on_device = {position: placed.job for position, placed in enumerate(self.layers) if placed.job}
        self.cases: dict[int, list[Case]] = {}
        self.distances: dict[int, int] = {}
        self.results: dict[int, Result] = {}
        self.written: dict[str, NDArray[Any]] = {}
        self._checks = checks
        self._has_limits = has_limits
        self._stalls = stalls
        self._keeps_tensors = keeps_tensors
        self._live_tensors = LiveTensors(self.layers, device)
        self._runtime_agreement: Agreement | None = None
        self._file_agreement = Agreement(*checks.expect, may_excuse=False) if checks.expect else None

    def runtime_agreement(self) -> Agreement | None:
        """Return the comparison with the runtime, if that is wanted. The first call runs the whole model there."""
        if self._checks.runtime and not self._runtime_agreement:
            with _RUNTIME_LOCK:
                tensors = self.model.runtime.run(self.inputs)
            self._runtime_agreement = Agreement(self.model.runtime.name, tensors, may_excuse=True)
        return self._runtime_agreement

    def agreements(self) -> list[Agreement]:
        """Return the comparisons with the runtime and with a file, as far as they are wanted."""
        return [agreement for agreement in (self.runtime_agreement(), self._file_agreement) if agreement]

    @cached_property
    def estimated_cycles(self) -> int:
        on_device = (placed for placed in self.layers if placed.job)
        return int(sum(placed.job_count * self.device.estimate(placed.job).cycles for placed in on_device))

    @property
    def tensors(self) -> Arrays:
        """What the layers have written so far, and any input that is an output too."""
        return self.written | {name: self.inputs[name] for name in self.model.outputs if name in self.inputs}

    @property
    def share(self) -> Share:
        """How much of the model the device has done so far."""
        return Share(self.layers, self.on_device.keys() & self.results.keys())

    def check_memory(self, simulated: bool) -> None:
        """Raise JobError if a layer would not fit this machine's memory."""
        for position, job in self.on_device.items():
            with located(f"{self.model.path}: layer '{self.layers[position].layer.name}'"):
                check_memory(job, simulated)

    def request(self, sim_config: SimConfig) -> SimRequest:
        """Return the request that runs the model in one simulator."""
        cases = [_LayerCase(self.layers[position].layer.name, self, position) for position in self.on_device]
        return SimRequest(
            sim_config,
            cases,
            keeps_outputs=True,
            most_failures=1,
            feed=self.feed,
            fed_jobs=sum(placed.job_count for placed in self.layers),
            fed_so_far=lambda: [case for cases in self.cases.values() for case in cases],
        )

    def on_golden(self) -> Generator[Result, None, None]:
        """Yield what `feed` does, with the reference in place of the device."""
        return self.feed(self.on_reference)

    def on_reference(self, case: Case) -> Result:
        """Return the result of a case that the device's reference computes."""
        start = time.perf_counter()
        outputs = expected_results(self.device, case.job, case.inputs)
        return Result(case.name, against_expect(case, outputs), seconds=time.perf_counter() - start, outputs=outputs)

    def feed(self, run_case: RunCase) -> Generator[Result, None, None]:
        """Run the layers up to the first wrong one, and yield a result for each that the device ran.

        A wrong layer on the host, and a share that is too small, give one more result, which is a step.

        Args:
            run_case: Runs one case on the device.
        """
        # A result waits for the host's layers after it, so that a run which is cut short there has not passed.
        waiting: list[Result] = []
        for position, placed in enumerate(self.layers):
            if placed.layer.is_stopped:
                continue
            if placed.job:
                yield from waiting
                waiting = []
            result = self._run_layer(position, run_case)
            self.results[position] = result
            if result.status != "passed":
                yield from waiting
                yield result
                return
            if placed.job:
                waiting = [result]
        if not self._keeps_tensors:
            self._free_tensors()
        yield from waiting
        # A run with no layer on the device fails anyway, since it compared nothing.
        if self.on_device and (failure := self.share.failure(self._checks.min_share)):
            yield Result("share", failure, is_step=True)

    def _run_layer(self, position: int, run_case: RunCase) -> Result:
        placed = self.layers[position]
        try:
            if placed.lowering:
                result = self._run_lowered(position, placed.lowering, run_case)
            else:
                result = self._run_on_device(position, run_case) if placed.job else self._run_on_host(placed.layer)
        except JobError as error:  # from the runtime, or a shape that has changed
            result = Result("", invalid=str(error), is_step=True)
        return _named(result, placed)

    def _free_tensors(self) -> None:
        self.written = {}
        self.cases = {}
        self._live_tensors = LiveTensors(self.layers, self.device)
        self._runtime_agreement = None

    def _run_on_device(self, position: int, run_case: RunCase) -> Result:
        """Run one layer on the device, and return its result."""
        placed = self.layers[position]
        case = self._make_case(position)
        self.cases[position] = [case]
        result = run_case(case)
        written = self.model.written_by(placed.layer, result.outputs)
        self.written |= written
        if result.failure and result.failure.kind == "expect":
            return replace(result, failure=_as_against_runtime(result.failure, self.model.runtime.name, case.inputs))
        if result.status != "passed":
            return result
        self._live_tensors.add_result(placed, case.conditions, result.outputs["out"])

        out_name = placed.layer.bindings["out"].name
        for agreement in self.agreements():
            if failure := agreement.judge(placed.layer, written):
                if out_name in agreement.expected:  # so that the replay of the failure's folder fails too
                    self.cases[position] = [_expecting(case, placed.layer, agreement.expected)]
                return replace(result, failure=failure)
        return self._with_unchecked_outputs(result, out_name)

    def _run_lowered(self, position: int, lowering: Lowering, run_case: RunCase) -> Result:
        """Run one layer as many jobs, and hold what they give together to the runtime."""
        placed = self.layers[position]
        layer = placed.layer
        read = self._tensors_read_by(layer)
        job = layer.settled_job(read) if layer.settled_job else lowering.layer_job
        assert isinstance(job, ProductJob)
        inputs = self.model.job_inputs(layer, job, read)
        self._live_tensors.clear()
        cases = self.cases[position] = []

        def run_part(case: Case) -> Result:
            cases.append(replace(case, name=f"{layer.name}, {case.name}"))
            return run_case(cases[-1])

        result = run_lowered(lowering, job, inputs, lambda number: self._conditions(placed, number), run_part)
        if result.status != "passed":
            return result
        written = self.model.written_by(layer, result.outputs)
        self.written |= written
        failure = self._judge_lowered(position, Case(layer.name, job, inputs), result.outputs)
        if position in self.distances:
            result = replace(result, metrics={**result.metrics, "distance": self.distances[position]})
            layer = replace(layer, slack=self.device.max_distance)
        for agreement in self.agreements():
            failure = failure or agreement.judge(layer, written)
        if failure:
            note = ("note", f"each of its jobs agrees with {reference_name(self.device)}, so there is none to replay")
            return replace(result, failure=failure, is_step=True).with_details(note)
        return self._with_unchecked_outputs(result, layer.bindings["out"].name)

    def _judge_lowered(self, position: int, whole: Case, outputs: Arrays) -> Failure | None:
        """Hold a lowered layer to the runtime's on the same input, or without a runtime to the golden model."""
        layer, _, _, _, lowering = self.layers[position]
        assert lowering
        judge = self.model.runtime.name
        whole = self._with_runtimes_result(whole, layer)
        if not whole.expect:
            if lowering.is_exact and has_own_reference(self.device):
                return None
            judge = "the golden model"
            job = edit_job(whole.job, compare="bound") if whole.job.dtype.is_float else whole.job
            whole = replace(whole, job=job, expect=compute(whole.job, whole.inputs))
        if lowering.is_exact:
            failure = against_expect(whole, outputs)
            return failure and _as_against_runtime(failure, judge, whole.inputs)
        distance = int(np.abs(whole.expect["out"].astype(np.int64) - outputs["out"]).max())
        self.distances[position] = distance
        if distance <= self.device.max_distance:
            return None
        allowed = f"the adapter's max_distance is {self.device.max_distance}"
        return Failure("expect", f"with the device's requantiser it is {distance:,} steps off {judge}, and {allowed}")

    def _with_unchecked_outputs(self, result: Result, out_name: str) -> Result:
        """Return a layer's pass, as a failure if neither its bound nor a comparison has checked most of its outputs."""
        if any(agreement.has_checked(out_name) for agreement in self.agreements()):
            # That check covers the outputs which the device's own bound leaves free.
            return replace(result, metrics={key: value for key, value in result.metrics.items() if key != "unchecked"})
        return replace(result, failure=mostly_unchecked(result.metrics))

    def _make_case(self, position: int) -> Case:
        """Return the case of a layer that the device takes whole."""
        placed = self.layers[position]
        layer = placed.layer
        job = self.on_device[position]
        read = self._tensors_read_by(layer)
        if layer.settled_job:
            job = layer.settled_job(read)
            found = as_one_job(layer, job, self.device) if self._has_limits else (layer, job)
            if isinstance(found, str):
                raise JobError(f"layer '{layer.name}': for this input it is outside the device's limits: {found}")
            layer, job = found
        inputs = self.model.job_inputs(layer, job, read)
        conditions = self._live_tensors.conditions_for(position, placed, inputs, self._conditions(placed))
        return self._with_runtimes_result(Case(layer.name, job, inputs, {}, conditions), layer)

    def _conditions(self, placed: PlacedLayer, part: int | None = None) -> Conditions:
        name = f"{placed.file_name}-{part}" if part else placed.file_name
        return Conditions() if self._stalls is None else stalled(name, self._stalls)

    def _with_runtimes_result(self, case: Case, layer: Layer) -> Case:
        """Return a case that expects what the runtime's layer gives for the same input, where that can hold."""
        job = case.job
        runtime = self.runtime_agreement()
        if not runtime or (job.dtype.is_float and not _has_error_bound(job)):
            return case
        expected = runtime.expected if runtime.has_exact_inputs(layer) else self._run_in_runtime(layer)
        return _expecting(case, layer, expected)

    def _run_on_host(self, layer: Layer) -> Result:
        written = self._reshaped(layer) or self._run_in_runtime(layer)
        self.written |= written
        runtime = self.runtime_agreement()
        failure = runtime.judge(layer, written, on_host=True) if runtime else None
        if self._file_agreement and not failure:
            # A file holds what the runtime's whole run gives, and so would differ by the same rounding.
            as_in_whole_run = {name: runtime.expected[name] for name in runtime.host_rounded} if runtime else {}
            failure = self._file_agreement.judge(layer, {**written, **as_in_whole_run}, on_host=True)
        result = Result(layer.name, failure, is_step=True)
        if failure:
            return result.with_details(("note", "the host ran this layer, so there is no job to replay"))
        return result

    def _reshaped(self, layer: Layer) -> Arrays | None:
        """Return what a layer writes if it only reshapes a tensor of the expected shape. That needs no runtime."""
        if not (layer.is_view and layer.reads):
            return None
        source = layer.reads[0]
        values = self._tensors_read_by(layer)[source]
        if values.shape != self.model.tensors[source].shape:
            return None
        return {name: values.reshape(self.model.tensors[name].shape) for name in layer.writes}

    def _run_in_runtime(self, layer: Layer) -> Arrays:
        with _RUNTIME_LOCK:
            return self.model.runtime.run_layer(layer, self._tensors_read_by(layer))

    def _tensors_read_by(self, layer: Layer) -> Arrays:
        return {name: self.written[name] if name in self.written else self.inputs[name] for name in layer.reads}


def _as_against_runtime(failure: Failure, runtime: str, inputs: Arrays) -> Failure:
    """Return the failure of a case's `expect` in terms of the runtime, which gave those values."""
    details = failure.details
    if any(np.isnan(values).any() for values in inputs.values()):
        details += (("note", "the layer's input holds NaN, which a runtime need not treat as a job does"),)
    return replace(failure, summary=failure.summary.replace("the job's expect", runtime), details=details)


def _expecting(case: Case, layer: Layer, tensors: Arrays) -> Case:
    """Return the case with the layer's result among the tensors as its `expect`."""
    job = case.job
    out = layer.bindings["out"]
    if out.scaling:  # the tensor does not tell what the sums were
        return case
    if job.dtype.is_float and _has_error_bound(job):  # a runtime adds floats in an order of its own
        job = edit_job(job, compare="bound")
    return replace(case, job=job, expect={"out": out.for_job(tensors[out.name], job.result.shape)})


def _has_error_bound(job: Job) -> bool:
    return "compare" in job.operation.keys


def _named(result: Result, placed: PlacedLayer) -> Result:
    """Return a result under its layer's name and with its operator, and without its arrays."""
    metrics: dict[str, Any] = {"operator": placed.layer.operator, **result.metrics}
    if placed.lowering:
        metrics |= {"lowering": str(placed.lowering), "jobs": placed.job_count}
    return replace(result, name=placed.layer.name, folder_name=placed.file_name, metrics=metrics, outputs={})
