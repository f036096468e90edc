"""Checks that the manual's links, files, make targets and flags exist."""

import re
import subprocess
from pathlib import Path

import pytest

from commands import CHECKOUT, convdv

README = CHECKOUT / "README.md"
DOCS = sorted((CHECKOUT / "docs").rglob("*.md"))
PAGES = [README, CHECKOUT / "CONTRIBUTING.md", CHECKOUT / "CHANGELOG.md", *DOCS]
TEXTS = {page: page.read_text() for page in PAGES}
SOURCE_FOLDERS = ("rtl", "tb", "golden", "tests", "scripts", "examples")

COMMAND_START = r"(?m)(?:^|`|\$ )"
COMMANDS = [
    found for text in TEXTS.values() for found in re.findall(COMMAND_START + r"convdv ([a-z]+) ([^`\n#]*)", text)
]
FLAG = re.compile(r"--[\w-]+")


def prose(page: Path) -> str:
    """Return a page without its code blocks."""
    return re.sub(r"(?ms)^```.*?^```", "", TEXTS[page])


def anchors(page: Path) -> set[str]:
    """Return the anchors that GitHub gives a page's headings. A heading that repeats gets a number."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    names = [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]
    return {*names, *(f"{name}-{number}" for name in names for number in range(1, names.count(name)))}


def links(page: Path) -> list[tuple[Path, str]]:
    """Return the file and the anchor of each link on a page that stays in the checkout."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(CHECKOUT).as_posix())
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in links(page):
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    linked = {target for target, anchor in links(README) if not anchor}
    assert set(DOCS) - linked == set()


def test_source_files_that_are_named_with_their_folder_exist():
    paths = [path.as_posix() for folder in SOURCE_FOLDERS for path in (CHECKOUT / folder).rglob("*")]
    named = {name for page in PAGES for name in re.findall(r"`([\w/]+/\w+\.(?:sv|py|cpp|rdl))`", prose(page))}
    assert len(named) > 20
    in_the_checkout = [name for name in named if not name.startswith("my_")]
    assert [name for name in in_the_checkout if not any(path.endswith(f"/{name}") for path in paths)] == []


def test_make_targets_exist():
    listing = subprocess.check_output(["make", "-s", "help"], cwd=CHECKOUT, text=True, timeout=60)
    # The changelog also names the targets that are gone.
    texts = [text for page, text in TEXTS.items() if page.name != "CHANGELOG.md"]
    named = {name for text in texts for name in re.findall(COMMAND_START + r"make ([a-z]+)", text)}
    assert named - set(re.findall(r"make (\w+)", listing)) == set()


@pytest.mark.parametrize("command", sorted({command for command, rest in COMMANDS if "--" in rest}))
def test_flags_exist(command):
    named = {flag for name, rest in COMMANDS if name == command for flag in FLAG.findall(rest)}
    assert named - set(FLAG.findall(convdv(command, "--help").out)) == set()
