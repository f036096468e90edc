"""A proof's files, and how Yosys reads them."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.file_lists import files_of, flags_of, read_entries, search_folders
from convdv.design.flags import macro_flags
from convdv.design.parameters import with_macros
from convdv.design.sources import list_root
from convdv.device.base import Device
from convdv.device.proofs import ArithmeticProof, Proof

from .terms import check_terms
from .workspace import Workspace

_READ = "read_slang --no-synthesis-define --no-default-translate-off-format --no-implicit-memories"
SLANG_WORDS = "slang.f"  # the arguments that `reading` leaves for plain slang
_UNKNOWNS = Path(__file__).with_name("unknowns.v")


class Sources(NamedTuple):
    files: tuple[Path, ...]
    folders: tuple[Path, ...]  # of included files
    defines: tuple[str, ...]
    spec: Path | None


def sources_of(proof: Proof, device: Device) -> Sources:
    """With the device's include folders and macros, so that what is proved is what is simulated."""
    rtl, origin = device.rtl.absolute(), f"the proof {proof.name}"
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
    """The commands that give one flat module, `top`, in which whatever is unknown or undriven may be anything."""
    words = ["--diag-abs-paths", "-DFORMAL", *sources.defines]
    words += [word for folder in sources.folders for word in ("-I", str(folder))]
    words += map(str, sources.files)
    values = [f"-G{name}={value}" for name, value in proof.parameters.items()]
    _write_words(space.folder / SLANG_WORDS, ["--top", proof.top, *values, *words])
    words += [word for module in black_boxes for word in ("--blackboxed-module", module)]
    _write_words(space.folder / "sources.f", ["--top", proof.top, *values, *words])
    shutil.copy(_UNKNOWNS, space.folder)
    return [
        *_parameter_check(proof, words, space),
        f"{_READ} -f sources.f",
        "rename -top top",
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
    """`-G` passes over a name that the top lacks, and its default would be proved. An instance refuses such a name."""
    if not proof.parameters:
        return []
    values = ", ".join(f".{name}({value})" for name, value in proof.parameters.items())
    (space.folder / "parameters.sv").write_text(f"module convdv_parameters; {proof.top} #({values}) u (); endmodule\n")
    _write_words(space.folder / "parameters.f", ["--top", "convdv_parameters", "-Wnone", *words, "parameters.sv"])
    return [f"{_READ} --ast-compilation-only -f parameters.f"]


def _write_words(file: Path, words: Sequence[str]) -> None:
    """In a file, a user's words can hold spaces, and cannot be taken for Yosys commands."""
    file.write_text("".join('"' + re.sub(r'(["\\$])', r"\\\1", word) + '"\n' for word in words))
