"""Loads a user's adapter file."""

import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, wraps
from inspect import getattr_static
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

from convdv.core.errors import SetupError
from convdv.core.point import Value
from convdv_golden import JobError

from .base import Device, Estimate, MemoryMappedDevice
from .checks import skipped_checks
from .declarations import declaration_fault, in_usual_form, let_properties_give_way
from .plugins import DEFAULT, plugin_at, plugins
from .streaming import StreamingDevice
from .user_modules import UncachedLoader, add_module_folder

# The command calls these itself. What runs only in the simulator fails its job instead.
_PLANNING_HOOKS = ("__init__", "refusal", "estimate", "peak_macs", "bus_bytes", "debug_hooks")


@cache
def default_device() -> type[Device]:
    """The device that a command without `--device` simulates."""
    if DEFAULT not in plugins():
        raise SetupError("no plug-in is installed as the default device; run `make setup`, or give --device")
    device: type[Device] = plugins()[DEFAULT].load()
    return device


@cache
def adapter_module(path: Path) -> ModuleType:
    if entry := plugin_at(path):
        try:
            entry.load()
        except Exception as error:
            raise adapter_error(path, error) from None
        return sys.modules[entry.module]
    name = f"convdv_adapter_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path, loader=UncachedLoader(name, str(path)))
    if not (path.is_file() and path.suffix == ".py" and spec and spec.loader):
        raise SetupError(
            f"{path}: --device needs a Python file, and this is none; the plug-ins are {', '.join(plugins())}"
        )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    add_module_folder(path.parent)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise adapter_error(path, error) from None
    return module


def adapter_error(path: Path, error: Exception) -> SetupError:
    """Names the adapter's last line on the way to the error."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    return SetupError(f"{path}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {error}")


def defined_in(module: ModuleType) -> list[type]:
    return [
        member for member in vars(module).values() if isinstance(member, type) and member.__module__ == module.__name__
    ]


def imported_by(module: ModuleType) -> list[type]:
    """The user's classes among them. One that is imported as `_Name` is the module's private matter."""
    classes = (it for name, it in vars(module).items() if isinstance(it, type) and not name.startswith("_"))
    others = (it for it in classes if it.__module__ != module.__name__ and not it.__module__.startswith("convdv."))
    return list(dict.fromkeys(others))


def _devices(classes: list[type]) -> list[type[Device]]:
    return [member for member in classes if issubclass(member, StreamingDevice | MemoryMappedDevice)]


@cache
def device_class(path: Path) -> type[Device]:
    module = adapter_module(path)
    if entry := plugin_at(path):
        found = _devices([it for it in [entry.load()] if isinstance(it, type)])
    else:
        found = _devices(defined_in(module)) or _devices(imported_by(module))
    if len(found) != 1:
        raise SetupError(
            f"{path}: must define or import one StreamingDevice or MemoryMappedDevice, and has {len(found)}"
        )
    if fault := declaration_fault(found[0]):
        raise SetupError(f"{path}: {found[0].__name__}{fault}")
    let_properties_give_way(found[0])
    for name in _PLANNING_HOOKS:
        setattr(found[0], name, _reporting(getattr_static(found[0], name), name, path))
    return found[0]


@contextmanager
def adapter_faults(path: Path | None) -> Iterator[None]:
    """A fault in a hook is one of the set-up, and gets a message in place of a traceback."""
    try:
        yield
    except (JobError, SetupError):
        raise
    except Exception as error:
        if not path:
            raise
        raise adapter_error(path.absolute(), error) from None


def instance(kind: type[Device], config: str, rtl: Path, overrides: Mapping[str, Value]) -> Device:
    """`__init__` takes no parameters, so they are in place before it runs: in `configs` too, which adapters read."""
    if not overrides:
        return kind(config, rtl)
    device = kind.__new__(kind)
    vars(device)["configs"] = {**kind.configs, config: {**kind.configs[config], **overrides}}
    kind.__init__(device, config, rtl)
    return device


def adapted_device(path: Path, config: str, rtl: Path | None, overrides: Mapping[str, Value]) -> Device:
    """An instance, with its declarations in the one form that the bench reads."""
    device = instance(device_class(path), config, rtl or path.parent / (device_class(path).rtl_folder or ""), overrides)
    vars(device).update(_reporting(in_usual_form, "declarations", path)(device, path))
    skipped_checks(device)  # a wrong name shows now, and not in the simulator
    return device


def _reporting(hook: Any, name: str, path: Path) -> Callable[..., Any]:
    @wraps(hook)
    def call(device: Device, *arguments: Any, **keywords: Any) -> Any:
        with adapter_faults(path):
            value = hook.__get__(device, type(device))(*arguments, **keywords)
        if name == "estimate" and not (isinstance(value, Estimate) and all(isinstance(it, Real) for it in value)):
            raise SetupError(f"{path}: estimate must return Estimate(cycles), not {value!r}")
        if name == "refusal" and value and not isinstance(value, str):
            raise SetupError(f"{path}: refusal must return the reason as text, or None, not {value!r}")
        return value

    return call
