"""Runs `convdv mutate`: plants mutants, runs the device's tests on them, and tries to prove the rest equivalent."""

import inspect
import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event

import convdv_golden
from convdv.check.caveats import waivers
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.design.netlist import device_rtl, with_netlist
from convdv.design.sources import design_of
from convdv.files.journal_file import JOURNAL
from convdv.files.output_folder import OutputFolder
from convdv.run.adapter_files import adapter_data
from convdv.run.digests import PACKAGE, modules_of
from convdv.run.forks.simulator import SERVER_LOG, forking
from convdv.run.launch import simulate
from convdv.run.points import check_point
from convdv.run.process import Build
from convdv.run.scheduler import run_tasks
from convdv.simulators.choice import simulator_for
from convdv.simulators.interface import BuildSpec, Simulator

from .drawing import draw_all_trials
from .equivalence import declared_reset, prove_all
from .planting import Planted, digest, plant, switch_on
from .report import REPORTS, Findings, outcomes_of, write_reports
from .search import MutantSearch
from .trial import Trial
from .verdicts import Verdicts

log = logging.getLogger("convdv")

_LOGS = "logs"
_SECONDS_PER_TRIAL = 1800  # only a last resort, since the watchdog counts cycles
# Verdicts outlive a change in these folders of convdv. What the first three generate is in the keys of the trials.
_FOLDERS_THAT_JUDGE_NOTHING = {
    "suites",
    "ops",
    "stimulus",
    "cli",
    "debug",
    "profile",
    "regress",
    "templates",
    "__pycache__",
}


@dataclass(frozen=True)
class MutationSettings:
    """Says how many mutants to plant, and how much work to spend on them."""

    count: int
    seed: int  # the seed of the mutants and of the cases
    cycles: int  # estimated, of each test's share
    proof_seconds: int  # for each survivor
    workers: int


@dataclass(frozen=True)
class _Bench:
    """Runs trials on the netlist that holds all mutants."""

    build: Build
    sim_config: SimConfig
    mutants: int
    scratch: Path
    out: Path

    def work_on(self, search: MutantSearch, stop: Event) -> Iterator[str]:
        """Take trials from the search until none is left, and yield its lines of progress."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        with forking(self.build, self.sim_config, folder) as simulator:
            yield from search.work(partial(self._run, simulator, folder, stop))

    def _run(
        self, simulator: Simulator, folder: Path, stop: Event, trial: Trial, mutants: Sequence[int]
    ) -> Result | None:
        switch_on(set(mutants), self.mutants, folder)
        sim_config = replace(self.sim_config, test=trial.test or None)
        request = SimRequest(sim_config, trial.cases, most_failures=1, time_limit=_SECONDS_PER_TRIAL)
        try:
            with closing(simulate(request, folder, stop, simulator, self.build.executable)) as results:
                failed = next((result for result in results if result.status != "passed"), None)
        except SetupError as error:  # a fault may lead the adapter to think that it is set up wrongly
            failed = Result(trial.cases[0].name, Failure("crash", str(error)))
        if failed and len(mutants) <= 1:
            self._keep_log(mutants[0] if mutants else 0, folder)
        return failed

    def _keep_log(self, mutant: int, folder: Path) -> None:
        """Keep the log of a run that failed with one fault, or with none, which has the number 0."""
        (self.out / _LOGS).mkdir(exist_ok=True)
        with (self.out / _LOGS / f"{mutant}.log").open("wb") as kept:
            for name in (SERVER_LOG, "sim.log"):
                with (folder / name).open("rb") as part:
                    shutil.copyfileobj(part, kept)


def run_mutation(settings: MutationSettings, sim_config: SimConfig, out: OutputFolder) -> Findings:
    """Find what becomes of each mutant, and write the reports. Verdicts in `out` that still hold are reused."""
    sim_config = replace(sim_config, state_seed=state_seed(settings.seed))
    check_point(sim_config)
    device = sim_config.load_device()
    design = design_of(sim_config)
    rtl = device_rtl(design)
    reset = declared_reset(device, rtl.instance)
    out.begin([*REPORTS, JOURNAL, f"{_LOGS}/*.log"], afresh=False)

    with tempfile.TemporaryDirectory(prefix="convdv-") as name:
        scratch = Path(name)
        trials, left_out = draw_all_trials(sim_config, settings.seed, settings.cycles, scratch)
        planted = plant(rtl, settings.count, settings.seed)
        simulator = simulator_for(sim_config)
        spec = simulator.build_spec(with_netlist(design, rtl.instance, planted.verilog), waves=False, coverage=False)
        build = Build(simulator, spec, simulator.build(spec))
        bench = _Bench(build, sim_config, len(planted.mutants), scratch, out.path.absolute())

        verdicts = Verdicts(out.path, _bench_digest(sim_config, planted, spec), {trial.key for trial in trials})
        by_source_line = sorted(planted.mutants, key=lambda mutant: (mutant.file, mutant.line))
        search = MutantSearch([mutant.number for mutant in by_source_line], trials, verdicts)
        cases = sum(len(trial.cases) for trial in trials if trial.test)
        log.info("Running %d mutants on %d cases", len(planted.mutants), cases)
        tasks = [partial(bench.work_on, search)] * settings.workers
        with closing(run_tasks(tasks, settings.workers)) as lines:
            for line in lines:
                log.info("%s", line)

    caveats = prove_all(planted, verdicts, reset, settings.proof_seconds)
    if sim_config.is_on_icarus:
        caveats.append("under Icarus a fault that only spreads an unknown is caught too, so the score may be higher")
    if settings.count > len(planted.mutants):
        caveats.append(f"the design has only {len(planted.mutants):,} places for a fault")
    caveats += [f"the test {test} was left out: {reason}" for test, reason in left_out.items()]
    caveats += waivers(device)
    facts = {
        "device": type(device).__name__,
        "config": sim_config.label,
        **asdict(settings),
        "tests": len({trial.test for trial in trials if trial.test}),
        "cases": cases,
        "netlist": str(planted.sound),
    }
    findings = Findings(facts, outcomes_of(planted.mutants, verdicts, rtl), caveats)
    write_reports(findings, out.path)
    return findings


def _bench_digest(sim_config: SimConfig, planted: Planted, spec: BuildSpec) -> str:
    """Return a hash of the design and of the code that judges a case. Verdicts hold only while it stays the same."""
    files = {planted.verilog, *spec.sources}
    files |= {
        file for file in PACKAGE.rglob("*.*") if _FOLDERS_THAT_JUDGE_NOTHING.isdisjoint(file.relative_to(PACKAGE).parts)
    }
    files |= set(Path(convdv_golden.__path__[0]).rglob("*.py"))

    device_class = sim_config.device_class
    adapter = (sim_config.device or Path(inspect.getfile(device_class))).absolute()
    modules = modules_of(sim_config)
    # The trials of these have keys of their own.
    test_files = {f"{module.rpartition('.')[2]}.py" for module in device_class.test_modules}
    files |= {file for file in (*adapter.parent.glob("*.py"), *modules) if file.name not in test_files}
    files |= set(adapter_data(modules))

    settings = repr((spec.parameters, spec.flags, sim_config.label, sim_config.state_seed)).encode()
    return digest([settings, *sorted(file.read_bytes() for file in files if file.is_file())])
