"""Devices that are installed as entry points of the group `convdv.devices`."""

import importlib.util
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from convdv.core.errors import SetupError

DEFAULT = "default"  # the entry point of the device for a command without --device


@cache
def plugins() -> dict[str, EntryPoint]:
    """Return the installed devices by name."""
    return {entry.name: entry for entry in entry_points(group="convdv.devices")}


@cache
def plugin_home(name: str) -> Path | None:
    """Return a plug-in's folder or lone module. It is not imported, so a broken one troubles only its users."""
    spec = importlib.util.find_spec(plugins()[name].module.partition(".")[0]) if name in plugins() else None
    where = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(where).resolve() if where else None


def plugin_file(name: str) -> Path:
    """Return the file of the module that a plug-in's entry point names. It serves as the adapter's file."""
    if not (home := plugin_home(name)):
        raise SetupError(f"the plug-in {name} is not installed, or its module is missing")
    path = home.joinpath(*plugins()[name].module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def default_name() -> str:
    """Return the name under which users know the default device: any other entry point with the same class."""
    default = plugins().get(DEFAULT)
    names = [name for name, entry in plugins().items() if default and name != DEFAULT and entry.value == default.value]
    return names[0] if names else DEFAULT


def plugin_at(path: Path | None) -> EntryPoint | None:
    """Return the entry point that an adapter's file stands for, if any."""
    found = [entry for name, entry in plugins().items() if plugin_home(name) and plugin_file(name) == path]
    if len({entry.value for entry in found}) > 1:
        raise SetupError(f"{path}: the plug-ins {', '.join(entry.name for entry in found)} need a module each")
    return found[0] if found else None
