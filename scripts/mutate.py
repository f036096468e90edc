"""Plants faults that Yosys chooses all over the RTL, and counts how many the bench catches."""

import argparse
import logging
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from mutation import verdicts
from mutation.cases import Group, draw_groups, in_running_order
from mutation.mutants import Mutant
from mutation.netlist import CONFIG, MOST_MUTANTS, PLUSARG, digest, make_netlist, read_mutants
from mutation.report import Outcome, read_equivalents, refuted, report
from mutation.verdicts import Verdict, status, still_to_run, updated

import convdv
import convdv_golden
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.sim.executor import Batch, run_batches
from convdv.sim.tools.toolchain import cores
from convdv.testlib.discovery import all_tests
from convdv.testlib.random_test import RandomJobsTest

log = logging.getLogger("convdv")

CHECKOUT = Path(__file__).resolve().parent.parent
EQUIVALENTS = CHECKOUT / "scripts/mutation/equivalent.toml"
_NO_FAULT = 0
_SECONDS_A_MUTANT = 1800  # only a last resort, since the watchdog counts cycles
# These judge no case. What the first two generate is in each case's key.
_NOT_JUDGES = {"suites", "stimulus", "cli", "debug", "profile", "regress", "templates", "__pycache__"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--count", type=int, default=320, help="how many mutants")
    parser.add_argument("--seed", type=int, default=1, help="of the mutants and of the cases")
    parser.add_argument("--cycles", type=int, default=12_000, help="each test's share of a mutant's budget")
    parser.add_argument("--workers", type=int, default=cores(), help="simulators at a time")
    parser.add_argument("--rtl", type=Path, default=CHECKOUT / "rtl", help="the device's sources")
    parser.add_argument("--out", type=Path, default=CHECKOUT / "out/mutate", help="a run resumes from what is here")
    arguments = parser.parse_args()
    for name, most in (("count", MOST_MUTANTS), ("seed", 2**31 - 1), ("cycles", 10**9), ("workers", 1024)):
        if not 1 <= getattr(arguments, name) <= most:
            parser.error(f"--{name} must be from 1 to {most:,}")
    return arguments


def bench_digest() -> str:
    """Of the code that judges a case, since verdicts hold only for the bench that gave them."""
    roots = [Path(package.__path__[0]) for package in (convdv, convdv_golden)]
    files = [
        file for root in roots for file in root.rglob("*.*") if _NOT_JUDGES.isdisjoint(file.relative_to(root).parts)
    ]
    return digest(file.read_bytes() for file in sorted(files))


def run(
    numbers: Iterable[int], groups: Sequence[Group], sim_config: SimConfig, saved: Path, workers: int
) -> dict[int, Verdict]:
    """Runs each mutant on the cases that it has not met yet. Returns all verdicts so far."""
    known = verdicts.load(saved)
    work = {number: cases for number in numbers if (cases := still_to_run(known.get(number, Verdict()), groups))}
    request = SimRequest(sim_config, (), most_failures=1, time_limit=_SECONDS_A_MUTANT)
    batches = [
        Batch(str(number), request._replace(cases=cases, plusargs=(f"+{PLUSARG}={number}",)))
        for number, cases in work.items()
    ]
    with closing(run_batches(batches, saved.parent / "logs", workers)) as finished:
        for done, (batch, results) in enumerate(finished, start=1):
            number = int(batch.name)
            known[number] = updated(known.get(number, Verdict()), work[number], results)
            verdicts.save(known, saved)
            if number != _NO_FAULT:
                log.info(
                    "[%d/%d] #%d %s %s", done, len(work), number, status(known[number], groups), known[number].remark
                )
    return known


def outcomes_of(mutants: Sequence[Mutant], groups: Sequence[Group], netlist: Path, workers: int) -> list[Outcome]:
    sim_config, saved = SimConfig(CONFIG, netlist), netlist / f"verdicts-{bench_digest()}.json"
    log.info("Running %d cases with no fault selected", sum(len(group.cases) for group in groups))
    sound = run([_NO_FAULT], groups, sim_config, saved, workers)[_NO_FAULT]
    if status(sound, groups) != "survived":
        raise SetupError(f"the netlist fails with no fault selected, in {sound.remark}")
    known = run([mutant.number for mutant in mutants], groups, sim_config, saved, workers)
    return [Outcome(mutant, status(known[mutant.number], groups), known[mutant.number].remark) for mutant in mutants]


def measure(arguments: argparse.Namespace, equivalents: Mapping[str, str]) -> list[Outcome]:
    out, device = arguments.out.resolve(), SimConfig(CONFIG).load_device()
    netlist = make_netlist(arguments.rtl, arguments.count, arguments.seed, out)
    groups = in_running_order(
        group
        for test in all_tests().values()
        if issubclass(test, RandomJobsTest)
        for group in draw_groups(test, arguments.seed, arguments.cycles, device, out / "cases")
    )
    # The listed mutants run too, as a check on the list, but last.
    mutants = sorted(read_mutants(netlist), key=lambda mutant: mutant.key in equivalents)
    return outcomes_of(mutants, groups, netlist, arguments.workers)


def main() -> int:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    arguments = parse_arguments()
    try:
        equivalents = read_equivalents(EQUIVALENTS)
        outcomes = measure(arguments, equivalents)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return 130
    text = "\n".join(report(outcomes, equivalents))
    (arguments.out / "report.txt").write_text(f"{text}\n")
    print(text)
    return 1 if refuted(outcomes, equivalents) or any(outcome.status == "undecided" for outcome in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
