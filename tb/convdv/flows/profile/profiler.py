"""The three things that `convdv profile` does with its problems: measure them, estimate them, or write them out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from convdv.check.slowdown import MARGIN
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import Point
from convdv.core.results import EXIT_INVALID, EXIT_PASSED, Result
from convdv.files.job_files import emitted_paths
from convdv.files.output_folder import OutputFolder, make_folder, refuse_to_overwrite
from convdv.files.result_files import result_entry, write_results_json
from convdv.flows.session import RunOptions, open_session
from convdv.run.console import Console
from convdv.simulators.choice import build_spec

from .baseline import Baseline
from .collect import ProblemList
from .emit import write_job_files
from .measure import measure
from .metrics import PointResults, point_results, totals
from .predict import predicted_results
from .report_csv import is_profile_csv, write_csv
from .study import Study, designs_label, make_studies
from .table import summary, sweep_lines, table_lines

DEFAULT_CLOCK_MHZ = 1000.0
_PLOT_FILE = "profile.png"


@dataclass(frozen=True)
class Profile:
    """Says what to profile.

    Attributes:
        problems: Where the problems come from. With a baseline and no source, they are the baseline's.
        sim_config: The device. Its own point is not used.
        points: The points of the design space. With a baseline and only the default point, they are the baseline's.
        out: The output folder.
        csv_file: Where the table of results goes, if not to profile.csv in that folder.
        clock_mhz: Turns cycles into run times.
        baseline: An earlier profile.csv. A problem fails if it is slower than there.
        margin: By how many percent it may be slower.
        has_config: The user chose the configuration. If not, a baseline's is taken.
    """

    problems: ProblemList
    sim_config: SimConfig
    points: Sequence[Point]
    out: Path
    csv_file: Path | None = None
    clock_mhz: float = DEFAULT_CLOCK_MHZ
    baseline: Path | None = None
    margin: float = MARGIN
    has_config: bool = True

    @property
    def csv_path(self) -> Path:
        return self.csv_file or self.out / "profile.csv"


def run_profile(profile: Profile, out: OutputFolder, options: RunOptions) -> int:
    """Simulate and check the problems, write and show the reports, and return the exit status."""
    console = options.console
    baseline = Baseline(profile.baseline, profile.margin) if profile.baseline else None
    if baseline:
        profile = _completed_by(baseline, profile)
    studies = _studies(profile, console, will_simulate=True)
    _check_outputs(profile, studies, out)
    unchecked_speeds = baseline.gaps(studies) if baseline else []
    for study in studies:
        build_spec(study.sim_config)  # a missing source or tool shows before anything is written

    _begin(profile, out)
    planned = sum(len(study.entries) for study in studies)
    with open_session(out, "profile", planned, profile.sim_config, options, **_facts(profile, studies)) as session:
        session.caveats += unchecked_speeds
        try:
            measure(studies, baseline, session)
        finally:  # an interrupted run keeps what it has measured
            points = _write_csv(profile, studies, session.results(), is_estimate=False)
    if any(study.problems for study in studies):
        _show(profile, studies, points, console, is_estimate=False)
        console.say(f"{session.summary}; results in {profile.out}")
    return session.tally.exit_status


def estimate_profile(profile: Profile, out: OutputFolder, console: Console) -> int:
    """Report the cycles that the adapter predicts, and return the exit status.

    Nothing is checked, so nothing passes and there is no results.xml.
    """
    studies = _studies(profile, console, will_simulate=False)
    _check_outputs(profile, studies, out)
    results = [result for study in studies for result in predicted_results(study)]

    _begin(profile, out)
    entries = []
    for result in results:
        console.problem(result.name, result)
        entries.append(result_entry(result) | {"status": "invalid" if result.invalid else "estimated"})
    write_results_json(out.path, {"estimated": True, **_facts(profile, studies)}, entries)
    points = _write_csv(profile, studies, results, is_estimate=True)

    invalid = sum(result.status == "invalid" for result in results)
    if estimated := len(results) - invalid:
        _show(profile, studies, points, console, is_estimate=True)
        counts = f"{estimated:,} estimated, {invalid:,} invalid" if invalid else f"{estimated:,} estimated"
        console.say(f"{counts}; nothing was simulated or checked; results in {profile.out}")
    return EXIT_INVALID if invalid else EXIT_PASSED


def emit_profile(profile: Profile, folder: Path, console: Console) -> int:
    """Write the problems as job files into a folder, and return the exit status."""
    if len(profile.points) > 1:
        raise SetupError(
            f"--emit: a job file holds no point of the design space, and the lists make {len(profile.points):,}"
        )
    if profile.baseline and profile.problems.is_empty:
        profile = replace(profile, problems=replace(profile.problems, files=[profile.baseline]))
    (study,) = _studies(profile, console, will_simulate=False)
    for refusal in study.refusals:
        console.problem(refusal.name, refusal)
    if study.problems:
        refuse_to_overwrite(_inputs(profile, [study]), emitted_paths(study.problems, folder), "write elsewhere")
        make_folder(folder)
        write_job_files(study.problems, folder)
        console.say(f"job files written to {folder}: {len(study.problems):,}")
    return EXIT_INVALID if study.refusals else EXIT_PASSED


def _completed_by(baseline: Baseline, profile: Profile) -> Profile:
    """Return the profile with the baseline's problems, points and configuration, where it has none of its own."""
    if profile.problems.is_empty:
        profile = replace(profile, problems=replace(profile.problems, files=[baseline.path]))
    if not any(profile.points):
        profile = replace(profile, points=list(baseline.points))
    if not profile.has_config and len(baseline.configs) == 1:
        (config,) = baseline.configs
        profile = replace(profile, sim_config=profile.sim_config.with_config(config))
    return profile


def _studies(profile: Profile, console: Console, will_simulate: bool) -> list[Study]:
    read_problems = partial(profile.problems.read, out=profile.out, console=console)
    return make_studies(profile.sim_config, profile.points, read_problems, will_simulate)


def _inputs(profile: Profile, studies: Sequence[Study]) -> list[Path]:
    """Return every file that the problems were read from."""
    paths = [profile.baseline] if profile.baseline else []
    paths += profile.problems.files
    for problem in (problem for study in studies for problem in study.problems.values()):
        if problem.file and problem.file.tensors:
            paths.append(problem.file.tensors)
        if problem.is_job_file:
            paths.append(Path(problem.origin))
    return paths


def _check_outputs(profile: Profile, studies: Sequence[Study], out: OutputFolder) -> None:
    """Refuse a run that would destroy one of its inputs, or another file of the user's."""
    csv_path = profile.csv_path
    refuse_to_overwrite(_inputs(profile, studies), [csv_path, *out.failures], "write elsewhere")
    if csv_path.is_file() and csv_path.stat().st_size and not is_profile_csv(csv_path):
        raise SetupError(
            f"{csv_path}: the run would overwrite it, and convdv did not write it; choose another --output"
        )


def _begin(profile: Profile, out: OutputFolder) -> None:
    out.begin([_PLOT_FILE])
    make_folder(profile.csv_path.parent)
    profile.csv_path.write_text("")  # a wrong path shows now, and not after a long run


def _facts(profile: Profile, studies: Sequence[Study]) -> dict[str, object]:
    """Return what results.json says of the whole run."""
    facts: dict[str, object] = {"config": profile.sim_config.config, "clock_mhz": profile.clock_mhz}
    if len(studies) == 1:
        return facts | studies[0].sim_config.point.facts
    return facts | {"points": {study.prefix.rstrip("/"): study.sim_config.point.facts for study in studies}}


def _write_csv(
    profile: Profile, studies: Sequence[Study], results: Iterable[Result], is_estimate: bool
) -> list[PointResults]:
    """Write the table of results, and return them by point."""
    by_name = {result.name: result for result in results}
    points = [point_results(study, by_name, is_estimate) for study in studies]
    device = studies[-1].sim_config.load_device()
    write_csv(profile.csv_path, points, device.config, profile.clock_mhz, device.counters)
    return points


def _show(
    profile: Profile, studies: Sequence[Study], points: Sequence[PointResults], console: Console, is_estimate: bool
) -> None:
    """Show the table and the totals, and draw the plot."""
    is_sweep = len(points) > 1
    console.say("\n".join(sweep_lines(points) if is_sweep else table_lines(points[0].rows)))
    if not any(row.passed for point in points for row in point.rows):
        return
    title = designs_label(studies)
    if is_estimate:
        title += ", estimated"
    if not is_sweep:
        total = summary(totals(points[0].rows), profile.clock_mhz)
        console.say(f"estimated total: {total}" if is_estimate else f"total of what passed: {total}")
        title += f": {total}"

    from .plots import plot  # matplotlib is slow to import

    plot(profile.out / _PLOT_FILE, points, title)
