"""Plants one-line bugs in three devices, and counts how often the debugger names the line."""

import argparse
import json
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from slips.drawn import Slip, random_slips
from slips.written import written_slips

CHECKOUT = Path(__file__).resolve().parent.parent
CONVDV = Path(sys.executable).with_name("convdv")
FAILED = 1  # convdv's exit status
AMONG = 5
CHECK_SEED = 4242  # of the jobs that judge a patch, which the debugger never sees


class Target(NamedTuple):
    """Says where a device's RTL is, and how it is tested."""

    rtl: Path
    flags: tuple[str, ...]
    debug_flags: tuple[str, ...] = ()


def example(name: str) -> Target:
    folder = CHECKOUT / "examples" / name
    return Target(folder, ("conv_fprop", "--count=60", f"--device={folder / 'device.py'}"))


TARGETS = {
    "layer_engine": example("layer_engine"),
    "conv_pool": example("conv_pool"),
    "conv_accel": Target(CHECKOUT / "rtl", ("conv_fprop", "--count=60", "--config=tiny"), ("--repair-seconds=180",)),
}


class Outcome(NamedTuple):
    """Holds what the debugger made of one bug."""

    slip: Slip
    rank: int | None  # of the true line among the suspects, from 1
    fix: str  # none, sound or false
    causes: list[str]
    cpu_seconds: float


def convdv(folder: Path, *arguments: str) -> int:
    """Run a command on the RTL in a folder, and return its exit status."""
    with (folder / "console.txt").open("a") as console:
        command = [str(CONVDV), *arguments, "--rtl=rtl"]
        return subprocess.run(command, cwd=folder, stdout=console, stderr=console, check=False).returncode


def simulate(target: Target, folder: Path, *flags: str) -> int:
    return convdv(folder, "sim", *target.flags, "--no-debug", *flags)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def try_slip(target: Target, slip: Slip, folder: Path) -> Outcome | None:
    """Plant a bug and debug it. Return None if it does not build, or the test does not catch it."""
    shutil.copytree(target.rtl, folder / "rtl")
    slip.plant(folder / "rtl")
    if simulate(target, folder, "--out=out") != FAILED:
        return None
    jobs = json.loads((folder / "out/results.json").read_text())["jobs"]
    failure = Path("out/failures") / next(job["job"] for job in jobs if job["status"] == "failed")

    start = cpu_seconds()
    sources = [flag for flag in target.flags if flag.startswith("--device")]
    convdv(folder, "debug", str(failure), *sources, *target.debug_flags)
    seconds = cpu_seconds() - start

    findings = json.loads((folder / failure / "findings.json").read_text())
    places = [(suspect["file"], suspect["line"]) for suspect in findings["suspects"]]
    true_place = (f"rtl/{slip.file}", slip.line)
    rank = places.index(true_place) + 1 if true_place in places else None
    causes = [f"{cause['kind']}: {cause['text']}" for cause in findings["causes"]]
    return Outcome(slip, rank, judge_patch(target, folder, failure / "fix.patch"), causes, seconds)


def judge_patch(target: Target, folder: Path, patch: Path) -> str:
    """Apply a patch as a user would, and run other jobs on the result."""
    if not (folder / patch).exists():
        return "none"
    subprocess.run(["patch", "--silent", "-p0", f"--input={patch}"], cwd=folder, check=True)
    status = simulate(target, folder, "--out=patched", f"--seed={CHECK_SEED}", "--count=200")
    return "false" if status else "sound"


def outcomes(name: str, count: int, seed: int, out: Path) -> Iterator[Outcome]:
    """Yield the outcomes of `count` bugs that the test catches. Every fourth is a written one, while those last."""
    target = TARGETS[name]
    rng = Random(f"{name} {seed}")
    written = written_slips(name, target.rtl)
    rng.shuffle(written)
    drawn = random_slips(target.rtl, rng)
    tried = 0
    caught = 0
    while caught < count and drawn:
        slip = (written if written and caught % 4 == 0 else drawn).pop()
        tried += 1
        if outcome := try_slip(target, slip, out / f"{name}-{tried}"):
            caught += 1
            yield outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TARGETS)
    parser.add_argument("--count", type=int, default=20, help="bugs in each device")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    out = Path("out") / f"locate-{args.seed}"
    has_false_fix = False
    for name in [args.only] if args.only else TARGETS:
        for folder in out.glob(f"{name}-*"):
            shutil.rmtree(folder)
        found = []
        for outcome in outcomes(name, args.count, args.seed, out):
            found.append(outcome)
            print(f"{outcome.slip}\n  rank {outcome.rank or '-'}, fix {outcome.fix}, {outcome.cpu_seconds:.0f} CPU s")
            print("".join(f"  cause {cause}\n" for cause in outcome.causes), end="", flush=True)
        first = sum(outcome.rank == 1 for outcome in found)
        among = sum(outcome.rank is not None and outcome.rank <= AMONG for outcome in found)
        false_fixes = sum(outcome.fix == "false" for outcome in found)
        mean_seconds = sum(outcome.cpu_seconds for outcome in found) / len(found)
        print(f"{name}: of {len(found)} bugs, {first} first and {among} among {AMONG}; ", end="")
        print(f"{false_fixes} false fixes; {mean_seconds:.0f} CPU s each", flush=True)
        has_false_fix = has_false_fix or false_fixes > 0
    return FAILED if has_false_fix else 0


if __name__ == "__main__":
    sys.exit(main())
