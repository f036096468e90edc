"""Prove the device's arithmetic and protocols formally. Status 0 means that all are proved without a bound."""

import argparse
import time
from contextlib import closing
from pathlib import Path

from convdv.check.caveats import waivers
from convdv.files.names import printable
from convdv.files.output_folder import output_folder
from convdv.files.result_files import ResultFiles, labelled
from convdv.flows.prove.runner import TIME_LIMIT, Task, check_tools, chosen, proof_files, prove_all, tasks_of

from .options import add_source_options, sim_config_from, whole_number, worker_count

_FOLDER = "proofs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", action="append", metavar="NAMES", help="a comma list of proofs, or patterns of them")
    parser.add_argument("--quick", action="store_true", help="only the proofs that are marked as quick")
    parser.add_argument("--list", action="store_true", help="name the proofs, and run none")
    parser.add_argument("--out", type=Path, default=Path("out/prove"), metavar="DIR", help="default: out/prove")
    help = f"a proof that takes longer is undecided (default: {TIME_LIMIT})"
    parser.add_argument("--time-limit", type=whole_number, default=TIME_LIMIT, metavar="SECONDS", help=help)
    parser.add_argument("--workers", type=worker_count, metavar="N", help="proofs at a time (default: one a core)")
    add_source_options(parser)


def main(args: argparse.Namespace) -> int:
    if args.list:
        print("\n".join(task.proof.name for task in _chosen(tasks_of(sim_config_from(args)), args)))
        return 0
    with output_folder(args.out) as out:
        sim_config = sim_config_from(args)
        declared = tasks_of(sim_config)
        caveats = list(waivers(sim_config.load_device()))
        tasks, start = _chosen(declared, args), time.monotonic()
        check_tools()
        out.begin(proof_files(declared, _FOLDER))
        left_out = [task.proof.name for task in declared if task not in tasks]
        files = ResultFiles(out.path, "prove", len(tasks), test="prove", left_out=left_out, caveats=caveats)
        try:
            with closing(prove_all(tasks, out.path / _FOLDER, args.workers, args.time_limit)) as results:
                for index, result in results:
                    files.add(index, result)
                    if result.failure:
                        lines = [f"FAIL {result.name}: {result.failure.summary}", *labelled(result.failure.details)]
                        print("\n".join(map(printable, lines)))
                    else:
                        counts = ", ".join(
                            f"{what.replace('_', ' ')} {number}" for what, number in result.metrics.items()
                        )
                        print(f"PROVED {result.name}: {counts}; {result.seconds:.1f} s")
        finally:
            files.write()
    for caveat in caveats:
        print(printable(f"note: {caveat}"))
    proved = files.tally.counts["passed"]
    verdict = f"{'PASS' if proved == len(tasks) else 'FAIL'} prove: {proved} of {len(tasks)} proved"
    print(
        f"{verdict}{f', {len(left_out)} left out' * bool(left_out)}; {time.monotonic() - start:,.0f} s; see {args.out}"
    )
    return 0 if proved == len(tasks) else 1


def _chosen(tasks: list[Task], args: argparse.Namespace) -> list[Task]:
    patterns = [pattern.strip() for given in args.only or () for pattern in given.split(",")]
    return chosen(tasks, patterns, args.quick, "--only" if patterns else "--quick")
