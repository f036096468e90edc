"""A regression's state as plain values: what results.json holds, and what the page shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from convdv.check.caveats import caveats
from convdv.core.results import Result, Tally
from convdv.device.reference import summary_facts

from .campaign import Campaign
from .coverage import Coverage, Metric
from .plan import Feature
from .runs import Record, Run, status

Facts = dict[str, Any]
_FORMAL = "formal"  # in place of a simulator


def summarise(campaign: Campaign, coverage: Coverage) -> Facts:
    regression, records = campaign.regression, campaign.known
    runs = [_run(run, records.get(run.name)) for run in campaign.runs]
    device = regression.sim_config.load_device()
    failed = any(run["status"] == "failed" for run in runs)
    by_design = defaultdict[str, list[Facts]](list)
    for run, facts in zip(campaign.runs, runs, strict=True):
        if not run.proofs:
            by_design[run.sim_config.label].append(facts)
    return {
        "suite": regression.suite,
        "seed": regression.seed,
        **regression.sim_config.point.facts,
        **regression.sim_config.sim_facts,
        **summary_facts(device),
        "rtl_digest": regression.design_digest,
        "verdict": "failed" if failed else "passed" if campaign.complete else "incomplete",
        "complete": campaign.complete,
        "caveats": [
            *regression.left_out,
            *dict.fromkeys(line for run in campaign.runs if run.model for line in _model_caveats(run)),
            *caveats(device, Tally(it for one in records.values() for it in one.results)),
        ],
        "totals": _totals(runs),
        "configs": {label: _totals(own) for label, own in by_design.items()},
        "features": [
            _feature(feature, _runs_for(feature, runs, regression.sim_config.sim), coverage)
            for feature in regression.features
        ],
        "coverage": [_metric(metric) for metric in coverage.metrics],
        "runs_without_coverage": sum(run["status"] != "passed" for run in runs),
        "ranges": coverage.ranges,
        "holes": [{"metric": hole.metric, "where": hole.where, "waiver": hole.waiver} for hole in coverage.holes],
        "failures": [_group(*group, campaign.out) for group in campaign.failures.items()],
        "runs": runs,
    }


def _model_caveats(run: Run) -> Iterator[str]:
    assert run.model
    test, layers = run.model[0], run.model[1].layers
    if hosted := [layer.operator for layer, _, job, _ in layers if not (job or layer.is_view)]:
        counts = ", ".join(f"{count:,} {operator}" for operator, count in Counter(hosted).items())
        yield f"layers of {run.test} that the host runs, on {run.sim_config.config}: {counts}"
    if not test.runtime:
        yield f"{run.test} is not compared with its runtime"


def _run(run: Run, record: Record | None) -> Facts:
    results = record.results if record else ()
    passed = [result for result in results if result.status == "passed"]
    return {
        "run": run.name,
        "test": run.test,
        "config": run.sim_config.config,
        **run.sim_config.point.facts,
        "seed": run.seed,
        "sim": _FORMAL if run.proofs else run.sim_config.sim,
        "memory": run.sim_config.memory,
        "code_coverage": run.sim_config.coverage,
        "status": status(run, record),
        "passed": len(passed),
        "failed": len(results) - len(passed),
        "not_run": run.jobs - Tally(results).cases,
        "several_tiles": sum(result.metrics.get("fill", 0) > 1 for result in passed),
        "unchecked_outputs": int(sum(result.metrics.get("unchecked", 0) for result in passed)),
        "cycles": int(sum(result.metrics.get("cycles", 0) for result in passed)),
        "command": run.command(run.jobs),
    }


def _totals(runs: Sequence[Facts]) -> Facts:
    """All but `runs`, `unchecked_outputs` and `cycles` count jobs."""
    keys = ("passed", "failed", "not_run", "several_tiles", "unchecked_outputs", "cycles")
    return {"runs": len(runs), **{key: sum(run[key] for run in runs) for key in keys}}


def _runs_for(feature: Feature, runs: Sequence[Facts], usual: str) -> list[Facts]:
    """A few runs on another simulator can fail a feature that names none, but cannot leave it incomplete."""
    own = [run for run in runs if run["test"] in feature.tests]
    if feature.sim:
        return [run for run in own if run["sim"] == feature.sim]
    if all(run["sim"] != usual for run in own) and {run["test"] for run in own} == set(feature.tests):
        return own
    return [run for run in own if run["sim"] in (usual, _FORMAL) or run["status"] == "failed"]


def _feature(feature: Feature, own: Sequence[Facts], coverage: Coverage) -> Facts:
    states = Counter(run["status"] for run in own)
    measured = [coverage.points[name] for name in feature.cover if name in coverage.points]
    unmeasured = [name for name in feature.cover if name not in coverage.points]
    if states["failed"]:
        state = "failed"
    elif not states["passed"]:
        state = "not run"
    elif states["not run"] or {run["test"] for run in own} != set(feature.tests):
        state = "incomplete"
    elif unmeasured or any(point.hit + point.waived < point.total for point in measured):
        state = "passed"
    else:
        state = "covered" if measured else "passed"
    return {
        "name": feature.name,
        "status": state,
        "tests": feature.tests,
        **({"sim": feature.sim} if feature.sim else {}),
        **_totals(own),
        "cover": [_metric(point) for point in measured],
        "unmeasured": unmeasured,
    }


def _metric(metric: Metric) -> Facts:
    return {"name": metric.name, "total": metric.total, "hit": metric.hit, "waived": metric.waived}


def _group(signature: str, results: Sequence[Result], out: Path) -> Facts:
    """The first failure stands for the group."""
    failures = [_failure(result, out) for result in results]
    return {"signature": signature, "count": len(results), "replay": failures[0]["replay"], "jobs": failures}


def _failure(result: Result, out: Path) -> Facts:
    assert result.failure
    folder = result.folder and result.folder.relative_to(out).as_posix()
    return {
        "job": result.name,
        "message": result.failure.summary,
        "details": result.failure.details,
        "replay": dict(result.failure.details).get("replay"),
        "folder": folder,
        "report": f"{folder}/report.html" if result.folder and (result.folder / "report.html").exists() else None,
    }
