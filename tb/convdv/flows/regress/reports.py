"""results.json, results.xml and report.html of a regression, whether or not it has ended."""

import json
from collections.abc import Iterator, Sequence

from convdv.core.results import Result, Tally
from convdv.files.output_folder import replacing
from convdv.files.pages import write_page
from convdv.files.result_files import FORMAT_VERSION, JUnitSuite, result_entry, write_results_xml
from convdv.run.journal import Section

from .campaign import Campaign
from .coverage import Coverage
from .runs import status
from .summary import Facts, summarise


def write_reports(campaign: Campaign, coverage: Coverage) -> Facts:
    summary, records = summarise(campaign, coverage), campaign.known
    jobs = [
        result_entry(result) for run in campaign.runs if run.name in records for result in records[run.name].results
    ]
    with replacing(campaign.out / "results.json") as draft:
        draft.write_text(json.dumps({"version": FORMAT_VERSION, **summary, "jobs": jobs}, indent=1) + "\n")
    write_results_xml(campaign.out, [JUnitSuite(n, Tally(r).counts, 0, r) for n, r in _junit_suites(campaign)])
    with replacing(campaign.out / "report.html") as draft:
        write_page(draft, "regress.html", **summary)
    return summary


def _junit_suites(campaign: Campaign) -> Iterator[tuple[str, Sequence[Result]]]:
    records = campaign.known
    for run in campaign.runs:
        record = records.get(run.name)
        results, passed = record.results if record else [], status(run, record) == "passed"
        yield (
            run.name,
            results if passed else [*results, *Section(run.name, run.jobs, tally=Tally(results)).verdict_results()],
        )
    if not campaign.complete:
        yield campaign.regression.suite, [Result("complete", invalid="the regression did not run to its end")]
