"""The subscribers that judge a job: monitor -> predictor -> scoreboard, and monitor -> coverage."""

from dataclasses import asdict, replace
from typing import NamedTuple

from pyuvm import uvm_analysis_port, uvm_component, uvm_subscriber

from convdv.check.mismatch import against_expect, compare, tolerance, unchecked_outputs
from convdv.check.slowdown import changed_counts, slowdown
from convdv.core.cases import Arrays
from convdv.core.coverpoints import Sample
from convdv.core.errors import CheckError
from convdv.core.results import Failure
from convdv.coverage.functional import bins_hit, try_own_bins
from convdv.device.arithmetic import arithmetic_figures
from convdv.device.reference import expected_and_measured, has_own_reference
from convdv_golden import error_norms

from .agent import failure_of
from .config import env_config
from .items import JobTransaction


class Prediction(NamedTuple):
    """What the predictor passes to the scoreboard."""

    transaction: JobTransaction
    expected: Arrays


class Verdict(NamedTuple):
    """What the scoreboard passes to the reporter."""

    transaction: JobTransaction
    failure: Failure | None
    metrics: dict[str, float]


class _Subscriber(uvm_subscriber):
    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.config = env_config(self)
        self.analysis_port = uvm_analysis_port("analysis_port", self)


class Predictor(_Subscriber):
    """Asks the device's reference what each job must give."""

    def write(self, transaction: JobTransaction) -> None:
        job, inputs = transaction.job, transaction.inputs
        if transaction.failure:
            expected: Arrays = {}
            figures = {} if has_own_reference(self.config.device) else arithmetic_figures(job, inputs)
        else:
            expected, figures = expected_and_measured(self.config.device, job, inputs)
        self.analysis_port.write(Prediction(replace(transaction, metrics={**transaction.metrics, **figures}), expected))


class _Mismatch(AssertionError):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Scoreboard(_Subscriber):
    """Gives each job its verdict as it ends."""

    def check(self, transaction: JobTransaction, expected: Arrays) -> None:
        """Raise an `AssertionError` if the job is wrong. An override can add checks of its own.

        Args:
            transaction: The job and what the monitor saw of it.
            expected: The right results, by the keys of `job.results`.
        """
        case, outputs, locate = transaction.case, transaction.outputs, transaction.locate
        bound = tolerance(self.config.device, case)
        self._metrics |= unchecked_outputs(self.config.device, case, expected["out"], bound)
        if self.config.link.request.measures_errors:
            self._metrics |= asdict(error_norms(expected["out"], outputs["out"]))
        failure = compare(case.job, expected, outputs, bound, transaction.unwritten, locate)
        if failure := failure or against_expect(case, outputs, locate):
            raise _Mismatch(failure)
        recorded = case.conditions.recorded_cycles
        sim_config = self.config.link.request.sim_config
        is_timed = sim_config.memory == "hdl" and not sim_config.overrides
        if recorded and is_timed and (failure := slowdown(transaction.metrics["cycles"], recorded)):
            raise _Mismatch(failure)
        if is_timed and (failure := changed_counts(transaction.metrics, case.conditions.recorded_counts)):
            raise _Mismatch(failure)

    def write(self, prediction: Prediction) -> None:
        transaction = prediction.transaction
        failure = transaction.failure
        self._metrics: dict[str, float] = dict(transaction.metrics)
        try:
            if not failure:
                self.check(*prediction)
        except _Mismatch as mismatch:
            failure = mismatch.failure
        except CheckError as error:
            failure = failure_of(error)
        except AssertionError as error:
            failure = Failure("check", f"a check in the scoreboard failed: {error}")
        self.analysis_port.write(Verdict(transaction, failure, self._metrics))


class CoverageCollector(_Subscriber):
    """Gives the names of the bins that each job hits, if anyone subscribes to them."""

    def write(self, seen: JobTransaction) -> None:
        if seen.failure:
            return
        timing = seen.case.conditions.timing
        metrics = {**seen.metrics, "inputs_pace": timing.r.period, "outputs_pace": timing.w.period}
        sample = Sample(seen.job, seen.outputs, metrics, seen.events)
        if self.analysis_port.subscribers:
            self.analysis_port.write(bins_hit(sample, self.config.device))
        else:
            try_own_bins(sample, self.config.device)
