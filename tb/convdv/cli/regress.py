"""Run a suite of the test plan over tests, seeds and configurations, and report on failures and coverage."""

import argparse
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from convdv.core.results import Result, Tally
from convdv.files.names import printable
from convdv.files.output_folder import output_folder
from convdv.files.result_files import labelled

from .debug import debug_failures
from .options import (
    add_debug_options,
    add_point_options,
    add_sim_option,
    add_source_options,
    add_worker_options,
    sim_config_from,
    whole_number,
)
from .progress import print_problem, progress

if TYPE_CHECKING:
    from convdv.flows.regress.campaign import Campaign
    from convdv.flows.regress.runs import Run
    from convdv.flows.regress.summary import Facts

_VERDICTS = {"passed": "PASS", "failed": "FAIL", "incomplete": "INCOMPLETE"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--suite", default="smoke", help="smoke (default), nightly, or another of the plan's")
    parser.add_argument("--seed", type=whole_number, default=1, help="every run's seed follows from it (default: 1)")
    parser.add_argument("--plan", type=Path, metavar="FILE", help="a test plan in place of the device's")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: out/regress-SUITE")
    parser.add_argument("--resume", action="store_true", help="run only what an interrupted regression left")
    parser.add_argument("--close", action="store_true", help="afterwards, aim more jobs at the empty bins")
    parser.add_argument("--config", help="run everything on this configuration, in place of the plan's")
    add_source_options(parser)
    add_sim_option(parser)
    add_point_options(parser)
    add_debug_options(parser)
    add_worker_options(parser)


def main(args: argparse.Namespace) -> int:
    # Coverage is slow to import, and the other commands do not need it.
    from convdv.flows.regress.campaign import Campaign
    from convdv.flows.regress.regression import prepare

    with output_folder(args.out or Path("out") / f"regress-{args.suite}") as out:
        sources = sim_config_from(args)
        config = args.config and sources.config
        regression = prepare(args.plan, args.suite, args.seed, args.close, sources, config, args.sim)
        campaign = Campaign(regression, out, args.resume)
        try:
            return _regress(campaign, args)
        except OSError as error:
            if not campaign.failures:
                raise
            print(f"error: {error}", file=sys.stderr)  # a full disk does not outrank a failure
            return 1


def _regress(campaign: "Campaign", args: argparse.Namespace) -> int:
    from convdv.flows.regress.reports import write_reports

    start = time.monotonic()
    write_reports(campaign, campaign.first_coverage())  # or a kill would leave an earlier verdict standing
    try:
        for title, runs in campaign.rounds():
            _run_round(campaign, title, runs, args)
    finally:  # without code coverage, which takes longer to merge than an interrupted command may
        summary = write_reports(campaign, campaign.coverage(with_code=False))
        if not campaign.complete:
            print(f"{_last_line(summary)}; --resume runs the rest; see {campaign.out / 'report.html'}")

    firsts = [group[0] for group in campaign.failures.values()]
    debug_failures([first for first in firsts if first.folder and not (first.folder / "report.html").exists()], args)
    coverage = campaign.coverage(with_code=True)
    summary = write_reports(campaign, coverage)
    coverage.export(campaign.out / "coverage", passed=summary["verdict"] == "passed")
    _print_evidence(summary)
    print(f"{_last_line(summary)}; {time.monotonic() - start:,.0f} s; see {campaign.out / 'report.html'}")
    return 0 if summary["verdict"] == "passed" else 1


def _run_round(campaign: "Campaign", title: str, runs: Sequence["Run"], args: argparse.Namespace) -> None:
    from convdv.flows.regress.reports import write_reports
    from convdv.flows.regress.runs import status

    def is_first_of_its_kind(result: Result) -> bool:
        return any(group[0] is result for group in campaign.failures.values())

    def on_failure(result: Result) -> None:
        if is_first_of_its_kind(result):
            with suppress(OSError):  # the last write says so
                write_reports(campaign, campaign.coverage(with_code=False))

    def on_saved(result: Result) -> None:
        if is_first_of_its_kind(result):  # printed last, since whoever reads it may stop the command
            print_problem(printable(result.name), result)
            shown[result.name] = len(result.failure.details) if result.failure else 0

    if not runs:
        return
    jobs, shown = sum(run.jobs for run in runs), dict[str, int]()
    where = (
        f" on {campaign.regression.sim_config.label}"
        if campaign.regression.config
        else " under Icarus" * (args.sim == "icarus")
    )
    print(f"{title}: {jobs:,} jobs in {len(runs):,} runs{where}, seed {args.seed}")
    ended = campaign.execute(runs, args.workers, args.scheduler, on_failure, on_saved)
    with progress(title, jobs) as advance, closing(ended):
        for run, record in ended:
            advance(run.jobs)
            if status(run, record) == "failed":
                print(f"FAIL {run.name}: {Tally(record.results)}")
            for result in record.results:
                if result.failure and result.name in shown:
                    for line in labelled(result.failure.details[shown[result.name] :]):
                        print(line)
                elif result.invalid:
                    print_problem(result.name, result)


def _print_evidence(summary: "Facts") -> None:
    lacking, runs = summary["runs_without_coverage"], summary["totals"]["runs"]
    partial = f"; incomplete, since {lacking:,} of {runs:,} runs did not pass" if lacking else ""
    for metric in summary["coverage"]:
        waived = f", {metric['waived']:,} waived" if metric["waived"] else ""
        print(f"COVER {metric['name']}: {metric['hit']:,} of {metric['total']:,}{waived}{partial}")
    for caveat in summary["caveats"]:
        print(f"NOTE {caveat}")
    for group in summary["failures"]:
        print(f"GROUP {group['signature']}: {group['count']:,} failed")
        print("\n".join(labelled([("replay", group["replay"] or "none")])))


def _last_line(summary: "Facts") -> str:
    totals = summary["totals"]
    worries = ("failed", "not_run", "unchecked_outputs")
    counts = [f"{totals[key]:,} {key.replace('_', ' ')}" for key in worries if totals[key]]
    counts += [f"against {summary['reference']}"] if "reference" in summary else []
    passed = f"{totals['passed']:,} passed ({totals['several_tiles']:,} estimated to need several tiles)"
    return f"{_VERDICTS[summary['verdict']]} {summary['suite']}: {', '.join([passed, *counts])}"
