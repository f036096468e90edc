"""Finds a proof's files, and says how Yosys reads them."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.file_lists import files_of, flags_of, read_entries, search_folders
from convdv.design.flags import macro_flags
from convdv.design.parameters import with_macros
from convdv.design.slang import command_file
from convdv.design.sources import list_root
from convdv.device.base import Device
from convdv.device.proofs import ArithmeticProof, Proof

from .terms import check_terms
from .workspace import Workspace

_READ = "read_slang --no-synthesis-define --no-default-translate-off-format --no-implicit-memories"
SLANG_WORDS = "slang.f"  # the arguments that `reading` leaves for slang outside Yosys
TOP = "top"
_UNKNOWNS = Path(__file__).with_name("unknowns.v")


class Sources(NamedTuple):
    """Holds what a proof reads."""

    files: tuple[Path, ...]
    folders: tuple[Path, ...]  # the folders of included files
    defines: tuple[str, ...]
    spec: Path | None


def sources_of(proof: Proof, device: Device) -> Sources:
    """Return a proof's files with the device's include folders and macros, so that it proves what is simulated."""
    rtl = device.rtl.absolute()
    origin = f"the proof {proof.name}"
    spec = rtl / proof.spec if isinstance(proof, ArithmeticProof) and proof.spec else None
    named = [rtl / name for name in proof.sources]
    for path in filter(None, (*named, spec)):
        if not path.is_file():
            raise SetupError(f"{origin}: there is no file {path}")
    if isinstance(proof, ArithmeticProof):
        check_terms(proof, spec)
    root = list_root(device)
    root = root and root.absolute()
    own = read_entries([], named, rtl, origin, root)
    shared = read_entries(device.flags, [rtl / name for name in device.sources], rtl, origin, root)
    files = tuple(dict.fromkeys(files_of(own)))
    folders = dict.fromkeys([*search_folders([*own, *shared]), *(file.parent for file in files)])
    flags = with_macros(flags_of([*own, *shared]), device.configs[device.config])
    defines = dict.fromkeys(flag for flag in macro_flags(flags) if flag.startswith("-D"))
    return Sources(files, tuple(folder for folder in folders if folder.is_dir()), tuple(defines), spec)


def reading(proof: Proof, sources: Sources, space: Workspace, black_boxes: Sequence[str] = ()) -> list[str]:
    """Return Yosys's commands for one flat module, `TOP`, in which whatever is unknown or undriven may be anything."""
    words = ["--diag-abs-paths", "-DFORMAL", *sources.defines]
    words += [word for folder in sources.folders for word in ("-I", str(folder))]
    words += map(str, sources.files)
    values = [f"-G{name}={value}" for name, value in proof.parameters.items()]
    (space.folder / SLANG_WORDS).write_bytes(command_file(["--top", proof.top, *values, *words]))
    words += [word for module in black_boxes for word in ("--blackboxed-module", module)]
    (space.folder / "sources.f").write_bytes(command_file(["--top", proof.top, *values, *words]))
    shutil.copy(_UNKNOWNS, space.folder)
    return [
        *_parameter_check(proof, words, space),
        f"{_READ} -f sources.f",
        f"rename -top {TOP}",
        "cutpoint -blackbox",
        "setattr -set keep 1 t:$check",
        "memory_map",
        "dffunmap",
        f"techmap -max_iter 1 -map {_UNKNOWNS.name}",
        "opt_expr -keepdc t:$check %n",
        "opt_clean",
        "bwmuxmap",
        "setundef -undriven -anyseq",
        "check -assert",  # for a net with two drivers
    ]


def _parameter_check(proof: Proof, words: Sequence[str], space: Workspace) -> list[str]:
    """Return commands that refuse a parameter which the top lacks. `-G` passes over it, but an instance does not."""
    if not proof.parameters:
        return []
    values = ", ".join(f".{name}({value})" for name, value in proof.parameters.items())
    (space.folder / "parameters.sv").write_text(f"module convdv_parameters; {proof.top} #({values}) u (); endmodule\n")
    (space.folder / "parameters.f").write_bytes(
        command_file(["--top", "convdv_parameters", "-Wnone", *words, "parameters.sv"])
    )
    return [f"{_READ} --ast-compilation-only -f parameters.f"]
