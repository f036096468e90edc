"""Writes job files as memory images with their expected results: `convdv vectors`."""

from collections.abc import Mapping
from pathlib import Path

from convdv.check.mismatch import against_expect, compare
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError, note
from convdv.core.memory_need import TOO_LARGE, check_memory
from convdv.core.results import Result, Tally
from convdv.device.reference import expected_results
from convdv.files.job_files import parse_job
from convdv.files.memory_images import remove_images, write_images
from convdv.run.console import Console
from convdv_golden import JobError, located


def write_vectors(
    paths: Mapping[str, Path], adapter: Path | None, out: Path, word_bytes: int, console: Console
) -> Tally:
    """Write a folder below `out` for each job file, given by name. A bad job is reported, and the others go on."""
    tally = Tally()
    for name, path in paths.items():
        try:
            result = _write_job(path, adapter, out / name, word_bytes, console)
        except (JobError, SetupError) as error:
            result = Result(name, invalid=str(error))
        except MemoryError:
            result = Result(name, invalid=f"{path}: {TOO_LARGE}")
        tally.add(result)

        if result.failure:
            first = dict(result.failure.details)["first"]
            console.warn(f"FAIL {path}: on the reference, {result.failure.summary}; the first is {first}")
        elif result.invalid:
            console.warn(f"error: {result.invalid}")
        else:
            console.say(str(out / name))
    return tally


def _write_job(path: Path, adapter: Path | None, folder: Path, word_bytes: int, console: Console) -> Result:
    """Write the memory images of one job file."""
    remove_images(folder)  # or a job that is now wrong would leave its old ones standing
    device = SimConfig(device=adapter).load_device()
    file = parse_job(path, device)
    with located(path):
        check_memory(file.job, simulated=False)
    loaded = file.load()
    for notice in loaded.notices:
        console.warn(f"note: {notice}")

    # The images hold the reference's results, so there can be none for a job that expects others.
    case = Case(str(path), file.job, loaded.inputs, loaded.expect)
    results = expected_results(device, case.job, case.inputs)
    if failure := against_expect(case, results):
        return Result(case.name, failure)
    if compare(case.job, case.expect, results):
        note(f"{path}: expect agrees only within the bound, and expect_out.hex holds the reference's values")
    write_images(folder, case.job, {**case.inputs, **results}, word_bytes)
    return Result(case.name)
