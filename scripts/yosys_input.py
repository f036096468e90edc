"""Says how Yosys reads conv_accel."""

from pathlib import Path

from conv_accel_dv.configs import Geometry
from convdv.design.file_lists import read_file_list


def read_command(rtl: Path, geometry: Geometry, keep_hierarchy: bool = False) -> str:
    """Return the Yosys command that elaborates the RTL in a folder, flattened unless asked otherwise.

    Run Yosys in that folder: the files are named relative to it, since `read_slang` takes no path with a space.
    """
    files = [str(file.relative_to(rtl)) for file in read_file_list(rtl / "conv_accel.f")]
    parameters = [f"-G {name}={value}" for name, value in geometry.parameters.items()]
    hierarchy = ["--best-effort-hierarchy"] if keep_hierarchy else []
    return " ".join(["read_slang -D SYNTHESIS --top conv_accel", *hierarchy, *parameters, *files])
