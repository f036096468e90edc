"""A whole run: plants the mutants, hunts them with the device's tests, and tries to prove the rest equivalent."""

import inspect
import logging
import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event

import convdv_golden
from convdv.check.caveats import waivers
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.design.netlist import Rtl, with_netlist
from convdv.design.sources import design_of
from convdv.run.adapter_files import adapter_data
from convdv.run.digests import modules_of
from convdv.run.launch import simulate
from convdv.simulators.choice import simulator_for
from convdv.simulators.interface import BuildSpec

from .equivalence import declared_reset, prove_all
from .forks import SERVER_LOG, forking
from .hunt import Hunt
from .planting import Planted, digest, plant, switch_on
from .report import Findings, outcomes_of
from .stored import Trial
from .trials import trials_of
from .verdicts import Verdicts

log = logging.getLogger("convdv")

VERDICTS, LOGS = "verdicts.json", "logs"
_SECONDS_A_TRIAL = 1800  # only a last resort, since the watchdog counts cycles
# These judge no case. What the first two generate is in each trial's key.
_NOT_JUDGES = {"suites", "stimulus", "cli", "debug", "profile", "regress", "templates", "__pycache__"}


@dataclass(frozen=True)
class Settings:
    count: int
    seed: int
    cycles: int
    proof_seconds: int
    workers: int


def measure(sim_config: SimConfig, rtl: Rtl, settings: Settings, out: Path) -> Findings:
    device, simulator = sim_config.load_device(), simulator_for(sim_config)
    reset = declared_reset(device, rtl.instance)
    with tempfile.TemporaryDirectory(prefix="convdv-") as name:
        trials, left_out = trials_of(sim_config, settings.seed, settings.cycles, Path(name))
        planted = plant(rtl, settings.count, settings.seed)
        spec = simulator.build_spec(with_netlist(design_of(sim_config), rtl.instance, planted.verilog), False, False)
        built = simulator.build(spec)
        bench = _bench_digest(sim_config, planted, spec)
        verdicts = Verdicts(out / VERDICTS, bench, {trial.key for trial in trials})
        in_place = sorted(planted.mutants, key=lambda mutant: (mutant.file, mutant.line))
        hunt = Hunt([mutant.number for mutant in in_place], trials, verdicts)
        cases = sum(len(trial.cases) for trial in trials if trial.test)
        log.info("Running %d mutants on %d cases", len(in_place), cases)

        def work(stop: Event) -> None:
            folder = Path(tempfile.mkdtemp(dir=name))
            with forking(simulator, spec, built, sim_config, folder) as backend:

                def run(trial: Trial, numbers: Sequence[int]) -> Result | None:
                    switch_on(set(numbers), len(in_place), folder)
                    own = replace(sim_config, test=trial.test or None)
                    request = SimRequest(own, trial.cases, most_failures=1, time_limit=_SECONDS_A_TRIAL)
                    try:
                        with closing(simulate(request, folder, stop, backend, built)) as results:
                            failed = next((it for it in results if it.status != "passed"), None)
                    except SetupError as error:  # a fault may lead the adapter to think that it is set up wrongly
                        failed = Result(trial.cases[0].name, Failure("crash", str(error)))
                    if failed:
                        _keep_log(numbers, folder, out)
                    return failed

                hunt.work(run)

        _side_by_side(work, settings.workers)
    caveats = prove_all(planted, verdicts, reset, settings.proof_seconds)
    if sim_config.has_four_states:
        caveats.append("under Icarus a fault that only spreads an unknown is caught too, so the score may be higher")
    if settings.count > len(in_place):
        caveats.append(f"the design has only {len(in_place):,} places for a fault")
    caveats += [f"the test {test} was left out: {reason}" for test, reason in left_out.items()]
    caveats += waivers(device)
    facts = {"device": type(device).__name__, "config": sim_config.label, **asdict(settings)}
    facts |= {"tests": len({it.test for it in trials} - {""}), "cases": cases}
    return Findings(facts | {"netlist": str(planted.sound)}, outcomes_of(planted.mutants, verdicts, rtl), caveats)


def _side_by_side(work: Callable[[Event], None], workers: int) -> None:
    stop = Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for ended in wait([pool.submit(work, stop) for _ in range(workers)], return_when=FIRST_EXCEPTION).done:
                ended.result()
        finally:
            stop.set()


def _keep_log(numbers: Sequence[int], folder: Path, out: Path) -> None:
    """Of a run with one fault, or with none."""
    if len(numbers) <= 1:
        (out / LOGS).mkdir(exist_ok=True)
        with (out / LOGS / f"{sum(numbers)}.log").open("wb") as kept:
            for name in (SERVER_LOG, "sim.log"):
                with (folder / name).open("rb") as part:
                    shutil.copyfileobj(part, kept)


def _bench_digest(sim_config: SimConfig, planted: Planted, spec: BuildSpec) -> str:
    """Of the design and of the code that judges a case, since verdicts hold only for the bench that gave them."""
    roots = [Path(__file__).parents[2], Path(convdv_golden.__path__[0])]
    files = {it for root in roots for it in root.rglob("*.*") if _NOT_JUDGES.isdisjoint(it.relative_to(root).parts)}
    kind = sim_config.device_class
    tests = {f"{module.rpartition('.')[2]}.py" for module in kind.test_modules}  # their trials have keys of their own
    adapter = (sim_config.device or Path(inspect.getfile(kind))).absolute()
    modules = [file for file in (*adapter.parent.glob("*.py"), *modules_of(sim_config)) if file.name not in tests]
    files |= {*modules, *adapter_data(modules_of(sim_config))}
    files |= {planted.verilog, *spec.sources}
    facts = repr((spec.parameters, spec.flags, sim_config.label, sim_config.state_seed)).encode()
    return digest([facts, *sorted(file.read_bytes() for file in files if file.is_file())])
