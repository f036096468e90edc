"""Sums up a regression as plain values: what results.json holds, and what the page shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from convdv.check.caveats import caveats
from convdv.core.results import Groups, Result
from convdv.device.reference import summary_facts
from convdv.run.journal import Journal

from .coverage import Coverage
from .plan import Feature
from .regression import Regression
from .runs import Run, RunStatus

Facts = dict[str, Any]  # a JSON object

_FORMAL = "formal"  # in place of a simulator, for proofs
_SUMMED = ("passed", "failed", "not_run", "several_tiles", "unchecked_outputs", "cycles")


class Progress(NamedTuple):
    """Holds all that is known of a regression at one moment."""

    regression: Regression
    journal: Journal
    runs: Sequence[tuple[Run, RunStatus]]
    failures: Groups
    is_complete: bool

    @property
    def verdict(self) -> str:
        if any(status == "failed" for _, status in self.runs):
            return "failed"
        return "passed" if self.is_complete else "incomplete"


def summarise(progress: Progress, coverage: Coverage, out: Path) -> Facts:
    """Return all of results.json but its jobs. Paths in it start at `out`."""
    regression = progress.regression
    sim_config = regression.sim_config
    device = sim_config.load_device()
    runs = []
    runs_by_design = defaultdict[str, list[Facts]](list)
    for run, status in progress.runs:
        facts = _run_facts(run, status, progress.journal)
        runs.append(facts)
        if not run.proofs:
            runs_by_design[run.sim_config.label].append(facts)
    model_caveats = dict.fromkeys(line for run, _ in progress.runs for line in _model_caveats(run))

    return {
        "suite": regression.suite,
        "seed": regression.seed,
        **sim_config.point.facts,
        **sim_config.sim_facts,
        **summary_facts(device),
        "rtl_digest": regression.design_digest,
        "verdict": progress.verdict,
        "complete": progress.is_complete,
        "caveats": [*regression.left_out, *model_caveats, *caveats(device, progress.journal.tally)],
        "totals": _totals(runs),
        "configs": {label: _totals(its_runs) for label, its_runs in runs_by_design.items()},
        "features": [
            _feature_facts(feature, _runs_for(feature, runs, sim_config.sim), coverage)
            for feature in regression.features
        ],
        "coverage": [metric._asdict() for metric in coverage.metrics],
        "runs_without_coverage": sum(run["status"] != "passed" for run in runs),
        "ranges": coverage.ranges,
        "holes": [hole._asdict() for hole in coverage.holes],
        "failures": [_group_facts(signature, results, out) for signature, results in progress.failures.items()],
        "runs": runs,
    }


def _model_caveats(run: Run) -> Iterator[str]:
    if not run.model:
        return
    on_host = Counter(
        placed.layer.operator for placed in run.model.run.layers if not (placed.job or placed.layer.is_view)
    )
    if on_host:
        counts = ", ".join(f"{count:,} {operator}" for operator, count in on_host.items())
        yield f"layers of {run.test} that the host runs, on {run.sim_config.config}: {counts}"
    if not run.model.test.runtime:
        yield f"{run.test} is not compared with its runtime"


def _run_facts(run: Run, status: RunStatus, journal: Journal) -> Facts:
    """Return a run's entry in results.json."""
    section = journal.sections[run.name]
    passed = [result.metrics for result in journal.results(section) if result.status == "passed"]
    return {
        "run": run.name,
        "test": run.test,
        "config": run.sim_config.config,
        **run.sim_config.point.facts,
        "seed": run.seed,
        "sim": _FORMAL if run.proofs else run.sim_config.sim,
        "memory": run.sim_config.memory,
        "code_coverage": run.sim_config.coverage,
        "status": status,
        "passed": len(passed),
        "failed": section.tally.counts.total() - len(passed),
        "not_run": run.jobs - section.tally.cases,
        "several_tiles": sum(metrics.get("fill", 0) > 1 for metrics in passed),
        "unchecked_outputs": int(sum(metrics.get("unchecked", 0) for metrics in passed)),
        "cycles": int(sum(metrics.get("cycles", 0) for metrics in passed)),
        "command": run.command(run.jobs),
    }


def _totals(runs: Sequence[Facts]) -> Facts:
    return {"runs": len(runs), **{key: sum(run[key] for run in runs) for key in _SUMMED}}


def _runs_for(feature: Feature, runs: Sequence[Facts], usual_sim: str) -> list[Facts]:
    """Return the runs that count for a feature.

    A few runs on another simulator can fail a feature that names none, but cannot leave it incomplete.
    """
    of_its_tests = [run for run in runs if run["test"] in feature.tests]
    if feature.sim:
        return [run for run in of_its_tests if run["sim"] == feature.sim]
    if _has_every_test(feature, of_its_tests) and all(run["sim"] != usual_sim for run in of_its_tests):
        return of_its_tests
    return [run for run in of_its_tests if run["sim"] in (usual_sim, _FORMAL) or run["status"] == "failed"]


def _has_every_test(feature: Feature, runs: Sequence[Facts]) -> bool:
    return {run["test"] for run in runs} == set(feature.tests)


def _feature_facts(feature: Feature, runs: Sequence[Facts], coverage: Coverage) -> Facts:
    """Return a feature's entry in results.json."""
    statuses = {run["status"] for run in runs}
    measured = [coverage.points[name] for name in feature.cover if name in coverage.points]
    unmeasured = [name for name in feature.cover if name not in coverage.points]
    has_holes = any(point.hit + point.waived < point.total for point in measured)
    if "failed" in statuses:
        status = "failed"
    elif "passed" not in statuses:
        status = "not run"
    elif "not run" in statuses or not _has_every_test(feature, runs):
        status = "incomplete"
    elif unmeasured or has_holes or not measured:
        status = "passed"
    else:
        status = "covered"

    facts: Facts = {"name": feature.name, "status": status, "tests": feature.tests}
    if feature.sim:
        facts["sim"] = feature.sim
    return facts | _totals(runs) | {"cover": [point._asdict() for point in measured], "unmeasured": unmeasured}


def _group_facts(signature: str, results: Sequence[Result], out: Path) -> Facts:
    failures = [_failure_facts(result, out) for result in results]
    return {"signature": signature, "count": len(results), "replay": failures[0]["replay"], "jobs": failures}


def _failure_facts(result: Result, out: Path) -> Facts:
    assert result.failure
    folder = result.folder and result.folder.relative_to(out).as_posix()
    has_report = result.folder and (result.folder / "report.html").exists()
    return {
        "job": result.name,
        "message": result.failure.summary,
        "details": result.failure.details,
        "replay": dict(result.failure.details).get("replay"),
        "folder": folder,
        "report": f"{folder}/report.html" if has_report else None,
    }
