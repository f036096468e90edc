"""results.json, results.xml and report.html of a regression, whether or not it has ended."""

import json
from collections.abc import Iterator, Sequence

from ..coverage import Coverage
from ..pages import write_page
from ..result_files import FORMAT_VERSION, result_entry, with_verdict, write_junit
from ..results import Result
from .campaign import Campaign
from .runs import status
from .summary import Facts, summarise


def write_reports(campaign: Campaign, coverage: Coverage) -> Facts:
    summary, records = summarise(campaign, coverage), campaign.records
    jobs = [
        result_entry(result) for run in campaign.runs if run.name in records for result in records[run.name].results
    ]
    # Renamed into place, so that a second Ctrl-C leaves the last whole file.
    draft = campaign.out / ".draft"
    draft.write_text(json.dumps({"version": FORMAT_VERSION, **summary, "jobs": jobs}, indent=1) + "\n")
    draft.replace(campaign.out / "results.json")
    write_junit(draft, _junit_suites(campaign))
    draft.replace(campaign.out / "results.xml")
    write_page(draft, "regress.html", **summary)
    draft.replace(campaign.out / "report.html")
    return summary


def _junit_suites(campaign: Campaign) -> Iterator[tuple[str, Sequence[Result]]]:
    for run in campaign.runs:
        record = campaign.records.get(run.name)
        results, passed = record.results if record else [], status(run, record) == "passed"
        yield run.name, results if passed else with_verdict(run.name, results, len(run.recipes))
    if not campaign.complete:
        yield campaign.regression.suite, [Result("complete", invalid="the regression did not run to its end")]
