"""Finds what pip must be given to install this same convdv on another machine.

The bare name will not do: on a package index it may belong to somebody else.
"""

import json
import os
import re
import subprocess
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

_GIT_SECONDS = 30


def install_source(repository: Path) -> str | None:
    """Return a URL, or a path from the user's repository, or None if only this machine has this convdv."""
    origin = json.loads(distribution("convdv").read_text("direct_url.json") or "{}")  # as PEP 610 defines it
    url = origin.get("url", "")
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    if "vcs_info" in origin:
        address = _https_address(url)
        return address and f"{origin['vcs_info']['vcs']}+{address}@{origin['vcs_info']['commit_id']}{inside}"
    if not url.startswith("file:"):
        address = _https_address(url)
        return address and address + inside

    path = Path(os.fsdecode(unquote_to_bytes(urlsplit(url).path))).resolve()
    if path.is_relative_to(repository):  # a submodule, a copy or a wheel
        return f"./{path.relative_to(repository)}"
    if not (path / ".git").exists():
        return None
    address = _https_address(_git(path, "config", "remote.origin.url"))
    commit = _git(path, "rev-parse", "HEAD")
    return f"git+{address}@{commit}" if address and commit else None


def _https_address(url: str) -> str | None:
    """Return a URL without any password or token, or None for a path. One for ssh becomes https, which needs no key."""
    if short := re.fullmatch(r"(?:[^/@]+@)?([^/:]+):(?!//)(.+)", url):  # git@host:path
        return f"https://{short[1]}/{short[2].lstrip('/')}"
    parts = urlsplit(url)
    if parts.scheme in ("http", "https"):
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return f"https://{parts.hostname}{parts.path}" if parts.scheme in ("ssh", "git") else None


def _git(checkout: Path, *arguments: str) -> str:
    """Return what git prints, or nothing if it fails."""
    command = ["git", "-C", str(checkout), *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=_GIT_SECONDS).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""
