"""Runs many short simulations of one build, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event
from typing import NamedTuple, TypeVar

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.run.forks.simulator import forking
from convdv.run.launch import simulate
from convdv.run.process import Build
from convdv.run.scheduler import run_tasks
from convdv.simulators.choice import build_spec, simulator_for
from convdv.simulators.interface import BuildSpec, Simulator
from convdv.tools.toolchain import cores

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_STUCK_SECONDS = 300


class Worker(NamedTuple):
    """Holds a simulator that waits to be forked, and the folder in which its forks run."""

    sim_config: SimConfig
    simulator: Simulator
    executable: Path
    folder: Path
    stop: Event

    def run(self, cases: Sequence[Case], time_limit: float = _STUCK_SECONDS) -> list[Result]:
        """Run cases from power-up, and return a result for each up to the first failure."""
        request = SimRequest(self.sim_config, cases, keeps_outputs=True, most_failures=1, time_limit=time_limit)
        try:
            results = simulate(request, self.folder, self.stop, self.simulator, self.executable)
            return [result for result in results if not result.is_step]
        except SetupError as error:  # a faulty device may lead the adapter to think that it is set up wrongly
            return [Result(cases[0].name, Failure("crash", str(error)))]


class Workers:
    """Shares work among simulators of one build. `quick_runs` makes them."""

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._count = len(workers)
        self._idle = SimpleQueue[Worker]()
        for worker in workers:
            self._idle.put(worker)

    def map(self, work: Callable[[Worker, Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Return `work(worker, item)` for each item, in the items' order."""

        def task(index: int, stop: Event) -> Iterator[tuple[int, Outcome]]:
            worker = self._idle.get()
            try:
                yield index, work(worker._replace(stop=stop), items[index])
            finally:
                self._idle.put(worker)

        outcomes = dict(run_tasks([partial(task, index) for index in range(len(items))], self._count))
        return [outcomes[index] for index in range(len(items))]


@contextmanager
def quick_runs(sim_config: SimConfig, spec: BuildSpec | None = None, count: int | None = None) -> Iterator[Workers]:
    """Give `count` workers, or one for each core. They run `spec`, or else the design that `sim_config` names."""
    simulator = simulator_for(sim_config)
    spec = spec or build_spec(sim_config)
    build = Build(simulator, spec, simulator.build(spec))
    with ExitStack() as stack:
        workers = []
        for _ in range(count or cores()):
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="convdv-")))
            forked = stack.enter_context(forking(build, sim_config, folder))
            workers.append(Worker(sim_config, forked, build.executable, folder, Event()))
        yield Workers(workers)


def cycles_run(result: Result) -> float:
    """Return for how many cycles a job ran, even if it never ended."""
    failure_cycle = result.failure.cycle if result.failure else None
    return max(result.metrics.get("cycles", 0), failure_cycle or 0)
