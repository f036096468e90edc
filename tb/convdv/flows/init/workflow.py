"""Writes a GitHub workflow that runs an adapter's regression in the user's repository."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

import jinja2

from convdv.core.errors import SetupError
from convdv.design.description import Design

from .install_source import install_source


def write_workflow(adapter: Path, design: Design, others: Iterable[Path]) -> list[str]:
    """Write the workflow, unless its file exists, and return the lines that tell the user.

    `others` are the lists and folders that the design needs besides its sources.
    """
    adapter = adapter.resolve()
    repository = next((folder for folder in adapter.parents if (folder / ".git").exists()), None)
    current = Path.cwd()
    root = repository or (current if current in adapter.parents else adapter.parent)
    name = "convdv-" + re.sub(r"[^A-Za-z0-9_]", "_", design.top)
    file = root / ".github/workflows" / f"{name}.yml"
    shown = os.path.relpath(file)
    if os.path.lexists(file):
        return [f"{shown} exists already, so no workflow was written."]

    source = install_source(root)
    text = _template().render(
        name=name,
        has_vhdl=design.has_vhdl,
        source=source and _shell_word(source),
        adapter=_shell_word(f"./{adapter.relative_to(root)}"),
    )
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise SetupError(f"the adapter is written, but {shown} cannot be: {error.strerror}") from None

    lines = [f"Wrote {shown}, which runs that regression on GitHub."]
    if not repository:
        lines.append(f"  There is no git repository here, so its paths start at {root}.")
    if source:
        lines.append(f"  It installs convdv from: {source}")
    else:
        lines.append("  This convdv has no URL, so set the repository's variable CONVDV_SOURCE to one for pip.")
    needed = [path.resolve() for path in (*design.sources, *others)]
    if outside := [path for path in needed if not path.is_relative_to(root)]:
        lines.append(f"  {outside[0]} lies outside {root}, so add a step that fetches it.")
    return lines


def _template() -> jinja2.Template:
    """Return the workflow's template. Its marks are not Jinja's usual ones, since GitHub uses those."""
    environment = jinja2.Environment(
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.from_string(Path(__file__).with_name("workflow.yml").read_text(encoding="utf-8"))


def _shell_word(text: str) -> str:
    """Return the text as one word for bash, on one printable line, with nothing that GitHub would expand."""
    if not text.isprintable():
        return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"
    # GitHub expands ${{ even in quotes, so the quotes are closed and opened again in the middle of it.
    return shlex.quote(text).replace("${{", "$''{{")
