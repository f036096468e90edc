"""The environment, and the test that runs whatever cases the command has sent."""

from cocotb.triggers import select
from pyuvm import uvm_env, uvm_test

from convdv.core.cases import Case, SequenceRun
from convdv.core.errors import SetupError

from .agent import JobAgent
from .case_supply import cases_of
from .checking import CoverageCollector, Predictor, Scoreboard
from .config import env_config
from .reporter import Reporter
from .sequences import CaseSequence, VirtualSequencer


class Env(uvm_env):
    """The UVM environment: an agent for the jobs, a predictor, a scoreboard, a coverage collector and a reporter."""

    def build_phase(self) -> None:
        self.agent = JobAgent.create("agent", self)
        self.sequencer = VirtualSequencer.create("sequencer", self)
        self.predictor = Predictor.create("predictor", self)
        self.scoreboard = Scoreboard.create("scoreboard", self)
        self.coverage = CoverageCollector.create("coverage", self)
        self.reporter = Reporter.create("reporter", self)

    def connect_phase(self) -> None:
        monitor = self.agent.monitor
        self.sequencer.jobs = self.agent.sequencer
        monitor.started.connect(self.reporter.starts)
        monitor.analysis_port.connect(self.predictor.analysis_export)
        monitor.analysis_port.connect(self.coverage.analysis_export)
        self.predictor.analysis_port.connect(self.scoreboard.analysis_export)
        self.scoreboard.analysis_port.connect(self.reporter.verdicts)
        if env_config(self).link.request.counts_bins:
            self.coverage.analysis_port.connect(self.reporter.bins)


class BaseTest(uvm_test):
    """Runs the cases that the command has sent."""

    def build_phase(self) -> None:
        self.env = Env.create("env", self)

    async def run_phase(self) -> None:
        config = env_config(self)
        reporter = self.env.reporter
        self.raise_objection()
        await config.interface.out_of_reset.wait()
        for index, case in enumerate(cases_of(config.link, config.device)):
            reporter.begin_case(case.name, in_sequence=isinstance(case, SequenceRun))
            try:
                await select(self._run(case), reporter.failed.wait())
            except SetupError as error:
                config.link.send(error)
                raise
            if index == 0 and not reporter.failure:  # a case that is replayed alone is again the first
                await select(self._stay_quiet(), reporter.failed.wait())
            reporter.end_case()
            if reporter.failure:
                break
        self.drop_objection()

    async def _stay_quiet(self) -> None:
        if failure := await self.env.agent.driver.quiet_period():
            self.env.reporter.fail(failure)

    async def _run(self, case: Case | SequenceRun) -> None:
        if isinstance(case, SequenceRun):
            await self._run_sequence(case)
        else:
            sequence = CaseSequence.create(case.name)
            sequence.case = case
            await sequence.start(self.env.sequencer)

    async def _run_sequence(self, run: SequenceRun) -> None:
        raise SetupError(f"the job is part of a sequence, and {type(self).__name__} has none")
