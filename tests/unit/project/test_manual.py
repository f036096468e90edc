"""The manual's links, files, make targets and flags exist."""

import re
import subprocess

import pytest

from commands import CHECKOUT, convdv

PAGES = [
    CHECKOUT / "README.md",
    CHECKOUT / "CONTRIBUTING.md",
    CHECKOUT / "CHANGELOG.md",
    *sorted(CHECKOUT.glob("docs/*.md")),
]
TEXTS = {page: page.read_text() for page in PAGES}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", TEXTS[page])


def anchors(page):
    names = [re.sub(r"[^\w\- ]", "", it).lower().replace(" ", "-") for it in re.findall(r"(?m)^#+ (.*)", prose(page))]
    return {*names, *(f"{name}-{number}" for name in names for number in range(1, names.count(name)))}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[3:] if f"[{page.name}" not in TEXTS[PAGES[0]].replace("(docs/", "[")] == []


def test_source_files_that_are_named_with_their_folder_exist():
    folders = ("rtl", "tb", "golden", "tests", "scripts", "examples")
    files = [path.as_posix() for folder in folders for path in (CHECKOUT / folder).rglob("*.*")]
    named = {name for page in PAGES for name in re.findall(r"`([\w/]+/\w+\.(?:sv|py|cpp|rdl))`", prose(page))}
    assert len(named) > 20
    assert [it for it in named if not it.startswith("my_") and not any(path.endswith(f"/{it}") for path in files)] == []


def test_make_targets_exist():
    targets = subprocess.check_output(["make", "-s", "help"], cwd=CHECKOUT, text=True)
    named = {name for text in TEXTS.values() for name in re.findall(r"(?m)(?:^|`|\$ )make ([a-z]+)", text)}
    assert named - set(re.findall(r"make (\w+)", targets)) == set()


COMMANDS = [
    found for text in TEXTS.values() for found in re.findall(r"(?m)(?:^|`|\$ )convdv ([a-z]+) ([^`\n#]*)", text)
]


@pytest.mark.parametrize("command", sorted({command for command, rest in COMMANDS if "--" in rest}))
def test_flags_exist(command):
    named = {flag for name, rest in COMMANDS if name == command for flag in re.findall(r"--[\w-]+", rest)}
    assert named - set(re.findall(r"--[\w-]+", convdv(command, "--help").out)) == set()
