"""Reports a regression, whether or not it has ended: in results.json, results.xml and report.html, and as lines."""

from collections import Counter
from pathlib import Path

from convdv.core.results import Result
from convdv.core.wording import counted
from convdv.files.output_folder import replacing
from convdv.files.pages import write_page
from convdv.files.result_files import JUnitSuite
from convdv.run.console import Console

from .coverage import Coverage
from .summary import Facts, Progress, summarise

_VERDICTS = {"passed": "PASS", "failed": "FAIL", "incomplete": "INCOMPLETE"}


def write_reports(progress: Progress, coverage: Coverage, out: Path) -> Facts:
    """Write the three files, and return the summary that they show."""
    summary = summarise(progress, coverage, out)
    progress.journal.write_json(out, summary)
    more_suites = []
    if not progress.is_complete:
        unfinished = Result("complete", invalid="the regression did not run to its end")
        more_suites.append(JUnitSuite(progress.regression.suite, Counter([unfinished.status]), 0, [unfinished]))
    progress.journal.write_xml(out, more_suites)
    with replacing(out / "report.html") as draft:
        write_page(draft, "regress.html", **summary)
    return summary


def show_evidence(summary: Facts, console: Console) -> None:
    """Show the coverage, the caveats and the groups of failures."""
    for metric in summary["coverage"]:
        line = f"COVER {metric['name']}: {metric['hit']:,} of {metric['total']:,}"
        if metric["waived"]:
            line += f", {metric['waived']:,} waived"
        if not_passed := summary["runs_without_coverage"]:
            line += f"; incomplete, since {not_passed:,} of {counted(summary['totals']['runs'], 'run')} did not pass"
        console.say(line)
    for caveat in summary["caveats"]:
        console.say(f"NOTE {caveat}")
    for group in summary["failures"]:
        console.say(f"GROUP {group['signature']}: {group['count']:,} failed")
        console.details([("replay", group["replay"] or "none")])


def last_line(summary: Facts) -> str:
    """Return the verdict with its counts."""
    totals = summary["totals"]
    counts = [f"{totals['passed']:,} passed"]
    if totals["several_tiles"]:
        counts[0] += f" ({totals['several_tiles']:,} estimated to need several tiles)"
    for key in ("failed", "not_run", "unchecked_outputs"):
        if totals[key]:
            counts.append(f"{totals[key]:,} {key.replace('_', ' ')}")
    if "reference" in summary:
        counts.append(f"against {summary['reference']}")
    return f"{_VERDICTS[summary['verdict']]} {summary['suite']}: {', '.join(counts)}"
